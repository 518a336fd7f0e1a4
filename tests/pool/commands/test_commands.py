"""Commands, and the truth of their replies."""

import pytest

from platforms.model import Lost
from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import (
    ClearBroadcast,
    Hold,
    Kill,
    Pause,
    Release,
    Remove,
    Resume,
    Set,
    SetBroadcast,
    Stop,
    Trigger,
)
from workflow.pool.model.messages import KillJobs, StartOptions

ONE_AT_A_TIME = "[[queues]]\n[[[default]]]\nlimit = 1"


def test_of_two_racing_triggers_one_gets_the_job():
    run = Bench(graph("a => b"))
    run.step(run.request(Trigger(("1/b",))), run.request(Trigger(("1/b",))))
    assert run.reply_to("r1").data["jobs"] == ["1/b/01"]
    assert run.reply_to("r2").unchanged == (("1/b", "already preparing as job 01"),)


def test_a_trigger_works_while_paused_and_its_children_wait():
    run = Bench(graph("a => b"), options=StartOptions(paused=True))
    run.ask(Trigger(("1/a",)))
    run.succeed("1/a")
    assert run.live == []
    reply = run.ask(Resume())
    assert run.live == reply.data["jobs"] == ["1/b/01"]
    assert run.specs[run.job("1/b")].variables["WEIR_REQUEST_ID"] == reply.request


def test_a_trigger_respects_a_full_queue_and_a_second_does_not():
    run = Bench(graph("a => b", scheduling=ONE_AT_A_TIME))
    assert "is full" in run.ask(Trigger(("1/b",))).notes[0]
    assert run.ask(Trigger(("1/b",))).data["jobs"] == ["1/b/01"]


def test_a_killed_task_that_is_triggered_runs_when_its_queue_has_room():
    run = Bench(graph("a & b", "[[a]]\nexecution retry delays = PT1H", ONE_AT_A_TIME))
    run.start("1/a")
    run.ask(Kill(("1/a",)))
    run.step(Lost(run.job("1/a"), "cancel"))
    run.ask(Trigger(("1/a",)))
    run.restart()
    assert run.live == ["1/b/01"]
    run.succeed("1/b")
    assert run.live == ["1/a/02"]


def test_triggering_a_finished_task_does_not_run_its_finished_children():
    run = Bench(graph("a => b => c"))
    run.succeed("1/a")
    run.succeed("1/b")
    run.ask(Trigger(("1/a",)))
    run.finish()
    assert run.ran == ["1/a/01", "1/a/02", "1/b/01", "1/c/01"]


def test_a_group_runs_again_in_order_and_needs_nothing_from_outside():
    run = Bench(graph("a => b => c\noff => b"))
    run.succeed("1/a")
    run.ask(Trigger(("1/a", "1/b")))
    assert run.live == ["1/a/02", "1/off/01"]
    run.succeed("1/a")
    assert run.live == ["1/b/01", "1/off/01"]


def test_a_new_flow_runs_everything_downstream_again_and_merges():
    run = Bench(graph("a => b => c"))
    run.succeed("1/a")
    run.succeed("1/b")
    assert run.ask(Trigger(("1/a",), ("new",))).data["flow"] == 2
    run.succeed("1/a")
    run.succeed("1/b")
    assert run.task("1/c").flows == {1, 2}
    run.finish()
    assert run.ran == ["1/a/01", "1/a/02", "1/b/01", "1/b/02", "1/c/01"]


def test_a_new_flow_does_not_see_the_outputs_of_the_old():
    run = Bench(graph("a & b => c => end"))
    run.succeed("1/a", "1/b")
    run.succeed("1/c")
    run.ask(Trigger(("1/a",), ("new",)))
    run.succeed("1/a")
    assert run.states["1/c"] == "waiting"


def test_a_task_in_no_flow_spawns_nothing_and_runs_again_in_its_turn():
    run = Bench(graph("a => b => c"))
    run.ask(Trigger(("1/b",), ("none",)))
    run.succeed("1/b")
    assert run.states == {"1/a": "preparing"}
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "1/b/02", "1/c/01"]


def test_with_wait_children_spawn_only_when_the_flow_catches_up():
    run = Bench(graph("a => b => c"))
    run.ask(Trigger(("1/b",), wait=True))
    run.succeed("1/b")
    run.restart()
    assert run.states == {"1/a": "preparing"}
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01", "1/c/01"]


def test_setting_a_future_parentless_task_does_not_cut_those_after_it():
    run = Bench(cycling("a", scheduling="runahead limit = P0", final=4))
    run.ask(Set(("3/a",)))
    run.finish()
    assert run.ran == ["1/a/01", "2/a/01", "4/a/01"]


def test_setting_one_prerequisite_affects_one_member_of_a_family():
    run = Bench(graph("a & b => F", "[[F]]\n[[x, y]]\ninherit = F"))
    run.succeed("1/a")
    run.ask(Set(("1/x",), prerequisites=("1/b",)))
    run.restart()
    assert (run.states["1/x"], run.states["1/y"]) == ("preparing", "waiting")


def test_an_output_that_the_task_lacks_gets_the_nearest():
    run = Bench(graph("a"))
    reply = run.ask(Set(("1/a",), ("suceeded",)))
    assert 'did you mean "succeeded"' in reply.unmatched[0][1]
    assert not reply.changed


def test_removing_a_task_kills_its_job_and_withdraws_what_it_alone_spawned():
    run = Bench(graph("a:start & slow => b"))
    run.start("1/a")
    run.ask(Remove(("1/a",)))
    assert run.states == {"1/slow": "preparing"}
    assert run.of_kind(KillJobs)[0].jobs == (run.job("1/a"),)


