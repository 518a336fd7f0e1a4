"""Reloading, and restarting with edits, which must come to the same."""

import pytest

from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import Hold, Kill, Stop, Trigger
from workflow.pool.model.messages import KillJobs, StartOptions


@pytest.fixture(params=["reload", "restart"])
def edit(request):
    return lambda run, text: run.reload(text) if request.param == "reload" else run.restart(text)


def test_a_preparing_task_keeps_its_identity_and_its_job():
    run = Bench(graph("a", "[[a]]\nscript = old"))
    task = run.task("1/a")
    for _ in range(3):
        run.reload(graph("a", "[[a]]\nscript = new"))
    assert run.task("1/a") is task
    assert task.taskdef.settings.script == "new"
    assert (task.state, task.submit, run.ran) == ("preparing", 1, ["1/a/01"])
    run.accept("1/a")
    assert task.state == "submitted"
    run.ask(Kill(("1/a",)))
    assert run.of_kind(KillJobs)[0].jobs == (run.job("1/a/01"),)


def test_reloading_an_unchanged_definition_changes_no_task():
    settings = "runahead limit = P1\n[[queues]]\n[[[default]]]\nlimit = 2"
    text = cycling("a & b & c => d", "[[a]]\nexecution retry delays = PT1M", settings, final=9)
    run = Bench(text)
    run.fail("1/a")
    run.ask(Hold(("2/c",)))
    run.ask(Stop(point="5"))
    before = (run.store.stored().tasks, run.pool.next_deadline, run.ran)
    for _ in range(5):
        assert not run.reload(text).changed
    assert (run.store.stored().tasks, run.pool.next_deadline, run.ran) == before
    assert (run.pool.parts.status.last_point, run.pool.version) == (5, 6)


def test_inactive_orphans_are_dropped_and_the_run_ends(edit):
    run = Bench(graph("base & broken => report"))
    run.succeed("1/base")
    run.fail("1/broken")
    edit(run, graph("base"))
    run.wait(300)
    assert run.pool.ending.kind == "completed"
    assert run.contexts("remove") == [{"why": "orphaned"}] * 2


def test_a_live_orphan_stays_tracked_through_a_restart(edit):
    run = Bench(graph("a & b", "[[b]]\nexecution retry delays = PT1S"))
    edit(run, graph("a"))
    run.restart()
    run.succeed("1/a")
    assert run.live == ["1/b/01"]
    run.fail("1/b")
    assert run.pool.ending.kind == "completed"


def test_a_new_prerequisite_is_judged_against_the_history(edit):
    run = Bench(graph("done & slow\nfirst & slow => b"))
    run.succeed("1/done", "1/first")
    edit(run, graph("slow\nfirst & done => b"))
    assert run.live == ["1/b/01", "1/slow/01"]


def test_an_added_task_runs_if_its_parent_has_finished(edit):
    run = Bench(graph("a => b"))
    run.succeed("1/a")
    edit(run, graph("a => b & new"))
    assert run.live == ["1/b/01", "1/new/01"]


def test_an_added_parentless_task_starts_in_the_first_cycle_that_has_not_begun(edit):
    run = Bench(cycling("a", scheduling="runahead limit = P0"))
    edit(run, cycling("a & new", scheduling="runahead limit = P0"))
    run.finish()
    assert [job for job in run.ran if "new" in job] == ["2/new/01", "3/new/01"]


def test_a_task_that_loses_its_only_parent_runs(edit):
    run = Bench(graph("a => b"))
    edit(run, graph("a & b"))
    assert run.live == ["1/a/01", "1/b/01"]


@pytest.mark.parametrize("lines", ["a\nb => c", "a:started => b => c"])
def test_a_flow_that_an_edit_leads_to_a_task_in_no_flow_goes_on_from_it(edit, lines):
    run = Bench(graph("a:x? => b => c", "[[a]]\n[[[outputs]]]\nx = x"))
    run.start("1/a")
    run.ask(Trigger(("1/b",), ("none",)))
    edit(run, graph(lines))
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "1/c/01"]


@pytest.mark.parametrize("lines", ["a\nb", "a => b"])
def test_a_task_that_a_future_trigger_had_yet_to_spawn_runs_once_that_is_edited_away(edit, lines):
    run = Bench(cycling("a\na[+P1] => b"))
    run.succeed("1/a")
    assert "1/b" not in run.states
    edit(run, cycling(lines))
    run.finish()
    assert sorted(job for job in run.ran if "/b/" in job) == ["1/b/01", "2/b/01", "3/b/01"]


def test_a_later_final_point_lets_a_finished_run_go_on():
    text = "a[-P2] => a\nb"
    run = Bench(cycling(text, final=3))
    run.finish()
    run.restart(cycling(text, final=6))
    run.finish()
    assert run.ran == [f"{point}/{name}/01" for point in range(1, 7) for name in "ab"]


def test_an_earlier_final_point_drops_what_lies_beyond(edit):
    run = Bench(cycling("a", final=5), options=StartOptions(paused=True))
    edit(run, cycling("a", final=2))
    assert list(run.states) == ["1/a", "2/a"]


def test_queues_and_runahead_take_effect_at_once(edit):
    def text(limit):
        settings = f"runahead limit = P{limit}\n[[queues]]\n[[[default]]]\nlimit = {limit}"
        return cycling("a", scheduling=settings, final=9)

    run = Bench(text(1))
    edit(run, text(3))
    assert run.live == ["1/a/01", "2/a/01", "3/a/01"]


def test_making_an_output_optional_completes_a_failed_task(edit):
    run = Bench(graph("a => b\nslow"))
    run.fail("1/a")
    edit(run, graph("a? => b\na:fail? => mend\nslow"))
    assert run.states == {"1/slow": "preparing", "1/mend": "preparing"}


def test_a_stale_version_or_another_timeline_is_refused():
    run = Bench(cycling("a"))
    assert "at version 1, not 4" in run.reload(cycling("b"), check_version=4).error
    assert "initial cycle point" in run.reload(cycling("b", "", "initial cycle point = 2")).error
    assert (run.pool.version, list(run.pool.definition.tasks)) == (1, ["a"])
