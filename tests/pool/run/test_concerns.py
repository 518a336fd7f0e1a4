"""The cause that a notice carries, the events of trouble, and what needs attention."""

import pytest

from platforms.model import Accepted, Lost, Polled, Refused, Remark
from tests.support.deadlines import HOUR, MINUTE, at, bench, hourly, timed
from tests.support.forecast import estimate_deadlines
from tests.support.pool import Bench, cycling, graph
from tests.support.why import root, why, why_stopped
from workflow.base.commands import ClearBroadcast, Kill, Remove, Set, SetBroadcast, Trigger
from workflow.pool.model.messages import (
    CallXtrigger,
    Notice,
    NoticeHandled,
    PollJobs,
    XtriggerReturned,
)
from workflow.pool.run.concerns import SKIPPED_SECONDS

RUN_EVENTS = "[scheduler]\n[[events]]\nhandlers = page\nhandler events = {}\n"
TASK_EVENTS = "[[root]]\n[[[events]]]\nhandlers = page\nhandler events = {}\n"


def attention(run, kind=None):
    found = run.pool.attention(run.now)
    return [each["message"] for each in found if kind in (None, each["kind"])]


def given(run):
    """Each notice once, though a restart gives the unanswered again."""
    return list({notice.id: notice for notice in run.of_kind(Notice)}.values())


@pytest.mark.parametrize(
    ("end", "cause", "has_log"),
    [
        (lambda run: run.fail("1/a", 3), "exit code 3", True),
        (
            lambda run: run.fail("1/a", 143, "timelimit"),
            "timelimit: it ran past its time limit (exit code 143)",
            True,
        ),
        (lambda run: run.fail("1/a", 143, "TERM"), "TERM: it exited with code 143 (TERM)", True),
        (lambda run: run.step(Refused(run.job("1/a"), "no\nqueue")), "submit: no queue", False),
    ],
)
def test_a_failure_has_its_cause_and_keeps_cylcs_message(end, cause, has_log):
    run = Bench(graph("a", TASK_EVENTS.format("failed, submission failed")))
    end(run)
    run.restart()
    first, again = run.of_kind(Notice)
    assert (first.cause, first.job) == (cause, "1/a/01" if has_log else None)
    assert first.fields["message"] == f"job {first.event}"
    assert again == first


def test_a_stall_has_its_cause():
    run = Bench(RUN_EVENTS.format("stall") + graph("a => b"))
    run.fail("1/a")
    assert [notice.cause for notice in given(run)] == ["incomplete: 1/a (failed)"]


def on_hosts():
    run = Bench(RUN_EVENTS.format("unreachable, reachable") + graph("a & b & c"))
    for task, host in (("1/a", "one"), ("1/b", "one"), ("1/c", "two")):
        run.step(Accepted(run.job(task), "hpc", host, "background", "42"))
        run.start(task)
    return run


def cut(run, *tasks, text="no route"):
    run.step(*(Remark(run.job(task), "unreachable", text) for task in tasks))


def test_an_outage_is_told_once_for_each_host_and_so_is_its_end():
    run = on_hosts()
    cut(run, "1/a", "1/b")
    cut(run, "1/a", "1/b", text="refused")
    assert attention(run) == ["one has live jobs, and cannot be reached: refused"]
    cut(run, "1/a", text="")
    assert run.pool.attention(run.now)[0]["command"] == "weir why flow//1/b"
    cut(run, "1/c")
    run.succeed("1/b")
    assert [(notice.event, notice.about) for notice in given(run)] == [
        *(("unreachable", "1/a"), ("unreachable", "1/c"), ("reachable", None))
    ]
    assert given(run)[0].cause == "one has live jobs, and cannot be reached: no route"
    assert [context["host"] for context in run.contexts("reachable")] == ["one"]
    cut(run, "1/a")
    assert [context["host"] for context in run.contexts("unreachable")] == ["one", "two", "one"]


def test_a_restart_neither_repeats_an_outage_nor_misses_its_end():
    run = on_hosts()
    cut(run, "1/a")
    [poll] = [effect for effect in run.restart() if isinstance(effect, PollJobs)]
    assert list(map(str, poll.jobs)) == ["1/a/01", "1/b/01"]
    cut(run, "1/a")
    run.step(*(Polled(job, "unknown") for job in poll.jobs))
    assert [notice.event for notice in given(run)] == ["unreachable"]
    run.restart()
    run.step(Polled(run.job("1/a"), "running"), Lost(run.job("1/b"), "lost", ""))
    assert [notice.event for notice in given(run)] == ["unreachable", "reachable"]
    assert attention(run) == []


def test_abandoning_the_last_job_ends_the_concern_but_does_not_call_the_host_reachable():
    run = on_hosts()
    cut(run, "1/c")
    run.ask(Kill(("1/c",), abandon=True))
    assert (attention(run), run.contexts("reachable")) == ([], [])


def with_xtrigger(interval="PT10S"):
    xtriggers = f"[[xtriggers]]\nx = echo(succeed=False):{interval}"
    return Bench(graph("@x => a & b", TASK_EVENTS.format("xtrigger-failed"), xtriggers))


