"""The tables of `log/db` that tell how the run stands, as it changes."""

import asyncio
import random
import sqlite3
from contextlib import closing

from pytest import approx

from tests.support.engine import WAITS, flow, let_go
from tests.support.pool import Bench, Memory, cycling
from tests.support.waiting import PATIENCE_SECONDS
from workflow.base.commands import ClearBroadcast, ExternalTrigger, SetBroadcast
from workflow.client import Run
from workflow.pool.model.messages import XtriggerReturned
from workflow.store import mirror
from workflow.store.applied import applied_definition
from workflow.store.current.rows import Rows
from workflow.store.writer import Writer


def test_they_follow_commands_a_reload_and_a_restart(weir):
    text = flow("a => b => c", f"[[a]]\n{WAITS}\n[[F]]\n[[b]]")
    folder = weir.start(text, "--set=SIZE=2")
    run = Run(folder)

    def shows(query, rows):
        def matches():
            with closing(sqlite3.connect(folder.public_database, timeout=60)) as connection:
                last = "SELECT 1 FROM sqlite_master WHERE name = 'weir_current'"
                has_tables = connection.execute(last).fetchone()
                return has_tables and sorted(connection.execute(query)) == rows

        weir.wait_until(matches, f"{query} to give {rows}")

    pool = "SELECT name, flow_nums, status, is_held FROM task_pool"
    shows(pool, [("a", "[1]", "running", 0)])
    run.hold("1/b")
    weir("broadcast", "flow", "-p1", "-nc", "-s[environment]A=1", "-s[environment]B=é")
    shows("SELECT * FROM tasks_to_hold", [("b", "1")])
    weir("broadcast", "flow", "--cancel=[environment]A", "-p1", "-nc")
    shows("SELECT * FROM broadcast_states", [("1", "c", "[environment]B", "é")])
    changes = [("+", "[environment]A"), ("+", "[environment]B"), ("-", "[environment]A")]
    shows("SELECT change, key FROM broadcast_events", changes)
    let_go(folder)
    shows(pool, [("b", "[1]", "waiting", 1)])

    folder.definition.write_text(text.replace("[[b]]", "[[b]]\ninherit = F"))
    run.reload()
    shows("SELECT inheritance FROM inheritance WHERE namespace = 'b'", [('["b", "F", "root"]',)])
    weir("set", "flow//1/c", "--flow=new", "--meta=again")
    run.pause()
    run.stop()
    weir.wait_stopped()

    # As release 0.1.0 left it.
    with closing(sqlite3.connect(folder.public_database)) as connection:
        for table in ("task_pool", "workflow_flows", "broadcast_events", "weir_current"):
            connection.execute(f"DROP TABLE {table}")
    weir("play", "flow", "--pause")
    shows(pool, [("b", "[1]", "waiting", 1)])
    flows = [(1, "original flow from 1"), (2, "again")]
    shows("SELECT flow_num, description FROM workflow_flows", flows)
    shows("SELECT * FROM workflow_template_vars", [("SIZE", "2")])
    parameters = "SELECT * FROM workflow_params WHERE key IN ('is_paused', 'n_restart')"
    shows(parameters, [("is_paused", "1"), ("n_restart", "1")])


