"""Real schedulers that share one ledger, judged by what their jobs saw."""

import itertools
import json
import os
import subprocess

import pytest

from platforms.resources import hostlist
from tests.support.engine import events, flow, lines, ran, wait_for_event
from tests.support.needs import require, require_root
from tests.support.system import (
    first_jobs,
    jobs,
    last_words,
    members,
    states,
    story,
    until_completed,
    until_events,
    until_reason,
)
from workflow.client import Run

pytestmark = pytest.mark.long

ON_LAB = "platform = lab\n"


def lab(hosts="n1", cores=1, settings=""):
    return f"""
        [platforms]
        [[lab]]
        install target = localhost
        {settings}
        [[[nodes]]]
        [[[[all]]]]
        hosts = {hosts}
        address = localhost
        cores = {cores}
    """


def holders(weir):
    return {node["node"]: node["jobs"] for node in weir.json("resources", "lab", "--check")}


def test_kills_and_a_restart_during_an_epilog_do_not_free_its_cores(weir, gate):
    epilog, order = gate(), weir.home / "order"
    weir.site(lab(settings=f"epilog = {epilog.wait}; echo epilog $CYLC_WORKFLOW_ID >>{order}"))
    definition = flow("a", f"{ON_LAB}script = echo job $CYLC_WORKFLOW_ID >>{order}")
    first = weir.start(definition, name="first")
    epilog.until_reached()
    second = weir.start(definition, name="second")
    until_reason(second, "1/a", "resources")
    for _ in range(2):
        assert weir.json("kill", "first//1/a")["changed"] == []
    weir.crash("first")
    assert holders(weir) == {"n1": ["first//1/a/01"]}
    weir("play", "first")
    assert "first//1/a/01" in weir("why", "second//1/a").stdout
    epilog.open()
    until_completed(weir, first)
    until_completed(weir, second)
    assert lines(order) == ["job first", "epilog first", "job second", "epilog second"]
    assert story(first, "1/a").count("free") == 1
    assert story(second, "1/a") == [
        *("spawn", "depend", "alloc", "prepare", "submit", "start", "finish"),
        *("epilog-start", "epilog-finish", "free", "clean"),
    ]
    assert holders(weir) == {"n1": []}


def partitioned(**hosts):
    text = "[platforms]\n[[lab]]\ninstall target = localhost\n[[[nodes]]]\n"
    for name, nodes in hosts.items():
        text += f"[[[[{name}]]]]\nhosts = test[{nodes}]\naddress = localhost\n"
        text += f"cores = 96\ngpus = 4\nproperties = {name}\n"
    names = ("one", "two", "three", "four")
    return text + "[[[partitions]]]\n" + "".join(f"[[[[{n}]]]]\nrequires = {n}\n" for n in names)


def test_nodes_move_among_partitions_under_running_jobs_and_the_big_job_starts_itself(weir, gate):
    running = gate()
    weir.site(partitioned(one="1-25", two="26-50", three="51-75", four="76-100"))
    asks = "[[[resources]]]\ncores = 96\ngpus = 4\nnodes = {}\npartition = {}\n"
    runtime = f"{ON_LAB}script = echo $WEIR_NODES; {running.wait}\n"
    for name in ("one", "two", "three", "four"):
        runtime += f"[[{name}<m>]]\n" + asks.format(2, name)
    runtime += "[[big]]\n" + asks.format(100, "one")
    run = weir.start(flow("one<m> & two<m> & three<m> & four<m> & big", runtime) + members(10))
    running.until_reached(40)
    assert "25" in until_reason(run, "1/big", "unsatisfiable")
    before = holders(weir)
    assert sorted(map(len, before.values())) == [0] * 20 + [1] * 80

    for layout in (
        {"four": "1-25", "one": "26-50", "two": "51-75", "three": "76-100"},
        {"one": "2-11", "two": "12-60", "three": "61-62", "four": "63-100"},
        {"one": "1-100"},
    ):
        weir.site(partitioned(**layout))
        weir("reload", "--global", "flow")
        removed = ["test1"] if layout["one"] == "2-11" else []

        def applied(layout=layout, removed=removed):
            nodes = weir.json("resources", "lab")
            in_one = [node["node"] for node in nodes if "one" in node["partitions"]]
            gone = [node["node"] for node in nodes if node["state"] == "removed"]
            return (in_one, gone) == (hostlist.expand(f"test[{layout['one']}]"), removed)

        weir.wait_until(applied, "the new inventory")
        assert holders(weir) == before

    until_reason(run, "1/big", "resources")
    running.open()
    until_completed(weir, run)
    assert list(states(run).values()) == ["succeeded"] * 41
    seen = {job: last_words(run, job) for job in ran(run)}
    assert len(ran(run)) == 41
    assert seen.pop("1/big/01") == "test[1-100]"
    used = [node for text in seen.values() for node in hostlist.expand(text)]
    assert len(used) == len(set(used)) == 80


