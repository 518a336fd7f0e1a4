"""The pool, run forward in virtual time, agrees with what the pool then does."""

import random

import pytest

from platforms.model import Grant, Granted, NodeShare, Resources
from tests.support.deadlines import HOUR, MINUTE, START, at, bench, hourly
from tests.support.forecast import forecast, play
from tests.support.pool import Bench, cycling, graph
from workflow.base import commands
from workflow.base.errors import WeirError
from workflow.base.forecasts import AllocationWait, Usual
from workflow.base.states import RunMode
from workflow.pool.model.messages import StartOptions

ABC = {"a": 10, "b": 20, "c": 30}


def chain(finish):
    return [(link.task, link.waits_for) for link in finish.chain]


def queue(limit):
    return f"[[queues]]\n[[[default]]]\nlimit = {limit}\n"


def test_the_slowest_branch_decides_and_is_named():
    run = Bench(graph("a => b & c => d"))
    finish = forecast(run, ABC | {"d": 1}).of_tasks("1/d")
    assert (finish.expected - run.now, finish.blocked_by, finish.usual) == (41, None, 1)
    assert chain(finish) == [("1/a", "nothing"), ("1/c", "prerequisite"), ("1/d", "prerequisite")]


def test_the_quicker_of_two_alternatives_decides():
    run = Bench(graph("b | c => a"))
    assert forecast(run, ABC).of_tasks("1/a").expected - run.now == 30


def test_a_queue_counts():
    run = Bench(graph("a & b & c", scheduling=queue(1)))
    finish = forecast(run, ABC).of_run()
    assert finish.expected - run.now == 60
    assert [wait for _, wait in chain(finish)] == ["nothing", "queue", "queue"]


def test_the_runahead_limit_counts_and_so_do_cycles_that_have_not_begun():
    run = Bench(cycling("a => b", scheduling="runahead limit = P0"))
    ahead = forecast(run, ABC)
    assert ahead.extent == (0, 3, 6)
    finish = ahead.of_run()
    assert finish.expected - run.now == 90 and ("3/a", "runahead") in chain(finish)
    run.succeed("1/a")
    run.succeed("1/b")
    run.succeed("2/a")
    assert forecast(run, ABC).extent == (1, 3, 3)


def test_a_clock_trigger_counts():
    run = bench(hourly("@wall_clock => a => b"))
    finish = forecast(run, ABC).of_tasks(at(7, "b"))
    assert finish.expected == START + 7 * HOUR + 30
    assert chain(finish) == [(at(7, "a"), "clock"), (at(7, "b"), "prerequisite")]


def test_cores_count():
    runtime = "[[a, b, c]]\n[[[resources]]]\ncores = 2"
    run = Bench(graph("a & b & c", runtime), capacity=Resources(cores=4))
    finish = forecast(run, dict.fromkeys("abc", 10)).of_run()
    assert (finish.expected - run.now, finish.chain[-1].waits_for) == (20, "resources")


def test_the_cores_of_allocations_count_with_those_that_are_held_now():
    site = "[platforms]\n[[packed]]\njob runner = slurm\n[[[allocations]]]\ncores = 1\nlimit = 2"
    run = Bench(graph("a & b & c", "[[a, b, c]]\nplatform = packed"), site)
    run.step(Granted(Grant("1", "packed", (NodeShare("n7", "n7#1", (40,)),))))
    finish = forecast(run, dict.fromkeys("abc", 10)).of_run()
    assert (finish.expected - run.now, finish.chain[-1].waits_for) == (20, "resources")


@pytest.mark.parametrize(("waited", "left"), [(None, 130), (40, 90), (500, 30)])
def test_the_usual_wait_for_an_allocation_counts_once(waited, left):
    site = "[platforms]\n[[packed]]\njob runner = slurm\n[[[allocations]]]\ncores = 1"
    run = Bench(graph("a => b", "[[a, b]]\nplatform = packed"), site)
    waits = {"packed": AllocationWait(100, waited and run.now - waited)}
    assert forecast(run, ABC, allocation_waits=waits).of_run().expected - run.now == left


