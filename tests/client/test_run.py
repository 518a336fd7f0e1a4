"""The public API, against a real scheduler."""

import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import workflow.client
from tests.support.live import Live, definition, start
from workflow.base.events import EventName
from workflow.client import (
    CommandFailed,
    NeverHappened,
    NoMatch,
    NotRunning,
    Run,
    RunNotFound,
    WeirError,
)
from workflow.client.broadcasts import written
from workflow.client.history import RUN_EVENTS, TASK_EVENTS
from workflow.definition.overrides import parse_runtime_setting

ROOT = Path(__file__).parents[2]
GATED = "[[a]]\ninherit = GATED"


def test_every_public_name_loads_and_is_documented():
    manual = (ROOT / "docs/api.md").read_text()
    for name in workflow.client.__all__:
        assert getattr(workflow.client, name).__name__ == name
        assert f"`{name}`" in manual
    methods = {name for name in dir(Run) if not name.startswith("_")}
    assert methods == {name for name in dir(workflow.client.AsyncRun) if name[0] != "_"}
    assert [name for name in methods - {"id", "path"} if f"{name}(" not in manual] == []
    assert not hasattr(workflow.client, "Runn")


def test_every_event_that_the_pool_logs_can_be_waited_for_and_is_documented():
    source = "".join(path.read_text() for path in (ROOT / "workflow/pool").rglob("*.py"))
    logged = {EventName[name] for name in re.findall(r"EventName\.([A-Z_]+)", source)}
    assert {"spawn", "shutdown"} <= logged <= {*TASK_EVENTS, *RUN_EVENTS}
    manual = (ROOT / "docs/commands.md").read_text()
    assert [name for name in (*TASK_EVENTS, *RUN_EVENTS) if f"`{name}`" not in manual] == []


