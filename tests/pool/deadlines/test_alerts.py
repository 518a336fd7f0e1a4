"""`late` and `overdue` come on time and once, whether or not the task has spawned."""

import pytest

from platforms.model import Exited
from tests.support.deadlines import (
    HOUR,
    MINUTE,
    START,
    alerts,
    answer_notices,
    at,
    bench,
    handled,
    hourly,
    standing,
    timed,
)
from tests.support.pool import cycling, define
from workflow.base import commands
from workflow.definition.errors import DefinitionError
from workflow.pool.deadlines import verdicts, watch
from workflow.pool.model.messages import ClockStepped, Notice, StartOptions
from workflow.pool.model.timers import Timer

BOTH = timed("c", "late offset = PT10M\ndeadline offset = PT20M")
ONCE = hourly("a => b => c", BOTH, every="R1")
C = at(0, "c")


def test_a_task_that_a_stuck_parent_keeps_from_spawning_is_late_and_then_overdue():
    run = bench(ONCE)
    run.wait(HOUR)
    assert run.task(C) is None
    assert (alerts(run, "late"), alerts(run, "overdue")) == ([(C, 10)], [(C, 20)])
    assert handled(run) == [("late", C), ("overdue", C)]
    assert run.of_kind(Notice)[0].fields["message"] == "late (late-time=2030-01-01T00:10:00Z)"


def test_an_alert_stands_until_the_task_gets_there_and_is_not_raised_again_as_it_spawns():
    run = bench(ONCE)
    run.wait(HOUR)
    run.succeed(at(0, "a"))
    assert (standing(run, "late"), standing(run, "overdue")) == ([C], [C])
    run.succeed(at(0, "b"))
    assert (standing(run, "late"), standing(run, "overdue")) == ([], [C])
    run.succeed(C)
    assert standing(run, "overdue") == []
    assert len(handled(run)) == 2


def test_a_task_that_starts_in_time_is_not_late_and_one_that_fails_is_overdue():
    run = bench(hourly("c", BOTH, every="R1"))
    run.fail(C)
    run.wait(HOUR)
    assert handled(run) == [("overdue", C)]


def test_a_task_that_met_its_deadline_raises_nothing_when_it_is_run_again_later():
    run = bench(hourly("c & other", BOTH, every="R1"))
    run.succeed(C)
    run.wait(HOUR)
    run.ask(commands.Trigger((C,)))
    run.restart()
    run.wait(HOUR)
    assert run.task(C).submit == 2 and handled(run) == []


def test_cycles_beyond_the_runahead_limit_are_reported_too():
    run = bench(hourly("a => c", BOTH, "runahead limit = P0"))
    run.wait(4 * HOUR)
    assert alerts(run, "overdue") == [(at(hour, "c"), 60 * hour + 20) for hour in range(4)]


def test_a_parentless_task_is_reported_before_its_turn_to_spawn():
    run = bench(hourly("c", BOTH, "runahead limit = P0"))
    run.wait(4 * HOUR)
    assert [task for task, _ in alerts(run, "late")] == [at(hour, "c") for hour in (1, 2, 3)]


def test_restarts_and_reloads_repeat_nothing_and_lose_nothing():
    text = hourly("a => c", BOTH)
    run = bench(text)
    for _ in range(8):
        run.wait(15 * MINUTE)
        answer_notices(run)
        run.restart()
        run.reload(text + "[[a]]\nscript = true")
    assert alerts(run, "overdue") == [(at(0, "c"), 20), (at(1, "c"), 80)]
    assert len(handled(run)) == 4


def test_what_fell_due_while_there_was_no_scheduler_is_raised_by_the_restart():
    run = bench(ONCE)
    run.now += HOUR
    run.restart()
    assert alerts(run, "overdue") == [(C, 60)]


@pytest.mark.parametrize(("minutes", "overdue"), [(15, False), (25, True), (None, True)])
def test_a_job_that_ended_with_no_scheduler_is_judged_by_its_own_time(minutes, overdue):
    run = bench(hourly("c", timed("c", "deadline offset = PT20M"), every="R1"))
    run.start(C)
    run.now += HOUR
    run.restart()
    if minutes:
        run.step(Exited(run.job(C), 2, START + minutes * MINUTE, 0))
    run.wait(watch.ADOPTION_SECONDS)
    assert handled(run) == [("overdue", C)] * overdue


def test_a_reload_moves_a_deadline_but_does_not_raise_one_twice():
    run = bench(ONCE)
    run.wait(15 * MINUTE)
    run.reload(ONCE.replace("PT10M", "PT30M").replace("PT20M", "PT40M"))
    run.wait(HOUR)
    assert (alerts(run, "late"), alerts(run, "overdue")) == ([(C, 10)], [(C, 40)])


