"""A change to a long list is followed through a bounded number of items at a time."""

import pytest

from tests.support.pool import Bench, graph, listed
from workflow.base.commands import Set, Trigger
from workflow.pool import invariants, settle
from workflow.pool.graph import gates

COUNT, BUDGET = 100, 10
ONE_AT_A_TIME = "[[queues]]\n[[[one]]]\nlimit = 1\nmembers = x<p>"


@pytest.fixture(autouse=True)
def small_steps(monkeypatch):
    monkeypatch.setattr(settle, "BUDGET", BUDGET)
    monkeypatch.setattr(gates, "WIDE", BUDGET)


def lines(stem, value=""):
    return "".join(f"{stem}{number}\t{value}\n" for number in range(COUNT))


def started():
    run = Bench(listed(graph("a => x<p> => b", scheduling=ONE_AT_A_TIME)))
    run.produce("1/a", p=lines("old").encode())
    return run


def rows_of_steps(run, command, most=1000):
    """How many tasks each step writes, until the work is done or `most` have been taken."""
    counts, stimuli = [], [run.request(command)]
    while len(counts) < most and (stimuli or run.pool.next_deadline == 0.0):
        step, stimuli = run.pool.handle(stimuli, run.now), []
        run.store.commit(step.changes)
        invariants.check(run.pool)
        counts.append(len(step.changes.tasks))
    return counts


@pytest.mark.parametrize(
    "command", [Trigger(("1/a",)), Set(("1/a",), items=(("p", lines("new")),))]
)
def test_no_step_touches_every_item(command):
    run = started()
    assert max(rows_of_steps(run, command)) <= 4 * BUDGET
    assert not [task for task in run.pool.tasks() if "old" in task.name and not task.job]


def test_commands_that_are_put_off_add_no_work_to_a_step():
    run = Bench(listed(graph("a => x<p> => b\nc", scheduling=ONE_AT_A_TIME)))
    rows_of_steps(run, Set(("1/a",), items=(("p", lines("new")),)), most=1)
    requests = [run.request(Set(("1/c",))) for _ in range(3)]
    step = run.pool.handle(requests, run.now)
    run.store.commit(step.changes)
    assert sum(event.name == "spawn" for event in step.changes.events) == BUDGET
    run.step()
    assert not any(run.reply_to(request.id).error for request in requests)


def test_why_says_that_a_gather_waits_for_dropped_items_to_be_taken_out():
    run = started()
    run.succeed(*run.live)
    rows_of_steps(run, Set(("1/a",), items=(("p", lines("new")),)), most=1)
    reason = run.pool.why("1/b", run.now)["reasons"][0]
    assert 'the list of "p", whose dropped items are still being taken out' in reason["message"]


def test_a_restart_goes_on_taking_back_the_items_of_a_producer_that_runs_again():
    run = started()
    rows_of_steps(run, Trigger(("1/a",)), most=1)
    assert len(run.states) > COUNT / 2
    run.restart()
    assert run.states == {"1/a": "preparing", "1/x_old0": "preparing"}


def test_after_a_restart_the_gather_takes_no_output_of_an_item_whose_value_has_changed():
    run = started()
    while run.live != ["1/x_old99/01"]:
        run.succeed(*run.live)
    rows_of_steps(run, Set(("1/a",), items=(("p", lines("old", "other")),)), most=1)
    assert run.pool.is_active(1) and run.pool.parts.graph.lists.dropping
    run.restart()
    while run.live and "1/b/01" not in run.live:
        run.succeed(*run.live)
    assert run.ran == sorted(
        ["1/a/01", "1/b/01", *(f"1/x_old{n}/0{job}" for n in range(COUNT) for job in (1, 2))]
    )