def test_a_node_that_is_removed_while_busy_finishes_its_job_and_takes_no_other(weir, gate):
    running = gate()
    weir.site(lab("n1"))
    script = f"script = {running.wait}; echo $WEIR_NODE"
    run = weir.start(flow("a => b", ON_LAB + script))
    running.until_reached()
    weir.site(lab("n2"))
    weir("reload", "--global", "flow")
    running.open()
    until_completed(weir, run)
    assert [last_words(run, job) for job in ran(run)] == ["n1", "n2"]
    assert holders(weir) == {"n2": []}


def test_an_undrain_that_crosses_a_trigger_leaves_reply_events_and_job_agreed(weir):
    weir.site(lab())
    run = weir.start(flow("t<m> & never", ON_LAB) + members(4), "--pause")
    for number, order in enumerate(["undrain first", "trigger first", "at once", "at once"]):
        task = f"1/t{number}"
        weir("drain", "n1")
        commands = [("undrain", "n1", "--json"), ("trigger", f"flow//{task}", "--json")]
        children = {}
        for command in reversed(commands) if order == "trigger first" else commands:
            children[command[0]] = weir.spawn(*command)
            if order != "at once":
                children[command[0]].wait()
            if (order, command[0]) == ("trigger first", "trigger"):
                until_reason(run, task, "drained")
        assert [child.wait() for child in children.values()] == [0, 0]
        assert json.load(children["undrain"].stdout)["changed"] == ["n1"]
        reply = json.load(children["trigger"].stdout)
        assert (reply["changed"], reply["unchanged"]) == ([task], [])
        wait_for_event(run, task, "clean")
        assert jobs(run)[f"{task}/01"].request == reply["request"]
        caused = [event.name for event in events(run, task=task, request=reply["request"])]
        assert caused.count("alloc") == caused.count("prepare") == 1

    told = [story(run, f"1/t{number}") for number in range(4)]
    weir("drain", "n1")
    weir("undrain", "n1")
    weir("stop", "flow")
    weir.wait_stopped()
    assert [story(run, f"1/t{number}") for number in range(4)] == told
    assert ran(run) == list(jobs(run)) == first_jobs(4)
    assert holders(weir) == {"n1": []}


