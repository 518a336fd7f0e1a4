"""`weir workflow-state`. The expected text is what Cylc 8.7.0 prints."""

import json
import sqlite3
from contextlib import closing

from tests.support.live import definition, start

YEARLY = "initial cycle point = 2030\nfinal cycle point = 2032\n[[graph]]\nP1Y = a:x & b:fail? => c"
FIRST, SECOND = "20300101T0000+0100", "20300102T0000+0100"
RUNTIME = "[[a]]\nscript = cylc message 'wrote: a/b'\n[[[outputs]]]\nx = wrote: a/b"


def states(weir, *arguments, **options):
    return weir("workflow-state", *arguments, "--max-polls=1", **options).stdout.splitlines()


def test_states_triggers_and_messages(weir):
    start(weir, "", f"{RUNTIME}\n[[b]]\nscript = false", YEARLY, start_point="2031").until_stopped()
    assert len(states(weir, "flow")) == 6
    assert states(weir, "flow//*/b:failed") == [
        "20310101T0000Z/b:failed",
        "20320101T0000Z/b:failed",
    ]
    assert states(weir, "flow//2031:failed", "--old-format") == ["b, 20310101T0000Z, failed"]
    assert states(weir, "flow//2032/c", "--offset=-P1Y") == ["20310101T0000Z/c:succeeded"]
    outputs = {name: name for name in ("submitted", "started", "succeeded")}
    expected = [f"20310101T0000Z/a:{outputs | {'x': 'wrote: a/b'}}"]
    assert states(weir, "flow//2031/a:x", "--triggers") == expected
    assert states(weir, "flow//2031/a:finished", "--triggers") == expected
    assert states(weir, "flow//2031/a:wrote: a/b", "--messages") == expected
    assert states(weir, "flow", "-p", "2031", "-t", "a", "-m", "wrote: a/b") == expected
    assert states(weir, "flow//2030/a:succeeded", "--accept-pre-start-tasks") != []
    for miss in (["flow//2030/a"], ["flow//2031/a", "--flow=2"], ["flow//*/?"], ["flow//*/' OR 1"]):
        assert states(weir, *miss, status=1) == []
    for bad, said in (("a:running", '"started"'), ("a:x", "final states"), ("a/01", "a job")):
        assert said in weir("workflow-state", f"flow//2031/{bad}", status=1).stderr


def test_it_waits_for_a_run_that_is_not_yet_installed(weir):
    waiting = weir.spawn("workflow-state", "flow//1/a:succeeded", "--max-polls=90")
    weir.start(definition("a"))
    assert waiting.communicate()[0] == "1/a:succeeded\n"


def run_of_cylc(weir):
    """The tables, and the spelling of rows, that Cylc 8.7.0 leaves after `--startcp` and `set`."""
    folder = weir.home / "cylc-run/old/run1/log"
    folder.mkdir(parents=True)
    (folder.parents[1] / "runN").symlink_to("run1")
    parameters = {
        "cylc_version": "8.7.0",
        "cycle_point_format": "CCYYMMDDThhmm+0100",
        "cycle_point_tz": "+0100",
        "icp": FIRST,
        "fcp": None,
        # As typed, unlike every other point.
        "startcp": "20300102",
    }
    began = {"submitted": "submitted", "started": "started"}
    tasks = [
        ("a", SECOND, "[1]", 1, "succeeded", began | {"succeeded": "succeeded", "x": "wrote it"}),
        ("c", FIRST, "[1, 2]", 0, "succeeded", {"succeeded": "(manually completed)"}),
        ("b", SECOND, "[1]", 1, "failed", began | {"failed": "failed"}),
        ("c", SECOND, "[1]", 1, "running", began),
    ]
    with closing(sqlite3.connect(folder / "db")) as database, database:
        database.executescript("""
            CREATE TABLE workflow_params(key TEXT, value TEXT, PRIMARY KEY(key));
            CREATE TABLE task_states(
                name TEXT, cycle TEXT, flow_nums TEXT, time_created TEXT, time_updated TEXT,
                submit_num INTEGER, status TEXT, flow_wait INTEGER, is_manual_submit INTEGER,
                PRIMARY KEY(name, cycle, flow_nums));
            CREATE TABLE task_outputs(
                cycle TEXT, name TEXT, flow_nums TEXT, outputs TEXT,
                PRIMARY KEY(cycle, name, flow_nums));
        """)
        database.executemany("INSERT INTO workflow_params VALUES (?, ?)", parameters.items())
        for name, cycle, flows, submit, state, outputs in tasks:
            row = (name, cycle, flows, *["2030-01-03T00:00:00Z"] * 2, submit, state)
            database.execute("INSERT INTO task_states VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0)", row)
            row = (cycle, name, flows, json.dumps(outputs))
            database.execute("INSERT INTO task_outputs VALUES (?, ?, ?, ?)", row)
    return folder / "db"


def test_it_reads_a_run_of_cylc_and_leaves_it_alone(weir):
    database = run_of_cylc(weir)
    before = database.read_bytes()
    assert states(weir, "old//20300101T23Z/b:failed") == [f"{SECOND}/b:failed"]
    assert states(weir, "old//*/c", "--flow=2") == [f"{FIRST}/c:succeeded(flows=1,2)"]
    assert states(weir, "old//*/c:succeeded", "--triggers") == [
        f"{FIRST}/c:{{'succeeded': '(manually completed)'}}(flows=1,2)"
    ]
    assert len(states(weir, "old//*/a:wrote it", "--messages", "--run-dir=~/cylc-run")) == 1
    assert states(weir, f"old//{SECOND}/c:succeeded", status=1) == []
    assert states(weir, f"old//{FIRST}/a:succeeded", "--accept-pre-start-tasks") != []
    assert (list(database.parent.iterdir()), database.read_bytes()) == ([database], before)
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("UPDATE task_outputs SET outputs = '{'")
    assert "log/db" in weir("workflow-state", "old", status=1).stderr
    database.write_text("not a database " * 100)
    said = weir("workflow-state", "old", status=1).stderr
    assert ("log/db" in said, "--from-backup" in said) == (True, False)


def test_an_xtrigger_waits_for_a_task_that_cylc_is_still_running(weir):
    database = run_of_cylc(weir)
    scheduling = f"""
        initial cycle point = 20300102T23Z
        [[xtriggers]]
            done = workflow_state(old//%(point)s/a:x, offset=-P1D, is_trigger=True)
            late = workflow_state(old//{SECOND}/c:succeeded):PT1S
    """
    run = start(weir, "@done => first\n@late => second", scheduling=scheduling)
    run.until("20300102T2300Z/first", "finish")
    assert run.task("20300102T2300Z/second").state == "waiting"
    with closing(sqlite3.connect(database, timeout=60)) as connection, connection:
        connection.execute("UPDATE task_states SET status = 'succeeded' WHERE name = 'c'")
    run.until_stopped()
    assert list(run.job_states().values()) == ["succeeded"] * 2