def test_a_reload_can_add_a_deadline_and_take_it_away():
    plain = hourly("a => b => c", every="R1")
    run = bench(plain)
    run.wait(HOUR)
    run.reload(ONCE)
    assert standing(run, "overdue") == [C]
    run.reload(plain)
    assert standing(run, "overdue") == []


def test_a_broadcast_sets_the_deadline_of_one_cycle():
    run = bench(hourly("a => c", BOTH))
    setting = ("events", "deadline offset", "PT45M")
    run.ask(commands.SetBroadcast((setting,), ("20300101T01Z",), ("c",)))
    run.wait(3 * HOUR)
    assert [minutes for _, minutes in alerts(run, "overdue")] == [20, 105, 140]


def test_a_step_of_the_clock_leaves_a_deadline_at_its_time_of_day():
    run = bench(ONCE)
    run.now += 5 * MINUTE
    run.step(ClockStepped(5 * MINUTE))
    run.wait(HOUR)
    assert alerts(run, "overdue") == [(C, 20)]


def test_a_task_that_release_0_1_0_reported_late_is_not_reported_again():
    run = bench(hourly("c", BOTH, "hold after cycle point = 20291231T00Z", every="R1"))
    [(point, rows)] = run.store.tasks.items()
    run.store.tasks[point]["c"] = rows["c"]._replace(detail='{"late":true}')
    run.now += HOUR
    run.restart()
    assert handled(run) == [("overdue", C)]


@pytest.mark.parametrize(
    ("lines", "act"),
    [
        ("a:fail? => b => c\na? => other", lambda run: run.succeed(at(0, "a"))),
        ("a => !c\nother => c", lambda run: run.succeed(at(0, "a"))),
        ("a => b => c\nother", lambda run: run.ask(commands.Remove((at(0, "a"),)))),
        ("a => c\nother", lambda run: run.ask(commands.Set((C,)))),
    ],
    ids=["other branch", "suicide", "removed parent", "set"],
)
def test_a_task_that_can_no_longer_run_raises_nothing(lines, act):
    run = bench(hourly(lines, BOTH, every="R1"))
    act(run)
    run.wait(HOUR)
    assert not run.pool.ending and handled(run) == []


def test_one_open_branch_is_enough_and_a_failed_parent_may_yet_be_mended():
    run = bench(hourly("a:fail? | b => c", BOTH, every="R1"))
    run.succeed(at(0, "a"))
    run.fail(at(0, "b"))
    run.wait(HOUR)
    assert alerts(run, "overdue") == [(C, 20)]


def test_a_task_whose_parent_is_in_a_later_cycle_is_not_given_up():
    run = bench(hourly("a\na[+PT1H] => c", BOTH))
    run.succeed(at(0, "a"))
    run.wait(30 * MINUTE)
    assert alerts(run, "overdue") == [(C, 20)]


def test_an_alert_is_cleared_once_the_graph_has_gone_another_way():
    run = bench(hourly("a:fail? => c\nother", BOTH, every="R1"))
    run.wait(HOUR)
    assert standing(run, "overdue") == [C]
    run.succeed(at(0, "a"))
    run.wait(watch.REVIEW_SECONDS)
    assert standing(run, "overdue") == []


def test_a_task_that_was_given_up_is_judged_if_it_spawns_after_all():
    run = bench(hourly("a:fail? => c\nother", BOTH, every="R1"))
    run.succeed(at(0, "a"))
    run.wait(HOUR)
    run.ask(commands.Trigger((C,)))
    assert alerts(run, "overdue") == [(C, 60)]


def test_only_cycles_from_the_start_point_to_the_stop_point_are_reported():
    options = StartOptions(start_point="20300101T02Z", stop_point="20300101T03Z")
    run = bench(hourly("a => c", BOTH), after=6 * HOUR, options=options)
    assert standing(run, "overdue") == [at(2, "c"), at(3, "c")]
    run.ask(commands.Stop(point="20300101T04Z"))
    assert standing(run, "overdue") == [at(2, "c"), at(3, "c"), at(4, "c")]
    run.ask(commands.Stop(point="20300101T02Z"))
    assert standing(run, "overdue") == [at(2, "c")]


BACKLOG = hourly("a[-PT1H] => a => c", timed("c", "deadline offset = PT1M\nmail events = overdue"))


