"""`trigger --downstream`, and what a command would do."""

import pytest

from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import Hold, Kill, Pause, Remove, Resume, Set, Trigger
from workflow.pool.pool import Pool


def completed(text):
    run = Bench(text)
    run.finish()
    run.restart()
    return run


def again(run, *tasks):
    """The tasks that have a job at once, then after those have succeeded, and so on."""
    reply = run.ask(Trigger(tasks, downstream=True))
    assert not reply.error and not reply.unmatched, reply
    waves = []
    while live := sorted(f"{job.id.cycle}/{job.id.task}" for job in run.pool.jobs() if job.live):
        waves.append(live)
        run.succeed(*live)
    return waves


def test_all_that_followed_runs_again_in_order_and_nothing_else():
    run = completed(graph("a => b => c & d\nc & d & other => e"))
    assert again(run, "1/b") == [["1/b"], ["1/c", "1/d"], ["1/e"]]
    assert run.pool.ending.kind == "completed"


def test_it_follows_offsets_into_later_cycles():
    run = completed(cycling("a => b\nb[-P1] => b => c"))
    assert again(run, "2/b") == [["2/b"], ["2/c", "3/b"], ["3/c"]]


def test_the_children_of_an_absolute_trigger_run_again_though_another_parent_spawned_them():
    run = completed(cycling("build[^] & get => use") + "\n[scheduling]\n[[graph]]\nR1 = build")
    assert again(run, "1/build") == [["1/build"], ["1/use", "2/use", "3/use"]]


def test_a_task_that_has_not_run_still_waits_for_its_other_parents():
    run = Bench(graph("a & slow => b"))
    run.succeed("1/a")
    run.ask(Trigger(("1/a",), downstream=True))
    run.succeed("1/a")
    assert run.states["1/b"] == "waiting"


def test_a_follower_that_is_running_is_killed_and_runs_again():
    run = Bench(graph("a => b"))
    run.succeed("1/a")
    run.start("1/b")
    run.ask(Trigger(("1/a",), downstream=True))
    run.fail("1/b/01", 143, "TERM")
    run.succeed("1/a")
    assert run.job("1/b").submit == 2


def test_a_branch_that_was_not_taken_is_no_reason_to_run_what_lies_beyond():
    run = completed(graph("a:fail? | x => z\na? => b"))
    assert again(run, "1/a") == [["1/a"], ["1/b"]]


def test_the_new_run_may_take_a_branch_that_a_suicide_trigger_removed():
    run = completed(graph("a:fail? => mend\na? => !mend"))
    run.ask(Trigger(("1/a",), downstream=True))
    run.fail("1/a")
    assert run.states["1/mend"] == "preparing"


def test_such_a_branch_keeps_what_it_had_from_other_tasks():
    run = completed(graph("a:fail? & other => mend\na? => !mend"))
    run.ask(Trigger(("1/a",), downstream=True))
    run.fail("1/a")
    assert run.live == ["1/mend/01"]


def test_a_task_that_another_has_removed_stays_removed():
    run = Bench(graph("a => b\nother => !b"))
    run.succeed("1/other")
    run.succeed("1/a")
    run.restart()
    assert again(run, "1/a") == [["1/a"]]


def test_a_named_task_runs_though_the_branch_to_it_is_not_taken():
    run = completed(graph("a:fail? | x => z\na?"))
    assert again(run, "1/a", "1/z") == [["1/a", "1/z"]]


def test_a_task_with_another_way_in_is_not_lost_with_its_branch():
    run = Bench(graph("a:fail? => mend\nmend | other => z\na? & z => last"))
    run.fail("1/a")
    run.finish()
    assert again(run, "1/a") == [["1/a", "1/z"], ["1/last"]]
    assert run.pool.ending.kind == "completed"


def test_a_task_with_another_way_in_waits_for_an_output_that_must_come():
    assert again(completed(graph("a | other => z")), "1/a") == [["1/a"], ["1/z"]]


def test_it_goes_through_a_task_that_an_edit_has_put_between():
    run = completed(graph("a => c"))
    run.ask(Pause())
    run.reload(graph("a => new => c"))
    run.ask(Trigger(("1/a",), downstream=True))
    run.ask(Resume())
    run.finish()
    assert run.ran == ["1/a/01", "1/a/02", "1/c/01", "1/c/02", "1/new/01"]


def test_what_followed_the_start_of_a_job_that_is_still_running_is_not_lost():
    run = Bench(graph("a:start => b => c"))
    run.start("1/a")
    run.succeed("1/b")
    run.succeed("1/c")
    assert again(run, "1/a") == [["1/a", "1/b"], ["1/c"]]


def test_a_run_in_no_flow_does_not_hide_the_one_before():
    run = completed(graph("a => b => c"))
    run.ask(Trigger(("1/b",), ("none",)))
    run.finish()
    run.restart()
    assert again(run, "1/a") == [["1/a"], ["1/b"], ["1/c"]]


def test_an_absolute_parent_that_ran_in_two_flows_is_waited_for():
    run = completed(cycling("build[^] => use", final=2) + "\n[scheduling]\n[[graph]]\nR1 = build")
    run.ask(Trigger(("1/build",), ("new",)))
    run.finish()
    run.restart()
    assert again(run, "1/build") == [["1/build"], ["1/use", "2/use"]]


def test_a_follower_keeps_its_hold():
    run = Bench(graph("a => b"))
    run.succeed("1/a")
    run.fail("1/b")
    run.ask(Hold(("1/b",)))
    assert again(run, "1/a") == [["1/a"]]
    assert run.task("1/b").held


@pytest.mark.parametrize("flow", ["new", "none"])
def test_it_is_refused_with_a_flow_that_has_no_history(flow):
    assert "--flow=" in Bench(graph("a")).ask(Trigger(("1/a",), (flow,), downstream=True)).error


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        (Trigger(("1/a",), downstream=True), {"1/a", "1/b"}),
        (Kill(("1/*",)), {"1/b"}),
        (Set(("1/c",)), {"1/c"}),
        (Remove(("1/a",)), {"1/a"}),
    ],
)
def test_a_rehearsal_names_the_tasks_that_would_change(command, changed):
    run = Bench(graph("a => b => c"))
    run.succeed("1/a")
    copy = Pool(run.pool.definition, run.context, run.store, run.store.stored())
    assert set(copy.rehearse(command, run.now).changed) == changed
