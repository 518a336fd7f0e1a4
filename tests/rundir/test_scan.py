"""`weir scan` tells the truth about schedulers."""

import os
import signal

FLOW = """
    [meta]
        title = "A title"
    [scheduling]
        [[graph]]
            R1 = a => b
    [runtime]
        [[a, b]]
            script = false
"""


def states(weir, *flags):
    return {each["name"]: each["state"] for each in weir.json("scan", *flags)}


def test_each_run_is_shown_as_it_is(weir):
    weir.install(FLOW, "idle")
    weir.start(FLOW, name="stuck")
    for name in ("paused", "dead", "frozen"):
        weir.start(FLOW, "--pause", name=name)
    weir.wait_until(lambda: states(weir)["stuck"] == "stalled")
    weir.crash("dead")
    os.kill(weir.scheduler_pid("frozen"), signal.SIGSTOP)

    found = {each["name"]: each for each in weir.json("scan", "--comms-timeout=3")}
    assert {name: each["state"] for name, each in found.items()} == {
        "dead": "disconnected",
        "frozen": "disconnected",
        "paused": "paused",
        "stuck": "stalled",
    }
    assert "1/a" in found["stuck"]["cause"]
    assert "weir play dead" in found["dead"]["cause"]
    assert "no answer" in found["frozen"]["cause"]

    # A scheduler that is only frozen keeps its run.
    forgotten = states(weir, "--ping", "--states=stopped", "--comms-timeout=0.1")
    assert forgotten == {"dead": "stopped", "idle": "stopped"}
    assert "already running" in weir("clean", "frozen", status=1).stderr
    assert weir("scan", "-t", "rich", "-n", "stu").stdout.endswith("    A title\n    1 failed\n")


def test_formats_and_filters(weir):
    for name in ("ops/run10x", "ops/run2x", "test"):
        weir.install(FLOW, name)
    assert weir("scan").stdout == ""
    assert weir("scan", "--states=all", "-t", "name").stdout == "ops/run2x\nops/run10x\ntest\n"
    tree = weir("scan", "--states=all", "-t", "tree", "-n", "o").stdout
    assert tree == "ops\n ├─ run2x stopped\n └─ run10x stopped\n"
    assert weir("scan", "--source", "-n", "t").stdout == f"test {weir.home}/cylc-src/test\n"
    assert "unknown state" in weir("scan", "--states=asleep", status=1).stderr
    weir("scan", "-n", "(", status=2)
