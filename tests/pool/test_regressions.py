"""Faults that the simulation has found, each cut down to its cause."""

import pytest

from platforms.model import Grant, Granted, HookFinished, JobId, NodeShare, Refused, Voided
from tests.support.pool import Bench, cycling, graph
from workflow.base.commands import Pause, Remove, Resume, SendMessage, Set, SetBroadcast, Trigger
from workflow.base.queries import WhyQuery
from workflow.pool import settle
from workflow.pool.model.messages import Adopt, Allocate, CallXtrigger, XtriggerReturned

LAB = "[platforms]\n[[lab]]\n[[[nodes]]]\n[[[[all]]]]\nhosts = n1\ncores = 4"


def test_a_message_from_outside_does_not_start_a_job_that_is_being_submitted():
    run = Bench(graph("a"))
    run.ask(SendMessage("1/a", (("INFO", "hello"),)))
    assert run.states == {"1/a": "preparing"}
    assert run.contexts("message") == [{"severity": "INFO", "message": "hello"}]


def test_a_refusal_ends_a_job_that_was_thought_to_be_submitted():
    run = Bench(graph("a"))
    run.accept("1/a")
    run.restart()
    run.step(Refused(run.job("1/a"), "its files have gone from its host"))
    assert run.states == {"1/a": "submit-failed"}


def test_a_void_job_goes_again_though_somebody_said_that_it_had_started():
    run = Bench(graph("a"))
    run.ask(SendMessage("1/a", (("INFO", "started"),)))
    run.step(Voided(run.job("1/a")))
    assert run.live == ["1/a/02"]


def test_a_retry_calls_an_xtrigger_that_was_added_while_the_job_ran():
    runtime = "[[a]]\nexecution retry delays = PT0S"
    xtrigger = "[[xtriggers]]\nx = echo(succeed=True)"
    run = Bench(graph("a", runtime))
    run.reload(graph("@x => a", runtime, xtrigger))
    run.fail("1/a")
    (call,) = run.of_kind(CallXtrigger)
    run.step(XtriggerReturned(call.signature, True))
    assert run.live == ["1/a/02"]


def test_a_suicide_trigger_spawns_nothing_at_a_point_that_its_target_lacks():
    text = cycling("a & b => !c", final=2).replace("[runtime]", "R1 = c\n[runtime]")
    run = Bench(text)
    run.succeed("2/a")
    assert "2/c" not in run.states


def test_the_runahead_limit_stretches_only_while_a_task_waits_for_a_later_cycle():
    text = cycling("a\nb", scheduling="runahead limit = P0", final=5)
    run = Bench(text.replace("[runtime]", 'R1 = "b & a[+P2] => c"\n[runtime]'))
    run.succeed("1/b")
    assert run.pool.parts.runahead.limit == 3
    run.ask(Remove(("1/c",)))
    assert run.pool.parts.runahead.limit == 1
    run.restart()
    assert run.pool.parts.runahead.limit == 1


def test_a_start_implies_the_prolog_whose_report_was_lost():
    run = Bench(graph("a", "[[a]]\nplatform = lab"), LAB)
    (asked,) = run.of_kind(Allocate)
    shares = (NodeShare("n1", "n1", (0,)),)
    run.step(Granted(Grant(asked.alloc.ticket, "lab", shares, prolog="true")))
    run.start("1/a")
    assert run.events("1/a")[-4:] == ["submit", "prolog-start", "prolog-finish", "start"]


@pytest.mark.parametrize("failed_nodes", [(), ("n1",)])
def test_a_restart_knows_whether_a_prolog_has_passed(failed_nodes):
    run = Bench(graph("a", "[[a]]\nplatform = lab"), LAB)
    (asked,) = run.of_kind(Allocate)
    shares = (NodeShare("n1", "n1", (0,)),)
    run.step(Granted(Grant(asked.alloc.ticket, "lab", shares, prolog="true")))
    run.step(HookFinished(JobId("1", "a", 1), "prolog", failed_nodes))
    run.restart()
    (known,) = run.of_kind(Adopt)[-1].jobs
    assert known.prolog_passed == (not failed_nodes)


def test_a_restart_logs_nothing_before_it_knows_the_time(monkeypatch):
    run = Bench(cycling("a", scheduling="runahead limit = P2"))
    run.ask(SetBroadcast((("environment", "X", "1"),), ("1",)))
    run.succeed("2/a")
    with monkeypatch.context() as patch:
        # The scheduler dies after a step that had no time left to move the runahead limit.
        patch.setattr(settle, "BUDGET", 0)
        run.store.commit(run.pool.handle([run.request(Remove(("1/a",)))], run.now).changes)
    run.restart()
    assert run.contexts("broadcast")[-1] == {"expired": ["1"]}
    assert {event.timestamp for event in run.store.events} == {run.now}


def test_a_clock_that_has_just_come_due_is_still_the_reason():
    scheduling = "initial cycle point = 2030\n[[xtriggers]]\nclock = wall_clock()"
    run = Bench(graph("@clock => a", scheduling=scheduling))
    answer = run.pool.query(WhyQuery("^/a"), run.pool.next_deadline + 1)
    assert [reason["kind"] for reason in answer["reasons"]] == ["xtrigger"]


def test_a_flow_that_set_merges_in_starts_the_task_even_if_nothing_else_is_set():
    run = Bench(graph("a & b => c"))
    run.succeed("1/a")
    run.ask(Remove(("1/b",)))
    # This leaves 1/b succeeded only in flow 2, and 1/c only in flow 1.
    run.ask(Pause())
    run.ask(Set(("1/b",), flows=("2",)))
    run.ask(Remove(("1/c",), flows=("2",)))
    run.ask(Resume())
    assert run.states == {"1/c": "waiting"}
    reply = run.ask(Set(("1/c",), prerequisites=("1/other",), flows=("2",)))
    assert "1/c/01" in run.live
    assert reply.changed == ("1/c",)


def test_a_trigger_runs_a_task_whose_suicide_trigger_was_met_after_it_had_finished():
    run = Bench(graph("a => !b\nb\nlast"))
    run.succeed("1/b")
    run.succeed("1/a")
    assert run.ask(Trigger(("1/b",))).notes == ("1/b: triggered as job 02",)
    run.restart()
    assert run.states["1/b"] == "preparing"


def test_a_trigger_does_not_take_an_old_job_for_its_own():
    run = Bench(graph("b\nlast"))
    run.succeed("1/b")
    run.reload(graph("a[^] => !b\na & b & last"))
    run.ask(Set(("1/a",)))
    reply = run.ask(Trigger(("1/b",)))
    assert reply.notes == ("1/b: triggered, but a suicide trigger has removed it",)


def test_an_output_from_before_a_removal_stays_old_when_its_task_completes_another():
    run = Bench(graph("a:start & b => c"))
    run.start("1/a")
    run.ask(Remove(("1/c",)))
    run.succeed("1/a")
    run.succeed("1/b")
    assert run.states == {"1/c": "waiting"}
    run.restart()
    assert run.states == {"1/c": "waiting"}


def test_the_outputs_of_a_task_that_a_reload_drops_no_longer_count():
    run = Bench(cycling("a\na[-P1]:start & b => c", final=2))
    run.fail("1/a")
    edited = cycling("a[-P1]:start & b => c\nb", final=2).replace(
        "[runtime]", "R1/2 = a\n[runtime]"
    )
    run.reload(edited)
    run.succeed("2/b")
    assert run.states["2/c"] == "waiting"
