"""The wall clock is stepped. Only the scheduler's is: it reads an offset that the test writes."""

import calendar
import time

import pytest

from tests.support.engine import WAITS, events, flow, let_go, ran, wait_for_event
from tests.support.pool import Bench, graph
from workflow.base.commands import Stop
from workflow.pool.model.messages import CallXtrigger, ClockStepped, XtriggerReturned

DAY = 86_400
NEW_YEAR = calendar.timegm((2030, 1, 1, 0, 0, 0))
ABORT_WHEN_IDLE = "[[events]]\ninactivity timeout = PT1H\nabort on inactivity timeout = True\n"
SHIFTED_TIME = """
    import os, time

    real = time.time
    time.time = lambda: real() + float(os.readlink({link!r}))
"""


@pytest.fixture
def set_clock(weir):
    link = weir.home / "offset"
    module = weir.write("clock/sitecustomize.py", SHIFTED_TIME.format(link=str(link)))
    weir.env["PYTHONPATH"] = str(module.parent)

    def set_to(moment):
        (weir.home / "draft").symlink_to(str(moment - time.time()))
        (weir.home / "draft").replace(link)

    set_to(time.time())
    return set_to


def step(run, seconds):
    run.now += seconds
    return run.step(ClockStepped(seconds))


@pytest.mark.parametrize("seconds", [-DAY, DAY])
def test_delays_intervals_and_timeouts_keep_their_length(seconds):
    runtime = "[[a]]\nexecution retry delays = PT1M"
    text = graph("a\n@x => b", runtime, "[[xtriggers]]\nx = echo(succeed=False):PT2M")
    run = Bench(ABORT_WHEN_IDLE + text)
    run.fail("1/a")
    run.step(XtriggerReturned(run.of_kind(CallXtrigger)[0].signature, False))
    assert step(run, seconds) == []
    for wait, jobs, calls in [(59, 1, 1), (1, 2, 1), (59, 2, 1), (1, 2, 2)]:
        run.wait(wait)
        assert (len(run.ran), len(run.of_kind(CallXtrigger))) == (jobs, calls)
    assert not run.pool.ending


def test_a_moved_retry_stays_moved_after_a_restart():
    run = Bench(graph("a", "[[a]]\nexecution retry delays = PT1M"))
    run.fail("1/a")
    step(run, -DAY)
    run.restart()
    assert run.pool.next_deadline == run.now + 60


def test_a_stop_time_stays_where_it_is():
    run = Bench(graph("a"))
    run.ask(Stop(wall_time=run.now + 60))
    step(run, -DAY)
    run.wait(DAY)
    assert run.pool.condition == "running"
    step(run, 60)
    assert run.pool.condition == "stopping"


def test_a_run_goes_through_steps_both_ways_and_nothing_happens_twice(weir, set_clock):
    text = flow(
        "@wall_clock => a => b => c",
        f"[[a]]\n{WAITS}\n[[b]]\nscript = ((CYLC_TASK_TRY_NUMBER > 1))"
        "\nexecution retry delays = PT1S",
        f"UTC mode = True\n{ABORT_WHEN_IDLE}",
        "initial cycle point = 2030",
    )
    set_clock(NEW_YEAR - DAY)
    run = weir.start(text)
    task = "20300101T0000Z/{}".format
    assert ran(run) == []
    set_clock(NEW_YEAR + DAY)
    wait_for_event(run, task("a"), "start")
    set_clock(NEW_YEAR - 9 * DAY)
    let_go(run)
    weir.wait_stopped()
    assert ran(run) == [task(job) for job in ("a/01", "b/01", "b/02", "c/01")]
    assert "completed" in events(run, name="shutdown")[0].context
    log = run.scheduler_log.read_text()
    assert (log.count("clock has stepped by +"), log.count("clock has stepped by -")) == (1, 1)


def test_a_360_day_workflow_runs_on_a_real_31_may(weir, set_clock):
    set_clock(calendar.timegm((2030, 5, 31, 12, 0, 0)))
    scheduling = "cycling mode = 360day\ninitial cycle point = previous(T00)"
    run = weir.install(flow("a", "", "UTC mode = True", scheduling))
    weir("play", "flow", "-N")
    assert ran(run) == ["20300530T0000Z/a/01"]
    assert "2030-05-31T12:" in run.scheduler_log.read_text()