def test_eight_schedulers_share_four_cores_with_no_overlap(weir):
    record = weir.home / "record"
    weir.site(lab(cores=4))
    note = f"echo $1 $CYLC_WORKFLOW_ID//$CYLC_TASK_JOB $WEIR_CORES >>{record}"
    runtime = f"{ON_LAB}script = note() {{ {note}; }}; note start; sleep 0.1; note end\n"
    runtime += "[[pair]]\n[[[resources]]]\ncores = 2\n[[most]]\n[[[resources]]]\ncores = 3"
    source = weir.source(flow("t<m> & pair & most", runtime) + members(4))
    # Held back until all are up, so that they really compete.
    weir("partition", "stop", "lab")
    names = [f"run{letter}" for letter in "abcdefgh"]
    starting = [weir.spawn("vip", source, "-n", name, "--no-run-name") for name in names]
    assert [child.wait() for child in starting] == [0] * 8
    runs = list(map(weir.run_dir, names))
    for run in runs:
        until_reason(run, "1/most", "partition-stopped")
    weir("partition", "start", "lab")
    for run in runs:
        until_completed(weir, run)

    holder, sizes, most_runs = {}, {}, 0
    for edge, job, text in map(str.split, lines(record)):
        cores = hostlist.expand(f"c[{text}]")
        if edge == "start":
            assert holder.keys().isdisjoint(cores), f"{job} took {text} from {holder}"
            assert set(cores) <= {"c0", "c1", "c2", "c3"}
            holder |= dict.fromkeys(cores, job)
            sizes[job] = len(cores)
        else:
            assert {holder.pop(core) for core in cores} == {job}
        most_runs = max(most_runs, len({job.partition("/")[0] for job in holder.values()}))
    wanted = {"1/pair/01": 2, "1/most/01": 3} | dict.fromkeys(first_jobs(4), 1)
    assert sizes == {f"{n}//{job}": wanted[job] for n, job in itertools.product(names, wanted)}
    assert len(lines(record)) == 2 * len(sizes)
    assert most_runs > 1
    assert holders(weir) == {"n1": []}


def test_a_dead_scheduler_keeps_its_grant_until_its_job_has_ended(weir, gate):
    running, order = gate(), weir.home / "order"
    weir.site(lab())
    note = f"echo $CYLC_WORKFLOW_ID >>{order}"
    dead = weir.start(flow("a", f"{ON_LAB}script = {running.wait}; {note}"), name="dead")
    running.until_reached()
    weir.crash("dead")
    other = weir.start(flow("a", f"{ON_LAB}script = {note}"), name="other")
    assert "dead//1/a/01" in until_reason(other, "1/a", "resources")
    assert weir.json("resources", "lab")[0]["orphans"] == ["dead//1/a/01"]
    running.open()
    until_completed(weir, other)
    assert lines(order) == ["dead", "other"]
    weir("play", "dead")
    until_completed(weir, dead)
    assert states(dead) == {"1/a/01": "succeeded"}


@pytest.mark.parametrize("ending", ["by itself", "as advised"])
def test_clean_refuses_a_run_whose_job_still_uses_its_cores(weir, gate, ending):
    running = gate()
    weir.site(lab())
    run = weir.start(flow("a", f"{ON_LAB}script = {running.wait}"))
    running.until_reached()
    weir.crash()
    for flags in ([], ["--rm", "log"]):
        refusal = weir("clean", "flow", *flags, status=1).stderr
        assert "1/a/01" in refusal
    assert (run.path / "log/job/1/a/01/job.status").exists()
    assert holders(weir) == {"n1": ["flow//1/a/01"]}
    if ending == "as advised":
        assert "weir play --pause flow && weir stop --kill --max-polls=2 flow" in refusal
        weir("play", "--pause", "flow")
        weir("stop", "--kill", "--max-polls=2", "flow")
        weir("clean", "flow")
    else:
        running.open()
        weir.wait_until(lambda: weir("clean", "flow", status=None).returncode == 0, "the clean")
    assert not run.path.exists()
    assert holders(weir) == {"n1": []}


def test_clean_on_another_login_node_leaves_the_grants_to_the_ledgers_machine(weir, gate):
    require_root()
    running = gate()
    weir.site(lab())
    run = weir.start(flow("a", f"{ON_LAB}script = {running.wait}"))
    wait_for_event(run, "1/a", "start")
    weir("stop", "--now", "flow")
    weir.wait_stopped()
    node = [require("unshare"), "--uts", "sh", "-c", 'hostname other && exec "$@"', "sh"]
    command = [*node, *weir.command, "clean", "flow"]
    refusal = subprocess.run(command, env=weir.env, capture_output=True, text=True)
    assert refusal.returncode == 1
    assert f"ledger of {os.uname().nodename}: clean it there" in refusal.stderr
    assert run.database.exists()