@pytest.mark.parametrize(("spawn_next", "expected"), [(True, ["3/a/01"]), (False, [])])
def test_removing_a_parentless_task_can_cut_those_after_it(spawn_next, expected):
    run = Bench(cycling("a", scheduling="runahead limit = P0"))
    run.ask(Remove(("2/a",), spawn_next=spawn_next))
    run.finish()
    assert run.ran == ["1/a/01", *expected]


def test_holds_on_future_tasks_and_points_survive_a_restart():
    run = Bench(cycling("a[-P1] => a => b"))
    run.ask(Hold(("1/b",), after="1"))
    run.restart()
    run.succeed("1/a")
    assert (run.live, run.pool.condition) == ([], "running")
    assert run.ask(Release(everything=True)).changed == ("1/b", "2/a")
    run.finish()
    assert len(run.ran) == 6


def test_a_pause_survives_a_restart():
    run = Bench(graph("a => b"))
    run.ask(Pause())
    run.restart()
    run.succeed("1/a")
    assert (run.live, run.pool.condition) == ([], "paused")


def test_a_clean_stop_waits_for_jobs_and_submits_no_more():
    run = Bench(graph("a => b"))
    run.ask(Stop())
    assert run.pool.ending is None
    run.succeed("1/a")
    assert (run.pool.ending.kind, run.ran) == ("stopped", ["1/a/01"])
    run.restart()
    assert run.live == ["1/b/01"]


def test_a_stop_point_is_forgotten_once_it_is_reached():
    run = Bench(cycling("a[-P1] => a"))
    run.ask(Stop(point="2"))
    run.restart()
    run.finish()
    assert (run.pool.ending.kind, run.ran) == ("stopped", ["1/a/01", "2/a/01"])
    run.restart()
    assert run.live == ["3/a/01"]


def test_a_stop_task_stops_the_run_when_it_succeeds():
    run = Bench(graph("a => b => c"))
    run.ask(Stop(task="1/b"))
    run.finish()
    assert run.ran == ["1/a/01", "1/b/01"]


def test_a_stopped_flow_goes_no_further():
    run = Bench(graph("a => b"))
    run.ask(Stop(flow=1))
    run.finish()
    assert (run.ran, run.pool.ending.kind) == (["1/a/01"], "completed")


def test_a_broadcast_to_one_point_beats_one_to_all_whatever_the_namespace():
    run = Bench(cycling("go => a", final=2))
    run.ask(SetBroadcast((("script", "everywhere"),), ("*",), ("a",)))
    run.ask(SetBroadcast((("script", "here"), ("pre-script", "gone")), ("2",), ("root",)))
    run.ask(ClearBroadcast((("pre-script",),)))
    run.restart()
    run.succeed("1/go", "2/go")
    scripts = [run.specs[run.job(task)].scripts for task in ("1/a", "2/a")]
    assert scripts == [{"script": "everywhere"}, {"script": "here"}]


def test_a_broadcast_with_one_bad_setting_sets_none():
    run = Bench(graph("a"))
    reply = run.ask(SetBroadcast((("script", "x"), ("execution time limit", "soon"))))
    assert "execution time limit" in reply.error
    assert not run.pool.parts.broadcasts


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("20200101T0000Z/F", ["x", "y"]),
        ("2020-01-01T01:00+01:00/x", ["x"]),
        ("2020*/*:running", ["go"]),
        ("*/[xg]*", ["go", "x"]),
        ("^", ["go", "x", "y"]),
    ],
)
def test_patterns(pattern, expected):
    run = Bench(graph("go => F", "[[F]]\n[[x, y]]\ninherit = F", "initial cycle point = 2020"))
    run.start("20200101T0000Z/go")
    assert [task[15:] for task in run.ask(Hold((pattern,))).changed] == expected


@pytest.mark.parametrize(
    ("pattern", "hint"),
    [
        ("1/modle", 'did you mean "model"'),
        ("model", '"1/model"'),
        ("9/model", "nearest point is 3"),
        ("1/model:faild", 'did you mean "failed"'),
        ("*:failed", "no such task in the pool is failed"),
    ],
)
def test_a_pattern_that_matches_nothing_gets_a_hint(pattern, hint):
    reply = Bench(cycling("model")).ask(Trigger((pattern,)))
    assert hint in reply.unmatched[0][1]


def test_a_tasks_own_variables_can_use_broadcast_ones():
    run = Bench(graph("go => a", "[[a]]\n[[[environment]]]\nFILE = $NEW.nc\nOLD = 1"))
    run.ask(SetBroadcast((("environment", "OLD", "2"), ("environment", "NEW", "x"))))
    run.succeed("1/go")
    variables = list(run.specs[run.job("1/a")].environment.items())
    assert variables == [("NEW", "x"), ("FILE", "$NEW.nc"), ("OLD", "2")]


def test_a_request_is_among_the_events_of_each_task_that_it_acts_on():
    run = Bench(graph("a => b"))
    run.ask(Trigger(("1/b",)))
    run.ask(Kill(("1/a",)))
    assert run.contexts("request", "1/b") == [{"command": "trigger", "user": "me"}]
    assert run.contexts("request", "1/a") == [{"command": "kill", "user": "me"}]


@pytest.mark.parametrize("flows", [(), ("new",)])
def test_a_group_trigger_honours_the_outputs_of_a_member_that_is_running(flows):
    lines = "serve:start => use\nserve:ready => other\nserve => last"
    run = Bench(graph(lines, "[[serve]]\n[[[outputs]]]\nready = up"))
    run.say("1/serve", "up")
    run.succeed("1/use", "1/other")
    run.ask(Trigger(("1/serve", "1/use", "1/other", "1/last"), flows))
    assert run.live == ["1/other/02", "1/serve/01", "1/use/02"]
    run.succeed("1/serve")
    assert "1/last/01" in run.live
