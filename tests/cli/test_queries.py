"""Commands that read a run. For `show` and `dump`, the expected text is what Cylc 8.7.0 prints."""

import json
import os
import signal

import pytest

from tests.support.live import definition, start

GRAPH = "a:x => b\n(b | f?) & a => d\n@later => e"
RUNTIME = """
    [[a]]
        script = cylc message "x done"
        [[[outputs]]]
            x = x done
        [[[meta]]]
            title = task a
            colour = red
    [[b]]
        inherit = GATED
    [[f]]
        script = false
"""
XTRIGGERS = "[[xtriggers]]\nlater = echo(succeed=False):PT1H"
OUTPUTS = ("expired", "submitted", "submit-failed", "started", "succeeded", "failed")
NO = "\N{VECTOR OR CROSS PRODUCT}"


@pytest.fixture
def run(weir):
    run = start(weir, GRAPH, RUNTIME, XTRIGGERS)
    for task, event in (("1/a", "clean"), ("1/f", "clean"), ("1/b", "start")):
        run.until(task, event)
    run.hold("1/d")
    return run


def test_show(weir, run):
    assert weir("show", "flow//1/d").stdout.splitlines() == [
        "title: (not given)",
        "description: (not given)",
        "URL: (not given)",
        "state: waiting (held)",
        f"prerequisites: ('{NO}': not satisfied)",
        f"  {NO} (1 | 2) & 0",
        "  ✓ \t0 = 1/a succeeded",
        f"  {NO} \t1 = 1/b succeeded",
        f"  {NO} \t2 = 1/f succeeded",
        f"outputs: ('{NO}': not completed)",
        *(f"  {NO} 1/d {output}" for output in OUTPUTS),
        "output completion: incomplete",
        f"  {NO} ┆  succeeded",
    ]
    past = weir("show", "flow//1/a").stdout.splitlines()
    assert past[:2] == ["title: task a", "description: (not given)"]
    assert past[-6:] == [
        "  ✓ 1/a x",
        "output completion: complete",
        "    ┆  (",
        "  ✓ ┆    succeeded",
        "  ✓ ┆    and x",
        "    ┆  )",
    ]
    assert f'{NO} xtrigger "later = echo(succeed=False)"' in weir("show", "flow//1/e").stdout
    assert weir("show", "flow//1/b", "--list-prereqs").stdout == "1/a x done\n"
    assert weir.json("show", "flow", "--task-def=a")["a"]["colour"] == "red"
    assert weir.json("show", "flow//1/b")["1/b"]["state"] == "running"
    assert weir("show", "flow").stdout.startswith("title: (not given)\n")


def test_dump_status_and_ping(weir, run):
    assert weir("dump", "-t", "flow").stdout == "1/b:running\n1/d:waiting (held)\n1/e:waiting\n"
    legacy = weir("dump", "-l", "-t", "-f", "flow").stdout.splitlines()
    assert legacy[1] == "d, 1, waiting, held, not-queued, not-runahead, [1]"
    assert weir("dump", "-t", "-i", "flow").stdout.startswith("flow//1/b\n")
    facts = weir("dump", "flow").stdout.splitlines()
    assert {"name=flow", "status=running", "oldest active cycle point=1"} <= set(facts)
    assert json.loads(weir("dump", "-r", "-p", "flow").stdout)["stateTotals"]["waiting"] == 2

    status = weir.json("status", "flow")
    assert (status["workflow"], status["state"], status["version"]) == ("flow", "running", 1)
    flags = {"held": False, "queued": False, "runahead": False}
    assert status["tasks"][0] == {
        "id": "1/b",
        "state": "running",
        "submit": 1,
        "flows": [1],
        **flags,
    }
    assert weir("status", "flow").stdout.splitlines()[-2].split() == [
        "1/d",
        "waiting",
        "-",
        "1",
        "held",
    ]

    pid = weir.scheduler_pid()
    assert weir("ping", "flow").stdout.endswith(f":{pid}\n")
    os.kill(pid, signal.SIGSTOP)
    assert "did not answer" in weir("ping", "flow", "--comms-timeout=0.1", status=1).stderr
    weir.crash()
    assert weir("ping", "flow", status=1).stdout == ""
    assert weir.json("status", "flow") == status | {"state": "disconnected"}


def test_jobs_events_and_wait(weir, run):
    run.stop("now")
    run.until_stopped()
    jobs = weir.json("jobs", "flow")
    assert [(job["id"], job["state"], job["exit_code"]) for job in jobs] == [
        ("1/a/01", "succeeded", 0),
        ("1/b/01", "running", None),
        ("1/f/01", "failed", 1),
    ]
    assert {"platform", "host", "runner_id", "request", "resources"} <= jobs[0].keys()
    assert weir("jobs", "flow//1/f").stdout.splitlines()[1].split()[:3] == ["1/f/01", "failed", "1"]

    events = list(map(json.loads, weir("events", "flow//1/a", "--json").stdout.splitlines()))
    names = ["spawn", "depend", "prepare", "submit", "start", "output", "finish", "clean"]
    assert [event["name"] for event in events] == names
    assert list(events[0]) == ["seq", "timestamp", "name", "task", "submit", "request", "context"]
    later = weir("events", "flow//1/a", "--since", events[-3]["seq"]).stdout.splitlines()
    assert [line.split()[3:5] for line in later] == [["1/a/01", "finish"], ["1/a/01", "clean"]]

    assert weir.json("wait", "flow//1/a", "finish") == events[-2]
    assert "not running" in weir("wait", "flow//1/b", "finish", "--timeout=0.1", status=1).stderr
    assert '"finish"' in weir("wait", "flow//1/b", "finnish", status=1).stderr
    weir("wait", "flow//1/b", "finish", "--timeout=nan", status=2)
    assert '"b0gus"' in weir("events", "flow", "--request=b0gus").stderr
    assert "an ID and an event" in weir("wait", "flow//1/b", status=2).stderr
    assert {str(event["context"].get("flows", [1])) for event in events} == {"[1]"}


def test_what_is_often_typed_for_an_id_is_recognised(weir):
    run = weir.install(definition("a"))
    weir.write("work/flow.cylc", "")
    for typed, hint in {
        "flow/1/a": '"flow//1/a"',
        "./work": "`weir vip ./work`",
        os.path.relpath(run.path, weir.home): 'not a path: "flow"',
    }.items():
        assert hint in weir("why", typed, status=1).stderr


def test_a_run_that_has_not_started_says_so(weir):
    weir.install(definition("a"))
    for command in (["status"], ["jobs"], ["events"], ["plan"]):
        assert "has not been started" in weir(*command, "flow", status=1).stderr
    waiting = weir.spawn("wait", "flow//1/a", "finish", "--json")
    following = weir.spawn("events", "flow", "--follow", "--json")
    weir("play", "flow")
    assert json.loads(waiting.communicate()[0])["task"] == "1/a"
    assert following.communicate()[0] == weir("events", "flow", "--json").stdout


def test_a_message_cannot_steer_the_terminal(weir):
    run = start(weir, "a", r"[[a]]" "\n" r"script = cylc message $'WARNING:\e[2Jboo'")
    run.until_stopped()
    printed = weir("events", "flow").stdout
    assert "[2Jboo" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize("command", ["play", "tui", "ping"])
def test_a_timeout_must_be_a_number(weir, command):
    refusal = weir(command, "flow", "--comms-timeout=nan", status=2)
    assert "give a number of seconds" in refusal.stderr