def test_what_tasks_wait_for_is_there_for_handlers_and_once_the_run_has_stopped(weir):
    graph = "R1 = setup\nP1 = '''\nsetup[^] => a & flaky\na:x & flaky => b\n'''"
    runtime = """
        [[a]]
            script = cylc message 'the x'; until test -e "$HOME/end"; do sleep 0.1; done
            [[[outputs]]]
                x = the x
            [[[events]]]
                execution timeout = PT1H
        [[flaky]]
            script = ((CYLC_TASK_TRY_NUMBER > 1))
            execution retry delays = PT2H
    """
    events = '[[events]]\nshutdown handlers = cp log/db "$HOME/seen" && true'
    folder = weir.start(
        flow(graph, runtime, events, "cycling mode = integer\nfinal cycle point = 1")
    )
    run = Run(folder)

    def select(query, database=folder.public_database):
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            return sorted(connection.execute(query))

    run.wait("1/a", "output", timeout=PATIENCE_SECONDS)
    run.wait("1/flaky", "retry", timeout=PATIENCE_SECONDS)
    weir("stop", "flow", "--now")
    weir.wait_stopped()
    for database in (weir.home / "seen", folder.public_database):
        assert select("SELECT * FROM task_prerequisites WHERE name = 'b'", database) == [
            ("1", "b", "[1]", "a", "1", "the x", "satisfied naturally"),
            ("1", "b", "[1]", "flaky", "1", "succeeded", "0"),
        ]
    assert select("SELECT * FROM absolute_outputs") == [("1", "setup", "succeeded")]
    (a,), (flaky,) = run.jobs("1/a"), run.jobs("1/flaky")
    timeout = approx(a.started_at + 3600, abs=1)
    assert select("SELECT * FROM task_timeout_timers") == [("1", "a", timeout)]
    retries = "SELECT name, ctx_key, delays, num, delay, timeout + 0 FROM task_action_timers"
    key, due = '["try_timers", "execution-retry"]', approx(flaky.finished_at + 7200, abs=600)
    assert select(f"{retries} WHERE num") == [("flaky", key, "[7200.0]", 1, "7200.0", due)]

    (weir.home / "end").touch()
    run.play()
    weir.wait_until(lambda: not select("SELECT * FROM task_timeout_timers"), "the rows to go")


def test_broadcast_states_is_kept_true_without_reading_every_broadcast(tmp_path, monkeypatch):
    steps, whole_reads, chance = [], [], random.Random(1)
    database, copy = tmp_path / "db", tmp_path / "copy"
    commit, read_all = Memory.commit, Rows.broadcasts
    monkeypatch.setattr(Memory, "commit", lambda *args: steps.append(args[1]) or commit(*args))
    monkeypatch.setattr(Rows, "broadcasts", lambda rows: whole_reads.append(1) or read_all(rows))
    scheduling = '[[special tasks]]\nexternal-trigger = é("go")\n'
    scheduling += "[[xtriggers]]\nx = echo(%(point)s, succeed=True)"
    run = Bench(cycling("@x => é", "", f"runahead limit = P1\n{scheduling}", final=99))
    definition = run.pool.definition

    def act():
        path, point = ("environment", chance.choice("AB")), next(run.pool.tasks()).point
        where = (chance.choice(["*", str(point), str(point + 1)]),), (chance.choice(["root", "é"]),)
        calls = [key for key, each in run.pool.parts.xtriggers.watches.items() if each.in_flight]
        match chance.randrange(3):
            case 0:
                run.ask(SetBroadcast(((*path, str(chance.random())),), *where))
            case 1:
                run.ask(ClearBroadcast((path,), *where))
            case 2:
                run.step(*(XtriggerReturned(call, True, {"got": call}) for call in calls))
                run.ask(ExternalTrigger("go", str(point)))
                run.succeed(*run.live)

    async def follow():
        writer = await Writer.open(database)
        await writer.commit(steps.pop(0), applied_definition(definition, 1, run.now, {}))
        for _ in range(20):
            for _ in range(chance.randint(1, 6)):
                act()
            while steps:
                await writer.commit(steps.pop(0))
            mirror.catch_up(database, copy, definition)
            with closing(sqlite3.connect(copy)) as connection:
                assert set(connection.execute("SELECT * FROM broadcast_states")) == {
                    (str(each.point or "*"), each.namespace, "[{}]{}".format(*each.path), each.text)
                    for each in run.pool.parts.broadcasts
                }
        await writer.close()

    asyncio.run(follow())
    assert len(whole_reads) == 1 and any("expired" in each for each in run.contexts("broadcast"))
