"""Ranges of cycles, `A..B`, in the IDs that commands take."""

import pytest

from tests.support.pool import Bench, cycling, listed
from tests.support.why import why
from workflow.base.commands import (
    ClearBroadcast,
    Hold,
    Release,
    Remove,
    Set,
    SetBroadcast,
    Stop,
    Trigger,
)
from workflow.pool.graph import matching

FORECAST = """
    [scheduler]
        UTC mode = True
    [scheduling]
        initial cycle point = 20300101T00Z
        final cycle point = 20300111T00Z
        runahead limit = P1
        [[xtriggers]]
            clock = wall_clock()
        [[graph]]
            PT6H = @clock => obs => model? => post
            PT6H = model[-PT6H]? => model?
            T00 = post => daily
"""
LONG_AFTER = 2e9


def cycles_run(run):
    return sorted({job.partition("/")[0] for job in run.ran})


def test_a_backlog_is_skipped_in_one_command_and_the_run_goes_on_after_it():
    run = Bench(FORECAST, now=0.0)
    reply = run.ask(Set(("^..2030-01-10T12:00Z",), ("skip",)))
    assert (len(reply.changed), reply.error, reply.unmatched) == (39 * 3 + 10, "", ())
    run.restart()
    run.wait(LONG_AFTER)
    run.finish()
    assert cycles_run(run) == ["20300110T1800Z", "20300111T0000Z"]
    assert (len(run.ran), run.pool.ending.kind) == (7, "completed")


@pytest.mark.parametrize("lines", ["a => b", "a[-P1] => a => b", "a\nb"])
@pytest.mark.parametrize(("first", "last"), [(2, 9), (7, 9), (8, 12), (6, 6)])
def test_just_the_cycles_of_the_range_are_skipped_wherever_it_lies(lines, first, last):
    run = Bench(cycling(lines, scheduling="runahead limit = P0", final=12))
    run.ask(Set((f"{first}..{last}",), ("skip",)))
    run.finish()
    wanted = [n for n in range(1, 13) if not first <= n <= last]
    assert run.ran == sorted(f"{n}/{name}/01" for n in wanted for name in "ab")
    assert run.pool.ending.kind == "completed"


@pytest.mark.parametrize("lines", ["a => x<p> => b", "z => x<p> => b\nb[-P1] => z => a"])
@pytest.mark.parametrize("first", [1, 3])
def test_a_backlog_with_items_is_skipped_too(lines, first):
    producer = "z" if "z" in lines else "a"
    run = Bench(listed(cycling(lines, scheduling="runahead limit = P0", final=5), producer))
    run.produce(f"1/{producer}", p=b"alma\n")
    assert run.ask(Hold(("4..5/x_bert",))).changed == ("4/x_bert", "5/x_bert")
    run.ask(Release(("4..5/x_bert",)))
    reply = run.ask(Set((f"{first}..4",), ("skip",)))
    assert (reply.error, reply.unmatched) == ("", ())
    while run.live:
        job = run.live[0]
        run.produce(job, p=b"bert\n") if f"/{producer}/" in job else run.succeed(job)
    assert {"3", "4"}.isdisjoint(cycles_run(run)) and "5/x_bert/01" in run.ran
    assert run.pool.ending.kind == "completed"


def test_a_range_has_only_the_points_of_the_named_task():
    run = Bench(FORECAST, now=0.0)
    held = run.ask(Hold(("20300101T01Z..20300103T05Z/daily",))).changed
    assert held == ("20300102T0000Z/daily", "20300103T0000Z/daily")
    assert run.ask(Release(("^..$",))).changed == held


def test_selectors_globs_and_other_commands_take_a_range():
    run = Bench(cycling("a => b", final=9))
    for task in ("1/a", "2/a", "3/a"):
        run.fail(task)
    assert run.ask(Trigger(("2..900000/*:failed",))).changed == ("2/a", "3/a")
    assert run.ask(Remove(("1..2/a",))).changed == ("1/a", "2/a")
    assert why(run, "7..9/b")["summary"] == "7..9/b matches 3 tasks: 3 waiting"
    assert run.ask(Stop(point="3..4")).notes == ("the run will stop after 4",)


def test_a_broadcast_takes_a_range():
    run = Bench(cycling("a", scheduling="runahead limit = P0", final=6))
    run.ask(SetBroadcast((("run mode", "skip"),), ("2..5",)))
    run.ask(ClearBroadcast(points=("4..5",)))
    run.finish()
    assert [job.cycle for job in run.specs] == ["1", "4", "5", "6"]


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("3..1", "ends before it begins; write 1..3"),
        ("1..", "is not a range of cycles"),
        ("1..2..3", "is not a range of cycles"),
        ("1..*", "is not a range of cycles"),
        ("1..x", '"x"'),
        ("7..9/a", "the graph has no such task in 7..9"),
        ("1..2/aa", 'did you mean "a"'),
    ],
)
def test_a_bad_range_changes_nothing_and_says_why(pattern, hint):
    reply = Bench(cycling("a")).ask(Set((pattern,)))
    assert reply.changed == () and hint in reply.unmatched[0][1]


def test_a_range_past_a_limit_is_refused_whole_and_by_name(monkeypatch):
    run = Bench(cycling("a & b", final=10**9))
    reply = run.ask(Set(("1/a", "1..$")))
    assert reply.changed == () and "may have 10,000 cycles" in reply.error
    assert "end it at 10000" in reply.error
    monkeypatch.setattr(matching, "MOST_TASKS_IN_RANGE", 5)
    assert "may have 5 tasks" in run.ask(Set(("1..9",))).error
    assert "one cycle point is needed" in run.ask(Hold(after="1..2")).error
