"""Deadlines and estimates, for items and for what gathers them."""

from tests.support.deadlines import MINUTE, alerts, at, bench, handled, hourly, standing, timed
from tests.support.forecast import estimate_deadlines, forecast
from tests.support.pool import Bench, cycling, graph, listed
from workflow.base import commands

FAN = "a => x<p> => y<p> => b"
ONE_HOUR = "final cycle point = 20300101T00Z"
ONE_AT_A_TIME = "[[queues]]\n[[[one]]]\nlimit = 1\nmembers = x<p>"
DEADLINE = "deadline offset = PT30M"


def with_deadline(name, lines=FAN):
    return bench(listed(hourly(lines, timed(name, DEADLINE), ONE_HOUR)))


def test_each_item_that_has_not_finished_is_overdue_whether_or_not_it_has_spawned():
    run = with_deadline("y<p>")
    run.produce(at(0, "a"), p="done running unborn")
    run.succeed(at(0, "x_done"), at(0, "x_running"))
    run.succeed(at(0, "y_done"))
    run.wait(31 * MINUTE)
    assert alerts(run, "overdue") == [(at(0, "y_running"), 30), (at(0, "y_unborn"), 30)]
    assert handled(run) == [("overdue", at(0, "y_running")), ("overdue", at(0, "y_unborn"))]
    run.succeed(at(0, "y_running"))
    assert standing(run, "overdue") == [at(0, "y_unborn")]


def test_a_template_is_overdue_until_its_list_is_known():
    run = with_deadline("x<p>")
    run.wait(31 * MINUTE)
    assert handled(run) == [("overdue", at(0, "x<p>"))]
    run.produce(at(0, "a"), p="alma")
    run.wait(MINUTE)
    assert standing(run, "overdue") == [at(0, "x_alma")]


def test_an_empty_list_and_a_dropped_key_miss_no_deadline():
    run = with_deadline("x<p>", "a & slow => x<p>")
    run.produce(at(0, "a"), p="alma")
    run.ask(commands.Set((at(0, "a"),), items=(("", ""),)))
    run.wait(31 * MINUTE)
    assert alerts(run, "overdue") == []


def test_a_gather_is_overdue_with_or_without_a_list():
    for keys in (None, "alma"):
        run = with_deadline("b")
        if keys:
            run.produce(at(0, "a"), p=keys)
        run.wait(31 * MINUTE)
        assert alerts(run, "overdue") == [(at(0, "b"), 30)]


def test_a_deadline_can_be_broadcast_to_one_item():
    run = bench(listed(hourly(FAN, scheduling=ONE_HOUR)))
    setting = ("events", "deadline offset", "PT10M")
    run.ask(commands.SetBroadcast((setting,), namespaces=("x_bert",)))
    run.produce(at(0, "a"), p="alma bert")
    run.wait(11 * MINUTE)
    assert alerts(run, "overdue") == [(at(0, "x_bert"), 10)]


def test_items_are_at_risk_before_their_list_is_known():
    run = with_deadline("y<p>")
    estimate_deadlines(run, {"a": MINUTE, "x_old": 20 * MINUTE, "y_old": 20 * MINUTE})
    assert alerts(run, "at-risk") == [(at(0, "y<p>"), 0)]


def test_a_new_key_takes_as_long_as_its_templates_other_items():
    run = Bench(listed(graph("a => x<p> => b", scheduling=ONE_AT_A_TIME)))
    run.produce("1/a", p="k1 k2 k3")
    estimate = forecast(run, {"a": 1, "x_old": 100, "b": 5})
    assert estimate.extent.tasks_left == 4
    finish = estimate.of_tasks("1/b")
    assert finish.expected == run.now + 305
    assert [link.task for link in finish.chain] == ["1/x_k1", "1/x_k2", "1/x_k3", "1/b"]
    assert finish.chain[-1].waits_for == "prerequisite"


def test_a_list_that_is_not_known_is_taken_to_be_of_the_usual_length():
    run = Bench(listed(cycling("b[-P1] => a => x<p> => b", "", ONE_AT_A_TIME, final=4)))
    for cycle, keys in enumerate(("k1", "k1 k2", "k1 k2 k3 k4 k5"), 1):
        run.produce(f"{cycle}/a", p=keys)
        while run.live != [f"{cycle + 1}/a/01"]:
            run.succeed(*run.live)
    usual = {"a": 1, "x_k1": 100, "b": 5}
    finish = forecast(run, usual).of_run()
    assert finish.expected == run.now + 206
    assert [link.task for link in finish.chain] == ["4/a", "4/x<p>", "4/x<p>", "4/b"]
    for pattern in ("4/x<p>", "4/x_any"):
        finish = forecast(run, usual).of_tasks(pattern)
        assert (finish.task, finish.expected) == ("4/x<p>", run.now + 201)


def test_items_with_no_history_give_no_estimate():
    finish = forecast(Bench(listed(graph("a => x<p> => b"))), {"a": 1, "b": 1}).of_tasks("1/b")
    assert finish.expected is None
    assert finish.reason.startswith("x<p> has no history")