def test_the_example_refines_its_estimate_before_publishing(weir):
    script = ROOT / "flow-examples/driven-from-python/drive.py"
    done = subprocess.run([sys.executable, script], env=weir.env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines()[-1].startswith("published 3.14159")
    jobs = [job.id for job in Run("driven-from-python").jobs()]
    assert jobs == ["1/publish/01", *(f"1/solve/0{number}" for number in range(1, 6))]


def test_install_numbers_runs_and_play_takes_variables(weir):
    source = weir.source("#!jinja2\n" + definition("{{ NAMES | join(' => ') }}"))
    assert Run.install(source).id == "flow/run1"
    run = Live.install(source)
    assert (run.id, Run("flow").id) == ("flow/run2", "flow/run2")
    run.play(variables={"NAMES": ["x", "y"]})
    run.until_stopped()
    assert run.job_states() == {"1/x/01": "succeeded", "1/y/01": "succeeded"}


def test_errors_have_their_own_types(weir):
    run = start(weir, "a => b", paused=True)
    with pytest.raises(RunNotFound, match='did you mean "flow"'):
        Run("flaw")
    with pytest.raises(NoMatch) as miss:
        run.hold("1/a", "1/zebra")
    assert miss.value.result.changed == ("1/a",)
    assert list(miss.value.result.unmatched) == ["1/zebra"]
    with pytest.raises(CommandFailed):
        run.stop("soon")
    with pytest.raises(NeverHappened, match='no "start" event for 1/b in 0 s'):
        run.wait("1/b", "start", timeout=0)
    with pytest.raises(NeverHappened, match="has not stopped"):
        run.wait_stopped(timeout=0)
    with pytest.raises(WeirError, match="at least one task"):
        run.kill(*[])
    run.stop()
    run.until_stopped()
    with pytest.raises(NotRunning):
        run.release("1/a")


def test_of_racing_triggers_one_starts_the_job(weir):
    run = start(weir, "a", GATED, paused=True)
    barrier = threading.Barrier(6)

    def trigger(_):
        barrier.wait()
        return run.trigger("1/a")

    with ThreadPoolExecutor(6) as threads:
        results = list(threads.map(trigger, range(6)))
    [winner] = [result for result in results if result.changed]
    assert winner.data["jobs"] == ["1/a/01"]
    assert all("job 01" in result.unchanged["1/a"] for result in results if result is not winner)
    assert len({result.request for result in results}) == 6
    run.until("1/a", "start")
    assert [(job.id, job.request) for job in run.jobs()] == [("1/a/01", winner.request)]


def test_following_misses_and_repeats_nothing_across_a_crash_and_a_stop(weir):
    weir.install(definition("a => b => c", "[[a, b]]\ninherit = GATED"))
    run = Live("flow")
    with ThreadPoolExecutor(1) as threads:
        followed = threads.submit(lambda: list(run.events(follow=True)))
        run.play()
        run.until("1/a", "start")
        weir.crash()
        run.finish("a")
        run.play()
        run.until("1/b", "start")
        run.stop("now")
        run.until_stopped()
        run.finish("b")
        run.play()
        events = followed.result(timeout=90)
    assert events == list(run.events())
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    assert [event.task for event in events if event.name == "finish"] == ["1/a", "1/b", "1/c"]


def test_queries_work_on_a_stopped_run(weir):
    run = start(weir, "a => b", "[[a]]\nscript = exit 7")
    run.until_state("stalled")
    run.broadcast({"execution retry delays": ["PT1M", "PT2M"]}, namespaces="b")
    live = (run.status().tasks, run.jobs(), run.broadcasts())
    run.stop()
    run.until_stopped()
    assert (run.status().tasks, run.jobs(), run.broadcasts()) == live
    assert run.status().state == "stopped"
    assert [(job.id, job.exit_code) for job in run.jobs()] == [("1/a/01", 7)]
    assert run.broadcasts() == {"*": {"b": {"execution retry delays": [60.0, 120.0]}}}
    assert run.wait("1/a", "finish").submit == 1
    assert ("failed", "1/a") in [(reason.kind, reason.task) for reason in run.why("1/b").reasons]


def test_a_dead_scheduler_is_not_called_running(weir):
    run = start(weir, "a", paused=True)
    weir.crash()
    assert run.status().state == "disconnected"
    assert [task.id for task in run.status().tasks] == ["1/a"]


def test_waiting_ends_when_the_run_completes_without_the_event(weir):
    run = start(weir, "a:fail? => b\na? => c")
    with pytest.raises(NeverHappened, match="has completed"):
        run.wait("1/b", "start")


def test_history_is_selected_by_family_cycle_glob_and_job(weir):
    cycling = "initial cycle point = 2030\nfinal cycle point = 2031\n[[graph]]\nP1Y = a => FAMILY"
    run = start(weir, "", "[[FAMILY]]\n[[m1, m2]]\ninherit = FAMILY", cycling, mode="simulation")
    run.until_stopped()

    def jobs(pattern):
        return [job.id.replace("0101T0000Z", "") for job in run.jobs(pattern)]

    assert jobs("2030-01-01T00:00Z/FAMILY") == ["2030/m1/01", "2030/m2/01"]
    assert jobs("2031") == ["2031/a/01", "2031/m1/01", "2031/m2/01"]
    assert jobs("*/m[2]") == ["2030/m2/01", "2031/m2/01"]
    assert jobs("2030/a/NN") == jobs("2030/a/1") == ["2030/a/01"]
    assert jobs("^/a") + jobs("$/a") == ["2030/a/01", "2031/a/01"]
    assert jobs("2030/a/02") == []
    assert {event.task for event in run.events("2031/a")} == {"20310101T0000Z/a"}
    with pytest.raises(WeirError, match='did you mean "FAMILY"'):
        run.jobs("2030/FAMLY")
    with pytest.raises(WeirError, match="no such task in cycle 20300601T0000Z"):
        run.wait("2030-06/a", "start")


@pytest.mark.parametrize(
    "text", ["a # b", '"quoted" text', "'", 'ends in "', "two\nlines # here", '""" # x', ""]
)
def test_a_broadcast_value_stays_as_it_is(text):
    assert (parse_runtime_setting(("script",), written("script", text)) or "") == text