def test_at_a_drains_deadline_the_job_is_killed_and_retried_elsewhere(weir, gate):
    running = gate()
    weir.site(lab("n[1-2]"))
    script = f"script = echo $WEIR_NODE; [[ $WEIR_NODE != n1 ]] || {{ {running.wait}; }}"
    run = weir.start(flow("a", ON_LAB + script))
    running.until_reached()
    weir("drain", "n1", "--deadline", "PT1S", "--reason", "new fan")
    until_completed(weir, run)
    assert states(run) == {"1/a/01": "failed", "1/a/02": "succeeded"}
    assert last_words(run, "1/a/02") == "n2"
    assert "new fan" in weir("events", "flow//1/a").stdout
    nodes = weir.json("resources", "lab")
    assert [(node["state"], node["jobs"]) for node in nodes] == [("drained", []), ("free", [])]


def test_a_failed_prolog_drains_its_node_and_the_retry_runs_on_another(weir):
    weir.site(lab("n[1-2]", settings="prolog = test $WEIR_NODE != n1"))
    run = weir.start(flow("a", f"{ON_LAB}submission retry delays = PT0S"))
    until_completed(weir, run)
    assert ran(run) == ["1/a/02"]
    first, second = weir.json("resources", "lab")
    assert (first["state"], second["state"]) == ("drained", "free")
    assert "prolog of flow//1/a/01" in first["reason"]


def test_killing_a_task_that_waits_withdraws_its_request(weir, gate):
    running = gate()
    weir.site(lab())
    runtime = f"{ON_LAB}[[a]]\npriority = 31\nscript = {running.wait}\n[[b]]\npriority = 20"
    weir("partition", "stop", "lab")
    run = weir.start(flow("a & b & c", runtime))
    until_reason(run, "1/c", "partition-stopped")
    weir("partition", "start", "lab")
    running.until_reached()
    assert weir.json("kill", "flow//1/b")["changed"] == ["1/b"]
    running.open()
    until_events(run, "clean", 2)
    assert ran(run) == ["1/a/01", "1/c/01"]
    weir("release", "flow//1/b")
    until_completed(weir, run)
    assert ran(run)[-1] == "1/b/01"


def test_simulation_places_jobs_on_a_private_copy_of_the_inventory(weir, gate):
    running = gate()
    weir.site(lab(cores=2))
    definition = flow("t<m>", f"{ON_LAB}script = {running.wait}") + members(6)
    weir.start(definition, name="real")
    running.until_reached(2)
    weir("drain", "n1")
    before = weir.json("resources", "lab")
    pretend = weir.start(definition, "--mode=simulation", name="pretend")
    until_completed(weir, pretend)
    steps = [{"alloc": 1, "free": -1}.get(event.name, 0) for event in Run(pretend).events()]
    assert steps.count(1) == steps.count(-1) == 6
    assert max(itertools.accumulate(steps)) == 2
    assert weir.json("resources", "lab") == before


def test_going_back_to_a_backup_books_no_core_twice_and_finishes_a_prolog(weir, gate):
    prolog, order = gate(), weir.home / "order"
    weir.site(
        lab(settings=f"prolog = {prolog.wait}\nepilog = echo epilog $CYLC_WORKFLOW_ID >>{order}")
    )
    definition = flow("a", f"{ON_LAB}script = echo job $CYLC_WORKFLOW_ID >>{order}")
    first = weir.start(definition, "--pause", name="first")
    backup = first.database.with_name("db.backup")
    weir.wait_until(backup.exists)
    before = backup.read_bytes()
    weir("play", "first")
    prolog.until_reached()
    weir.crash("first")
    backup.write_bytes(before)
    weir("play", "first", "--from-backup", "--pause")
    second = weir.start(definition, name="second")
    until_reason(second, "1/a", "resources")
    assert holders(weir) == {"n1": ["first//1/a/01"]}
    prolog.open()
    weir.wait_stopped("second")
    weir("play", "first")
    weir.wait_stopped("first")
    assert lines(order) == ["job first", "epilog first", "job second", "epilog second"]
    assert [job.state for job in Run("first").jobs()] == ["succeeded"]