def test_a_request_that_can_never_fit_blocks():
    run = Bench(graph("a => b", "[[b]]\n[[[resources]]]\ncores = 8"), capacity=Resources(cores=4))
    finish = forecast(run, ABC).of_run()
    assert (finish.expected, finish.blocked_by) == (None, "1/b") and "never fit" in finish.reason


def test_a_batch_queues_wait_and_a_retry_delay_count():
    run = Bench(graph("a", "[[a]]\nexecution retry delays = PT100S"))
    run.fail("1/a")
    finish = forecast(run, {"a": Usual(7, 10, [10])}).of_run()
    assert (finish.expected - run.now, chain(finish)) == (117, [("1/a", "retry")])


@pytest.mark.parametrize(("elapsed", "left"), [(5, 15), (25, 5), (50, 0)])
def test_a_running_job_is_compared_with_those_that_ran_as_long(elapsed, left):
    run = Bench(graph("a"))
    run.start("1/a")
    run.now += elapsed
    assert forecast(run, {"a": Usual(0, 20, [10, 20, 30])}).of_run().expected - run.now == left


def test_outputs_come_when_they_usually_do_and_choose_the_branch():
    runtime = "[[a]]\n[[[outputs]]]\nearly = early\nrare = rare"
    run = Bench(graph("a:early? => b\na:rare? => c\na:start => d", runtime))
    usual = ABC | {"a": Usual(0, 100, [100], {"early": 5}), "d": 1}
    assert forecast(run, usual).of_tasks("1/b").expected - run.now == 25
    assert forecast(run, usual).of_tasks("1/d").expected - run.now == 1
    assert forecast(run, usual).of_tasks("1/c").expected is None
    assert forecast(run, usual).of_tasks("1").task == "1/a"


@pytest.mark.parametrize(
    ("act", "blocker"),
    [
        (lambda run: run.fail("1/a"), "1/a"),
        (lambda run: run.ask(commands.Hold(("1/b",))), "1/b"),
        (lambda run: run.ask(commands.Pause()), "flow"),
    ],
    ids=["failed", "held", "paused"],
)
def test_what_blocks_is_named_with_the_earliest_time_if_it_cleared_now(act, blocker):
    run = Bench(graph("a => b => c"))
    act(run)
    for finish in (forecast(run, ABC).of_tasks("1/c"), forecast(run, ABC).of_run()):
        assert (finish.expected, finish.blocked_by, finish.earliest) == (
            None,
            blocker,
            run.now + 60,
        )


def test_a_failure_on_another_branch_blocks_only_what_runahead_holds_back():
    run = Bench(cycling("a\nb", scheduling="runahead limit = P1"))
    run.fail("1/a")
    assert forecast(run, ABC).of_tasks("2/b").expected == run.now + 20
    assert forecast(run, ABC).of_tasks("3/b").blocked_by == "1/a"


def test_with_no_history_nothing_is_expected_and_nothing_is_blamed():
    finish = forecast(Bench(graph("a => b => c")), {"a": 10, "c": 30}).of_tasks("1/c")
    assert (finish.expected, finish.blocked_by) == (None, None)
    assert finish.reason.startswith("b has no history")


def test_a_later_cycle_does_not_blame_its_clock_or_its_queue_for_a_lack_of_history():
    run = bench(hourly("@wall_clock => a => b", scheduling="runahead limit = P0\n" + queue(1)))
    for hour in (1, 2):
        finish = forecast(run, {"a": 10}).of_tasks(at(hour, "b"))
        assert (finish.blocked_by, finish.reason[:16]) == (None, "b has no history")


def test_a_member_with_no_history_is_taken_to_be_like_its_siblings():
    run = Bench("[task parameters]\nm = 1..3\n" + graph("x<m> => b", "[[x<m>]]"))
    assert forecast(run, {"x_m1": 10, "b": 5}).of_run().expected - run.now == 15


def test_skip_mode_takes_no_time_and_simulation_its_set_time():
    run = Bench(graph("a => b => c", "[[b]]\nrun mode = skip"))
    assert forecast(run, {"a": 10, "c": 30}).of_run().expected - run.now == 40
    run = Bench(graph("a => b"), mode=RunMode.SIMULATION)
    assert forecast(run, {}).of_run().expected - run.now == 20