def test_a_backlog_is_mailed_in_one_step_however_many_it_takes_to_find(monkeypatch):
    monkeypatch.setattr("workflow.pool.settle.BUDGET", 50)
    run, steps = bench(BACKLOG), []
    run.now += 300 * HOUR
    while not steps or run.pool.next_deadline == 0.0:
        steps.append(run.pool.handle((), run.now))
        run.store.commit(steps[-1].changes)
    mails = [[e for e in step.effects if isinstance(e, Notice) and e.mail] for step in steps]
    [mail] = filter(None, mails)
    assert len(steps) > 5 and len(alerts(run, "overdue")) == 300
    assert len(mail) == verdicts.MOST_MAILED
    assert mail[-1].fields["message"].endswith(f"100 more alerts follow, up to {at(299, 'c')}")


def test_the_handlers_of_a_backlog_are_paced_and_each_is_called_once_across_a_restart():
    run = bench(BACKLOG, after=35 * HOUR)
    counts = []
    for second in range(5):
        counts.append(len(handled(run)))
        answer_notices(run)
        if second == 2:
            run.restart()
        else:
            run.wait(1)
    assert counts == [10, 20, 30, 35, 35]
    assert [task for _, task in handled(run)] == [at(hour, "c") for hour in range(35)]


def test_a_fresh_alert_does_not_wait_behind_a_backlog_whose_handlers_hang():
    run = bench(BACKLOG, after=200 * HOUR)
    run.wait(MINUTE)
    assert handled(run)[-1] == ("overdue", at(200, "c"))
    assert len(handled(run)) == verdicts.MOST_UNANSWERED + 1


def test_a_run_completes_only_after_its_backlog_but_stops_when_told():
    skipped = "[[root]]\nrun mode = skip\n[[[skip]]]\ndisable task event handlers = False\n"
    text = hourly("c", skipped + BOTH, "final cycle point = +PT19H")
    run = bench(text, after=30 * HOUR)
    answer_notices(run)
    assert run.states == {} and not run.pool.ending
    run.ask(commands.Stop())
    assert run.pool.ending.kind == "stopped" and len(handled(run)) == 10
    run.restart()
    for _ in range(3):
        answer_notices(run)
        run.wait(1)
    assert len(set(handled(run))) == len(handled(run)) == 40


def test_a_backlog_beyond_the_limit_is_deferred_and_says_so(monkeypatch):
    monkeypatch.setattr(watch, "MOST_STANDING", 3)
    run = bench(BACKLOG, after=5 * HOUR)
    assert len(alerts(run, "overdue")) == 3
    assert (
        "3 tasks are late or overdue, which is the limit" in run.contexts("exception")[-1]["note"]
    )
    for hour in range(2):
        run.succeed(at(hour, "a"))
        run.succeed(at(hour, "c"))
    run.wait(1)
    assert [task for task, _ in alerts(run, "overdue")] == [at(hour, "c") for hour in range(5)]


def test_what_is_kept_and_read_does_not_grow_with_the_run():
    run = bench(hourly("a[-PT1H] => a => c", BOTH, "runahead limit = P0"))
    reads, tasks_at = [], run.store.tasks_at
    run.store.tasks_at = lambda point: reads.append(point) or tasks_at(point)

    def cost_after(hours):
        for hour in hours:
            run.wait(HOUR)
            run.succeed(at(hour, "a"))
            run.succeed(at(hour, "c"))
            answer_notices(run)
        reads.clear()
        run.restart()
        return len(run.store.stored().facts), len(reads)

    assert cost_after(range(5)) == cost_after(range(5, 60))
    assert len(alerts(run, "overdue")) == 60


def test_one_of_many_broadcast_offsets_can_be_cleared_or_emptied():
    run = bench(hourly("a => b & c & d & e", timed("c", "late offset = PT10M"), every="R1"))
    path = ("events", "late offset")
    for name, offset in zip("abcde", ("P1D", "PT1M", "P1D", "PT1M", "P1D"), strict=True):
        run.ask(commands.SetBroadcast(((*path, offset),), namespaces=(name,)))
    run.wait(HOUR)
    assert standing(run, "late") == [at(0, "b"), at(0, "d")]
    run.ask(commands.ClearBroadcast((path,), namespaces=("c",)))
    assert standing(run, "late") == [at(0, "b"), C, at(0, "d")]
    run.ask(commands.SetBroadcast(((*path, ""),), namespaces=("b",)))
    assert standing(run, "late") == [C, at(0, "d")]


def test_a_run_with_no_deadline_has_no_timer_fact_or_estimate_for_one():
    run = bench(hourly("a => c"))
    run.succeed(at(0, "a"))
    assert run.pool.parts.timers.all_of(Timer.DEADLINE) == [] and not run.pool.wants_estimates
    assert {key for _, key in run.store.facts} == {"base_point"}


def test_a_deadline_needs_real_times():
    with pytest.raises(DefinitionError, match="needs cycle points that are real times"):
        define(cycling("c", timed("c", "deadline offset = PT1H")))