def answer(run, error="", satisfied=False):
    run.step(XtriggerReturned(run.of_kind(CallXtrigger)[-1].signature, satisfied, {}, error))
    run.wait(10)


def test_an_xtrigger_that_keeps_raising_is_told_once_for_each_task():
    run = with_xtrigger()
    for error in ("OSError: blip", "", "OSError: blip"):
        answer(run, error)
    assert (given(run), attention(run)) == ([], [])
    answer(run, "OSError: gone")
    cause = "@x = echo(succeed=False) keeps failing: OSError: gone"
    assert [(notice.task, notice.cause) for notice in given(run)] == [
        ("1/a", cause),
        ("1/b", cause),
    ]
    run.restart()
    assert attention(run) == [cause]
    answer(run)
    assert attention(run) == []
    for _ in range(3):
        answer(run, "KeyError: 1")
    assert len(attention(run)) == 1
    assert len(given(run)) == len(run.contexts("xtrigger-failed")) == 2


def test_one_error_is_enough_if_the_next_call_is_far_off_and_nothing_outlasts_the_wait():
    run = with_xtrigger("PT1H")
    answer(run, "OSError: gone")
    assert len(given(run)) == 2
    run.restart()
    run.ask(Trigger(("1/a",)))
    assert attention(run)
    run.ask(Remove(("1/b",)))
    assert attention(run) == []
    assert not [key for key, value in run.store.facts.items() if value and "failure" in key[0]]


def test_a_broken_handler_shows_until_it_works_or_the_run_is_reloaded():
    text = graph("a & b & c & d", TASK_EVENTS.format("succeeded"))
    run = Bench(text)

    def handle(task, *errors):
        run.succeed(task)
        run.step(NoticeHandled(given(run)[-1].id, errors))

    handle("1/a", "page exited with status 127")
    run.restart()
    assert attention(run) == ["the succeeded handler of 1/a failed: page exited with status 127"]
    handle("1/b")
    assert attention(run) == []
    handle("1/c", "again")
    run.reload(text)
    assert attention(run) == []


def test_a_skip_broadcast_is_listed_before_any_number_of_others():
    run = Bench(cycling("a => b", final=50))
    run.ask(SetBroadcast((("environment", "A", "1"),), ("1..20",)))
    run.ask(SetBroadcast((("run mode", "skip"),), ("9",), ("b",)))
    found = run.pool.attention(run.now)
    assert found[0]["message"] == "run mode=skip is broadcast to 9/b"
    assert (len(found), sum(each["count"] for each in found)) == (4, 21)
    assert [each["kind"] for each in why_stopped(run, "9/b")["attention"]] == [
        *("broadcast", "broadcast", "skipped")
    ]
    assert why(run, "30/b")["attention"] == []
    run.ask(ClearBroadcast())
    assert attention(run) == []


def test_what_an_xtrigger_passes_to_a_job_is_no_broadcast_to_point_out():
    run = with_xtrigger()
    run.step(XtriggerReturned("echo(succeed=False)", True, {"key": "value"}))
    assert run.pool.parts.broadcasts and attention(run) == []


def test_skipped_tasks_are_counted_for_a_day_and_never_said_to_have_succeeded():
    run = Bench(graph("a => b => c => d", "[[b]]\nrun mode = skip"))
    run.ask(Set(("1/a",), ("skip",)))
    run.restart()
    assert attention(run) == ["2 tasks skipped and not run; the latest is 1/b"]
    assert root(why(run, "1/a")) == "1/a was skipped with `weir set`, and counts as succeeded"
    assert root(why(run, "1/b")).startswith("1/b was skipped at 1970")
    run.wait(SKIPPED_SECONDS)
    assert attention(run) == []
    run.ask(Trigger(("1/a",)))
    run.succeed("1/a/01")
    run.succeed("1/a/02")
    assert root(why(run, "1/a")).startswith("1/a succeeded as job 02")


def test_a_deadline_needs_attention_from_the_estimate_until_the_task_has_finished():
    run = bench(hourly("c[-PT1H] => c", timed("c", "deadline offset = PT30M")))
    estimate_deadlines(run, {"c": 40 * MINUTE})
    assert attention(run) == [f"1 task expected to miss a deadline: {at(0, 'c')}"]
    # As a reader finds it if the scheduler dies now.
    [missed] = run.pool.attention(run.now + 31 * MINUTE)
    assert (missed["kind"], missed["command"]) == ("overdue", f"weir eta flow//{at(0, 'c')}")
    run.wait(4 * HOUR)
    run.restart()
    names = ", ".join(at(hour, "c") for hour in range(3))
    assert attention(run) == [f"4 tasks overdue: {names} and 1 more"]
    for hour in range(3):
        run.succeed(at(hour, "c"))
    assert attention(run) == [f"1 task overdue: {at(3, 'c')}"]
    run.succeed(at(3, "c"))
    assert attention(run) == []
