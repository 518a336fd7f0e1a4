"""`at-risk` comes once, when an estimate passes a deadline that has not come."""

import json

from tests.support.deadlines import HOUR, MINUTE, START, at, bench, handled, hourly, timed
from tests.support.forecast import estimate_deadlines, forecast
from workflow.base import commands
from workflow.base.deadlines import Prospect, blocked_text
from workflow.pool.model.messages import Estimated, Notice, StartOptions

DEADLINE = timed("c", "deadline offset = PT30M")
ONCE = hourly("a => b => c", DEADLINE, every="R1")
USUAL = dict.fromkeys("abc", 5 * MINUTE)
C = at(0, "c")


def prospects(run):
    return [Prospect(*row) for row in json.loads(run.store.facts.get(("run", "prospects")) or "[]")]


def test_a_job_that_overruns_puts_a_task_at_risk_once_the_slack_is_used_up():
    run = bench(ONCE)
    run.start(at(0, "a"))
    for minutes, events in ((0, []), (19, []), (2, [("at-risk", C)]), (2, [("at-risk", C)])):
        run.wait(minutes * MINUTE)
        estimate_deadlines(run, USUAL)
        assert handled(run) == events
    message = "at risk (deadline=2030-01-01T00:30:00Z, expected=2030-01-01T00:31:00Z)"
    assert run.of_kind(Notice)[0].fields["message"] == message


def test_the_next_estimate_is_due_before_the_slack_can_be_used_up():
    ahead = forecast(bench(ONCE), USUAL)
    assert ahead.holds_until(ahead.prospects()) == START + 15 * MINUTE


def test_it_is_not_raised_again_after_a_restart_a_reload_or_a_recovery():
    run, slow = bench(ONCE), USUAL | {"b": HOUR}
    estimate_deadlines(run, slow)
    run.restart()
    run.reload(ONCE + "[[a]]\nscript = true")
    estimate_deadlines(run, USUAL)
    assert not prospects(run)[0].is_at_risk
    estimate_deadlines(run, slow)
    assert prospects(run)[0].is_at_risk
    assert [each["type"] for each in run.contexts("exception")] == ["at-risk"]


def test_a_task_that_has_failed_is_not_said_to_be_blocked_by_itself():
    run = bench(hourly("c", DEADLINE, every="R1"))
    run.fail(C)
    run.wait(26 * MINUTE)
    estimate_deadlines(run, USUAL)
    assert run.of_kind(Notice)[-1].fields["message"].endswith("31:00Z, blocked)")
    found = forecast(run, USUAL).of_tasks(C)
    assert (found.blocked_by, blocked_text(found.task, found.blocked_by)) == (C, "blocked")


def test_a_blocked_task_is_at_risk_once_even_a_mend_at_once_would_be_too_late():
    run = bench(ONCE)
    run.fail(at(0, "a"))
    estimate_deadlines(run, USUAL)
    assert handled(run) == [] and prospects(run)[0].blocked_by == at(0, "a")
    run.wait(16 * MINUTE)
    estimate_deadlines(run, USUAL)
    assert run.of_kind(Notice)[0].fields["message"].endswith(f"31:00Z, blocked by {at(0, 'a')})")


def test_a_run_that_falls_behind_warns_of_cycles_that_have_not_begun():
    run = bench(
        hourly("@wall_clock => a\nc[-PT1H] => a => c", timed("c", "deadline offset = PT90M"))
    )
    estimate_deadlines(run, {"a": 65 * MINUTE, "c": 5 * MINUTE})
    assert handled(run) == [("at-risk", at(3, "c")), ("at-risk", at(4, "c"))]


def test_an_estimate_that_the_pool_has_overtaken_raises_nothing():
    run = bench(hourly("a => c\nother", DEADLINE, every="R1"))
    stale = Estimated(tuple(forecast(run, USUAL | {"a": HOUR}).prospects()))
    assert stale.prospects[0].is_at_risk
    run.ask(commands.Set((C,)))
    run.step(stale)
    assert handled(run) == [] and prospects(run) == []


def test_a_deadline_leaves_the_prospects_when_it_is_met_or_missed():
    run = bench(hourly("c", DEADLINE, "final cycle point = +PT1H"))
    estimate_deadlines(run, USUAL)
    run.succeed(at(1, "c"))
    assert [each.due for each in prospects(run)] == [START + 30 * MINUTE]
    run.wait(HOUR)
    assert prospects(run) == []


def test_nothing_past_the_stop_point_or_on_a_closed_branch_is_at_risk():
    options = StartOptions(stop_point="20300101T01Z")
    run = bench(hourly("a:fail? => c\na? => b", DEADLINE), options=options)
    run.succeed(at(0, "a"))
    estimate_deadlines(run, dict.fromkeys("abc", 9 * HOUR))
    assert handled(run) == [] and [each.cycle for each in prospects(run)] == ["20300101T0100Z"]
