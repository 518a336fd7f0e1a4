"""What Cylc 8.7 was seen to do where its manual says little, and where Weir parts from it."""

import pytest

from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import Pause, Set, Stop, Trigger
from workflow.pool.model.messages import Notice, StartOptions

SEQUENTIAL = "[[special tasks]]\nsequential = a"
FAILS_ONCE = "[[a]]\n[[[simulation]]]\ndefault run length = PT0S\nfail cycle points = all"


def test_a_sequential_task_with_no_parents_spawns_ahead_so_that_a_failure_stalls():
    run = Bench(cycling("a?", scheduling=SEQUENTIAL))
    assert run.states == {"1/a": "preparing", "2/a": "waiting", "3/a": "waiting"}
    run.succeed("1/a")
    run.fail("2/a")
    assert (run.pool.condition, run.states) == ("stalled", {"3/a": "waiting"})


@pytest.mark.parametrize("flows", [(), ("new",)])
def test_a_simulated_failure_goes_by_the_try_and_not_the_submit_number(flows):
    run = Bench(graph("a => b", FAILS_ONCE), mode="simulation")
    run.ask(Trigger(("1/a",), flows))
    assert (run.ran, run.states) == (["1/a/01", "1/a/02"], {"1/a": "failed"})


def test_an_orderly_stop_ends_a_pause():
    run = Bench(graph("a"), options=StartOptions(paused=True))
    run.ask(Stop())
    run.restart()
    assert run.live == ["1/a/01"]


def test_an_abort_keeps_a_pause():
    timeout = "[scheduler]\n[[events]]\nworkflow timeout = PT5S\nabort on workflow timeout = True\n"
    run = Bench(timeout + graph("a"))
    run.ask(Pause())
    run.wait(5)
    assert run.pool.ending.kind == "aborted"
    run.restart()
    assert run.pool.condition == "paused"


def test_set_brings_every_active_flow_to_a_task_in_the_pool():
    run = Bench(graph("a & x => b => c"))
    run.succeed("1/a", "1/x")
    run.succeed("1/b")
    run.ask(Trigger(("1/a",), ("new",)))
    run.succeed("1/a")
    assert run.task("1/b").flows == {2}
    run.ask(Set(("1/b",), prerequisites=("1/x",)))
    assert (run.task("1/b").flows, run.live) == ({1, 2}, ["1/b/02", "1/c/01"])


@pytest.mark.parametrize("output", ["failed", "expired"])
def test_a_task_that_is_set_incomplete_ahead_of_time_joins_the_pool(output):
    run = Bench(graph("a => b => c"))
    run.ask(Set(("1/b",), (output,)))
    assert run.states == {"1/a": "preparing", "1/b": output}
    run.succeed("1/a")
    assert (run.pool.condition, run.live) == ("stalled", [])
    run.ask(Trigger(("1/b",)))
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "1/c/01"]


def test_a_task_that_is_set_incomplete_in_no_flow_joins_the_pool():
    run = Bench(graph("a => b"))
    run.ask(Set(("1/b",), ("failed",), flows=("none",)))
    assert (run.task("1/b").state, run.task("1/b").flows) == ("failed", set())


def test_setting_a_parentless_task_outside_the_pool_spawns_its_next_instance():
    run = Bench(cycling("a\nx"), options=StartOptions(start_tasks=("1/a",)))
    run.ask(Set(("1/x",)))
    assert run.live == ["1/a/01", "2/a/01", "2/x/01", "3/a/01", "3/x/01"]


@pytest.mark.parametrize("group", [("1/b",), ("1/c", "1/b")])
def test_a_trigger_brings_back_a_task_that_a_suicide_trigger_removed(group):
    run = Bench(graph("a => !b\nc => b => d\nlast"))
    run.succeed("1/a")
    run.succeed("1/c")
    assert run.live == ["1/last/01"]
    run.ask(Trigger(group))
    run.restart()
    run.finish()
    assert {"1/b/01", "1/d/01"} <= set(run.ran)


def test_a_retry_names_the_next_try_and_does_not_repeat_an_output_event():
    events = "[[[events]]]\nhandlers = echo\nhandler events = x, retry"
    run = Bench(
        graph("a", f"[[a]]\nexecution retry delays = PT0S\n[[[outputs]]]\nx = ex\n{events}")
    )
    run.say("1/a", "ex")
    run.fail("1/a")
    run.say("1/a/02", "ex")
    notices = [(notice.event, notice.fields["try_num"]) for notice in run.of_kind(Notice)]
    assert notices == [("x", 1), ("retry", 2)]


def test_a_future_trigger_raises_the_runahead_limit_at_every_point_of_its_task():
    text = cycling("a\nb", scheduling="runahead limit = P0", final=5)
    run = Bench(text.replace("[runtime]", "R1/3 = a[+P2] => b\n[runtime]"))
    assert [job for job in run.live if "/a/" in job] == ["1/a/01", "2/a/01", "3/a/01"]


# From here on, Cylc leaves out a task that could run, and Weir does not.
@pytest.mark.parametrize(
    ("text", "job"),
    [
        (cycling("b[-P1] => a => b", scheduling=SEQUENTIAL), "1/a/01"),
        (cycling("b\nb[^] & b[-P2] => a"), "2/a/01"),
        (cycling("a\nb?").replace("[runtime]", "R1/2 = b:fail? => a\n[runtime]"), "3/a/01"),
    ],
)
def test_a_task_with_nothing_to_wait_for_runs(text, job):
    run = Bench(text)
    run.finish()
    assert job in run.ran


def test_an_absolute_output_counts_after_a_warm_start():
    run = Bench(cycling("b\nb[^+P2] & a => c"), options=StartOptions(start_point="2"))
    run.finish()
    assert {"2/c/01", "3/c/01"} <= set(run.ran)


def test_a_future_trigger_at_another_point_does_not_drop_a_task_at_the_stop_point():
    text = cycling("a => b").replace("[runtime]", "R1 = a[+P1] => b\n[runtime]")
    run = Bench(text, options=StartOptions(stop_point="2"))
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "2/a/01", "2/b/01"]


def test_an_output_that_was_set_to_wait_counts_once_the_task_runs():
    run = Bench(graph("a => b\nb:x? => c", "[[b]]\n[[[outputs]]]\nx = ex"))
    run.ask(Set(("1/b",), ("x",), wait=True))
    assert run.live == ["1/a/01"]
    run.succeed("1/a")
    assert run.live == ["1/b/01", "1/c/01"]
