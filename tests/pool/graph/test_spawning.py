"""Which tasks run, and in what order."""

import pytest
from transitions import MachineError

from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import Set, SetBroadcast
from workflow.pool.graph.lifecycle import TaskMove
from workflow.pool.model.messages import StartOptions, TriggeredOff


def test_a_task_spawns_when_a_parent_completes_the_output():
    run = Bench(graph("a & b => c"))
    assert run.states == {"1/a": "preparing", "1/b": "preparing"}
    run.succeed("1/a")
    assert run.states == {"1/b": "preparing", "1/c": "waiting"}
    run.succeed("1/b")
    assert run.states == {"1/c": "preparing"}
    run.succeed("1/c")
    assert run.pool.ending.kind == "completed"


def test_either_side_of_an_or_runs_the_task_once():
    run = Bench(graph("a | b => c"))
    run.succeed("1/a")
    run.succeed("1/c")
    run.succeed("1/b")
    assert run.ran == ["1/a/01", "1/b/01", "1/c/01"]


def test_brackets_nest():
    run = Bench(graph("(a & b) | (a & c) => d"))
    run.succeed("1/b", "1/c")
    assert run.states["1/d"] == "waiting"
    run.succeed("1/a")
    assert run.states["1/d"] == "preparing"


def test_a_branch_that_is_not_taken_does_not_stall():
    run = Bench(graph("a? => good\na:fail? => bad\ngood | bad => end"))
    run.fail("1/a")
    run.finish()
    assert run.ran == ["1/a/01", "1/bad/01", "1/end/01"]
    assert run.pool.ending.kind == "completed"


def test_a_custom_output_triggers_while_the_job_runs():
    run = Bench(graph("a:x => b", "[[a]]\n[[[outputs]]]\nx = file ready"))
    run.say("1/a", "something else")
    assert "1/b" not in run.states
    run.say("1/a", "file ready")
    assert run.states == {"1/a": "running", "1/b": "preparing"}


def test_a_success_without_a_required_output_stalls():
    run = Bench(graph("a:x => b", "[[a]]\n[[[outputs]]]\nx = file ready"))
    run.succeed("1/a")
    assert run.pool.condition == "stalled"
    assert "1/a (succeeded)" in run.contexts("stall")[0]["reason"]


def test_a_stall_aborts_at_its_timeout_unless_it_is_cleared():
    run = Bench(graph("a => b => c"))
    run.fail("1/a")
    run.wait(3599)
    run.ask(Set(("1/a",)))
    run.wait(10)
    assert run.pool.condition == "running"
    run.fail("1/b")
    run.wait(3600)
    assert run.pool.ending.kind == "aborted"


def test_suicide_needs_all_of_its_triggers():
    run = Bench(graph("a => !c\nb => !c\nslow => c"))
    run.succeed("1/a")
    assert "1/c" in run.states
    run.succeed("1/b")
    run.succeed("1/slow")
    assert "1/c/01" not in run.ran
    assert run.pool.ending.kind == "completed"


def test_the_runahead_limit_counts_cycles_from_the_oldest_active_one():
    run = Bench(cycling("a", scheduling="runahead limit = P1", final=9))
    assert run.live == ["1/a/01", "2/a/01"]
    run.succeed("2/a")
    assert run.live == ["1/a/01"]
    run.succeed("1/a")
    assert run.live == ["3/a/01", "4/a/01"]


def test_a_runahead_span_covers_every_sequence():
    run = Bench("""
        [scheduling]
            initial cycle point = 2020
            runahead limit = PT12H
            [[graph]]
                PT6H = a
                P1D = b
    """)
    assert [job[9:] for job in run.live] == ["0000Z/a/01", "0000Z/b/01", "0600Z/a/01", "1200Z/a/01"]


def test_a_future_trigger_extends_the_runahead_limit():
    run = Bench(cycling("a[+P1] & a => b", scheduling="runahead limit = P0"))
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "2/a/01", "2/b/01", "3/a/01"]
    assert run.pool.ending.kind == "completed"


def test_a_sequential_task_waits_for_its_previous_instance():
    run = Bench(cycling("a", scheduling="[[special tasks]]\nsequential = a"))
    assert run.live == ["1/a/01"]
    run.succeed("1/a")
    assert run.live == ["2/a/01"]


def test_an_absolute_trigger_serves_every_cycle_long_after_its_own():
    text = cycling("setup[^] => a", final=40).replace("[[graph]]", "[[graph]]\nR1 = setup")
    run = Bench(text)
    assert run.live == ["1/setup/01"]
    run.finish()
    assert len(run.ran) == 41


def test_a_start_point_takes_what_came_before_as_done():
    run = Bench(cycling("a[-P1] => a"), options=StartOptions(start_point="2"), reference_log=True)
    run.finish()
    assert [effect.line for effect in run.of_kind(TriggeredOff)] == [
        "2/a -triggered off ['1/a'] in flow 1",
        "3/a -triggered off ['2/a'] in flow 1",
    ]


def test_start_tasks_run_without_their_parents():
    run = Bench(graph("a => b => c"), options=StartOptions(start_tasks=("1/b",)))
    run.finish()
    assert run.ran == ["1/b/01", "1/c/01"]


def test_a_task_that_has_parents_only_in_some_cycles_runs_in_all():
    text = cycling("a", final=6).replace("[[graph]]", "[[graph]]\nP3 = b => a")
    run = Bench(text)
    run.finish()
    assert [job for job in run.ran if "/a/" in job] == [f"{n}/a/01" for n in range(1, 7)]


def test_a_queue_releases_by_priority_and_then_in_order_of_arrival():
    limit = "[[queues]]\n[[[default]]]\nlimit = 1"
    run = Bench(graph("go => a & b & c", "[[c]]\npriority = 20", limit))
    order = []
    while run.live:
        (job,) = run.live
        order.append(job)
        run.succeed(job)
    assert order == ["1/go/01", "1/c/01", "1/a/01", "1/b/01"]


@pytest.mark.parametrize(
    ("point", "namespace", "order"),
    [
        ("*", "c", "cabd"),
        ("1", "PAIR", "bdac"),
        ("2", "PAIR", "abcd"),
        ("*", "root", "abcd"),
    ],
)
def test_a_broadcast_of_priority_moves_the_queued_tasks_that_it_reaches(point, namespace, order):
    limit = "[[queues]]\n[[[default]]]\nlimit = 1"
    run = Bench(graph("_ & a & b & c & d", "[[PAIR]]\n[[d, b]]\ninherit = PAIR", limit))
    run.ask(SetBroadcast((("priority", "20"),), (point,), (namespace,)))
    assert "".join(task.name for task in run.pool.parts.queues.waiting()) == order


def test_the_table_refuses_a_move_that_it_lacks():
    run = Bench(graph("a"))
    with pytest.raises(MachineError):
        run.pool.parts.task_lifecycle.move(TaskMove.SUCCEED, run.task("1/a"))


def test_the_reference_log_names_a_parent_for_each_output_that_counted():
    run = Bench(graph("a:start & a => b\na => b"), reference_log=True)
    run.finish()
    assert run.of_kind(TriggeredOff)[-1].line == "1/b -triggered off ['1/a', '1/a'] in flow 1"
