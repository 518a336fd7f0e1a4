import json
import os
import signal
import subprocess

import pytest

from tests.support.engine import WAITS, events, flow, let_go, lines, query, ran, wait_for_event
from workflow.store.reader import Reader
from workflow.store.restore import stopped_pool

CYCLING = "cycling mode = integer\nfinal cycle point = 4"


def test_a_chain_runs_in_the_foreground_and_leaves_its_records(weir):
    run = weir.install(flow("a => b"))
    done = weir("play", "flow", "--no-detach", "--reference-log")
    assert ran(run) == ["1/a/01", "1/b/01"]
    assert lines(run.path / "reference.log") == [
        "1/a -triggered off [] in flow 1",
        "1/b -triggered off ['1/a'] in flow 1",
    ]
    assert done.stderr == run.scheduler_log.read_text()
    assert "[1/b/01] finish" in done.stderr
    assert "a => b" in (run.config_logs / "flow-processed.cylc").read_text()
    assert not run.contact.exists() and not run.socket.exists()


def test_play_detaches_resumes_and_never_starts_a_second_scheduler(weir):
    run = weir.install(flow("a", f"[[a]]\n{WAITS}"))
    first = json.loads(weir("play", "flow", "--pause", "--format=json").stdout)
    assert (first["outcome"], first["pid"]) == ("started", weir.scheduler_pid())
    assert query(run, "ping")["condition"] == "paused"
    resumed = weir.json("play", "flow")
    assert resumed["outcome"] == "resumed"
    assert resumed["request"] == weir.json("wait", "flow", "resume")["request"] is not None
    assert "not applied" in weir("play", "flow", "--stopcp=1").stderr
    assert "already running" in weir("play", "flow", "-N", status=1).stderr
    assert weir.scheduler_pid() == first["pid"]
    let_go(run)
    weir.wait_stopped()
    assert ran(run) == ["1/a/01"]


def test_of_racing_plays_one_starts(weir):
    run = weir.install(flow("a"))
    plays = [weir.spawn("play", "flow", "--pause", stderr=subprocess.DEVNULL) for _ in range(3)]
    assert sum("started" in play.communicate()[0] for play in plays) == 1
    assert len(events(run, name="spawn")) == 1


@pytest.mark.parametrize("flags", [(), ("--abort-if-any-task-fails",)])
def test_an_abort_exits_1_with_its_reason(weir, flags):
    weir.install(flow("a => b", "[[a]]\nscript = false"))
    said = weir("play", "flow", "-N", *flags, status=1).stderr.partition("error: flow aborted: ")[2]
    assert ("fail" if flags else "stall") in said


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
def test_a_signal_leaves_jobs_running_for_the_restart(weir, number):
    run = weir.install(flow("a => b", f"[[a]]\n{WAITS}"))
    scheduler = weir.spawn("play", "flow", "-N", stderr=subprocess.DEVNULL)
    weir.wait_until(lambda: ran(run))
    os.killpg(scheduler.pid, number)
    assert scheduler.wait() == (-number if number == signal.SIGKILL else 0)
    assert run.contact.exists() == (number == signal.SIGKILL)
    assert "restarted" in weir("play", "flow").stdout
    let_go(run)
    weir.wait_stopped()
    assert ran(run) == ["1/a/01", "1/b/01"]


@pytest.mark.parametrize("foreground", [(), ("-N",)])
def test_a_start_that_fails_says_why_and_leaves_a_run_that_can_start(weir, foreground):
    run = weir.install(flow("P1 = a", scheduling=CYCLING))
    assert "soon" in weir("play", "flow", "--stopcp=soon", *foreground, status=1).stderr
    assert not run.database.exists() and not run.contact.exists()
    weir("play", "flow", "-N", "--startcp=4")
    assert ran(run) == ["4/a/01"]


def test_a_restart_remembers_the_mode_variables_and_initial_point(weir):
    scheduling = "initial cycle point = now\nfinal cycle point = +P2D"
    text = "#!jinja2" + flow(
        "P1D = {{ NAME }}", "", "cycle point format = %Y%m%dT%H%M%S", scheduling
    )
    run = weir.start(text, "--pause", "--mode=simulation", "-s", "NAME='x'")
    tasks = [task["id"] for task in query(run, "status")["tasks"]]
    weir.crash()
    assert "simulation mode" in weir("play", "flow", "--mode=live", status=1).stderr
    assert "first start" in weir("play", "flow", "--icp=2020", status=1).stderr
    weir("play", "flow")
    assert query(run, "ping")["version"] == 1
    weir("play", "flow")
    weir.wait_stopped()
    assert [each.task for each in events(run, name="finish")] == tasks
    assert (len(tasks), ran(run)) == (3, [])


def test_a_final_point_is_remembered_until_it_is_reloaded(weir):
    run = weir.start(flow("P1 = a[-P1] => a", scheduling=CYCLING), "-N", "--fcp=3", "--stopcp=1")
    assert ran(run) == ["1/a/01"]
    weir("play", "flow", "-N", "--stopcp=2")
    with stopped_pool(run) as pool:
        assert pool.definition.final_point == 3
    weir("play", "flow", "-N", "--fcp=reload", "--stopcp=reload")
    assert ran(run) == [f"{point}/a/01" for point in (1, 2, 3, 4)]


def test_a_broken_edit_refuses_the_restart_and_changes_nothing(weir):
    run = weir.start(flow("a", f"[[a]]\n{WAITS}"))
    wait_for_event(run, "1/a", "start")
    weir.crash()
    before = events(run)
    run.definition.write_text("[scheduling]\n  fnal cycle point = 1\n")
    assert "flow.cylc:2" in weir("play", "flow", status=1).stderr
    assert events(run) == before
    with Reader(run.database) as reader:
        assert reader.definition().version == 1


@pytest.mark.parametrize(("parent", "status"), [("a", 0), ("other", 1)])
def test_a_reference_test_compares_what_triggered(weir, parent, status):
    reference = f"1/a -triggered off []\n1/b -triggered off ['1/{parent}']\n"
    weir.install(flow("a => b"), files={"reference.log": reference})
    done = weir("play", "flow", "-N", "--reference-test", "-m", "simulation", status=status)
    assert ("missing: 1/b -triggered off ['1/other']" in done.stderr) == bool(status)


def test_a_run_without_resources_or_mail_loads_neither(weir):
    weir.install(flow("a"))
    imports = weir("play", "flow", "-N", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "platforms.dispatcher" in imports
    for module in ("platforms.resources.client", "smtplib", "paramiko", "jinja2", "rich"):
        assert f" {module}\n" not in imports


def test_a_job_with_resources_gets_a_grant_that_outlasts_a_crash(weir):
    run = weir.start(flow("a", f"[[a]]\n{WAITS}\n[[[resources]]]\ncores = 1"))
    wait_for_event(run, "1/a", "start")
    weir.crash()
    let_go(run)
    weir("play", "flow", "-N")
    names = [each.name for each in events(run, task="1/a")]
    assert (names.count("alloc"), names.count("free"), ran(run)) == (1, 1, ["1/a/01"])