DATA = hourly("@data => a", scheduling="[[xtriggers]]\ndata = echo(%(point)s, succeed=True)")


def test_an_xtrigger_comes_at_its_usual_time_and_blocks_once_that_has_passed():
    run, arrivals = bench(DATA), {("a", "data"): 20 * MINUTE}
    finish = forecast(run, ABC, arrivals).of_tasks(at(1, "a"))
    assert (finish.expected, finish.chain[0].waits_for) == (START + 80 * MINUTE + 10, "xtrigger")
    run.wait(30 * MINUTE)
    finish = forecast(run, ABC, arrivals).of_tasks(at(0, "a"))
    assert (finish.expected, finish.blocked_by, finish.earliest) == (None, at(0, "a"), run.now + 10)


def test_a_task_that_will_expire_or_lies_past_the_stop_point_is_not_expected():
    expires = "[[special tasks]]\nclock-expire = b(PT5S)"
    run = bench(hourly("a => b?\nb:expired?", scheduling=expires, every="R1"))
    assert "expected to expire" in forecast(run, ABC).of_tasks(at(0, "b")).reason
    run = Bench(cycling("a"), options=StartOptions(stop_point="2"))
    assert forecast(run, ABC).of_run().expected == run.now + 10
    assert "stop" in forecast(run, ABC).of_tasks("3/a").reason


def test_a_finished_task_gives_the_time_at_which_it_did():
    run = Bench(graph("a => b"))
    run.succeed("1/a")
    run.now += 500
    finish = forecast(run, ABC).of_tasks("1/a")
    assert (finish.finished, finish.expected) == (True, run.now - 500)


def test_a_run_with_no_end_gives_its_oldest_cycle():
    finish = forecast(bench(hourly("a => b")), ABC).of_run()
    assert (finish.task, finish.expected) == (at(0, "b"), START + 30)


def test_a_task_too_far_ahead_and_one_that_is_not_there_are_refused():
    run = bench(hourly("a => b"))
    with pytest.raises(WeirError, match="more than 50 tasks come before that"):
        forecast(run, ABC, most_tasks=50).of_tasks(at(100, "b"))
    with pytest.raises(WeirError, match="matches no task"):
        forecast(run, ABC).of_tasks(at(0, "nothing"))


@pytest.mark.parametrize("failed", [False, True])
def test_a_task_far_past_the_limit_is_refused_before_any_is_run(failed):
    run = Bench(cycling("a[-P1] => a => b", final=10**12))
    if failed:
        run.fail("1/a")
    ahead = forecast(run, ABC, most_tasks=1000)
    with pytest.raises(WeirError, match="more than 1,000 tasks come before that"):
        ahead.of_tasks(f"{10**11}/b")
    assert not ahead._usual.finished


def test_a_run_whose_next_deadline_is_past_the_limit_gives_its_oldest_cycle():
    run = bench(hourly("a => b", "[[b]]\n[[[events]]]\ndeadline offset = PT1H"))
    run.now += 100 * HOUR
    ahead = forecast(run, ABC, most_tasks=50)
    assert ahead.of_run().task == at(0, "b")
    assert {each.expected for each in ahead.prospects()} == {None}


@pytest.mark.parametrize("seed", range(25))
def test_with_steady_times_it_is_exact_on_random_graphs(seed):
    chance = random.Random(seed)
    names = "abcdef"
    seconds = {name: chance.uniform(60, 2400) for name in names}
    lines = ["@wall_clock => a" if chance.random() < 0.5 else "a"]
    for number, name in enumerate(names[1:], 1):
        parents = chance.sample(names[:number], min(number, chance.randint(1, 2)))
        parents += [f"{chance.choice(names)}[-PT1H]"] * (chance.random() < 0.4)
        lines.append(f"{' & '.join(parents)} => {name}")
    limits = f"final cycle point = +PT4H\nrunahead limit = P{chance.randint(0, 3)}\n"
    run = bench(hourly("\n".join(lines), scheduling=limits + queue(chance.choice((0, 1, 2, 3)))))
    expected = forecast(run, seconds).of_run().expected
    assert expected == pytest.approx(max(play(run, seconds.get).values()), abs=0.01)
