"""`weir workflow-state`. The expected text is what Cylc 8.7.0 prints."""

import sqlite3
from contextlib import closing

from tests.support.live import definition, start

YEARLY = "initial cycle point = 2030\nfinal cycle point = 2032\n[[graph]]\nP1Y = a:x & b:fail? => c"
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


def test_it_reads_a_run_of_cylc_and_leaves_it_alone(weir):
    folder = weir.home / "cylc-run/old/run1/log"
    folder.mkdir(parents=True)
    (folder.parents[1] / "runN").symlink_to("run1")
    with closing(sqlite3.connect(folder / "db")) as database:
        database.executescript("""
            CREATE TABLE workflow_params (key, value);
            CREATE TABLE task_states (name, cycle, flow_nums, submit_num, status);
            CREATE TABLE task_outputs (cycle, name, flow_nums, outputs);
            INSERT INTO workflow_params
                VALUES ('cycle_point_format', 'CCYYMMDDThhmm+0100'), ('cycle_point_tz', '+0100');
            INSERT INTO task_states VALUES ('a', '20300101T0100+0100', '[1, 2]', 1, 'failed');
            INSERT INTO task_outputs VALUES ('20300101T0100+0100', 'a', '[1, 2]', '{"x": "ex"}');
        """)
    before = (folder / "db").read_bytes()
    assert states(weir, "old//20300101T00Z/a:failed") == ["20300101T0100+0100/a:failed(flows=1,2)"]
    assert len(states(weir, "old//*/a:ex", "--messages", "--run-dir=~/cylc-run")) == 1
    assert [path.name for path in folder.iterdir()] == ["db"]
    assert (folder / "db").read_bytes() == before
    (folder / "db").write_text("not a database " * 100)
    assert "db" in weir("workflow-state", "old", status=1).stderr
