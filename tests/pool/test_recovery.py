"""What was acknowledged outlasts a crash, and what crosses in one step does no harm."""

import pytest

from platforms.model import Evicted, Exited, FreeGrant, Grant, Granted, NodeShare
from tests.support.pool import Bench, graph
from workflow.base.commands import Pause, Remove, Set, Stop, Trigger
from workflow.pool import settle
from workflow.pool.model.messages import (
    Allocate,
    Fault,
    KillJobs,
    Notice,
    NoticeHandled,
    Reply,
    StartOptions,
)

SITE = "[platforms]\n[[lab]]\n[[[nodes]]]\n[[[[all]]]]\nhosts = n1\ncores = 4"
ON_LAB = "[[a]]\nplatform = lab"


def granted(run):
    ticket = run.of_kind(Allocate)[-1].alloc.ticket
    return Granted(Grant(ticket, "lab", (NodeShare("n1", "n1", (0,)),)))


@pytest.mark.parametrize(
    "stop", [Stop(), Stop("kill"), Stop(task="1/x"), Stop(wall_time=1001.0)], ids=str
)
def test_a_stop_outlasts_a_crash_but_not_its_own_end(stop):
    run = Bench(graph("a? => b\na:fail? => b2\nx"))
    run.ask(stop)
    run.succeed("1/x")
    run.wait(1)
    run.restart()
    assert run.pool.condition == "stopping"
    run.succeed("1/a")
    assert (run.pool.ending.kind, run.ran) == ("stopped", ["1/a/01", "1/x/01"])
    run.restart()
    assert run.live == ["1/b/01"]


@pytest.mark.parametrize(("reason", "condition"), [(None, "stopping"), ("SIGTERM", "running")])
def test_a_stop_now_outlasts_a_crash_unless_a_signal_asked_for_it(reason, condition):
    run = Bench("[[events]]\nstartup handlers = slow\n" + graph("a"))
    run.ask(Stop("now", reason=reason))
    run.restart()
    assert run.pool.condition == condition
    run.step(*(NoticeHandled(notice.id) for notice in run.of_kind(Notice)))
    assert bool(run.pool.ending) == (condition == "stopping")


def test_a_trigger_past_a_full_queue_outlasts_a_crash():
    queues = "[[queues]]\n[[[default]]]\nlimit = 1"
    run = Bench(graph("x\ngo => a", ON_LAB, queues), SITE)
    run.ask(Trigger(("1/a",)))
    assert not run.of_kind(Allocate)
    run.ask(Trigger(("1/a",)))
    run.restart()
    run.step(granted(run))
    assert "1/a/01" in run.live


@pytest.mark.parametrize("grant_first", [False, True])
def test_a_grant_in_the_step_of_a_suicide_trigger_is_freed(grant_first):
    run = Bench(graph("a\nx => !a", ON_LAB), SITE)
    stimuli = [Exited(run.job("1/x"), 1, run.now, 0), grant := granted(run)]
    run.step(*(reversed(stimuli) if grant_first else stimuli))
    assert (run.ran, run.of_kind(FreeGrant)) == (["1/x/01"], [FreeGrant(grant.grant.ticket)])


def test_a_grant_in_the_step_of_an_abort_is_freed():
    run = Bench(graph("a", ON_LAB), SITE)
    run.step(grant := granted(run), Fault("the disk is full"))
    assert (run.ran, run.of_kind(FreeGrant)) == ([], [FreeGrant(grant.grant.ticket)])


def test_an_eviction_in_the_step_of_its_grant_is_carried_out():
    run = Bench(graph("a", ON_LAB), SITE)
    run.step(grant := granted(run), Evicted(grant.grant.ticket, "n1 is drained"))
    assert run.of_kind(KillJobs) == [KillJobs((run.job("1/a"),))]


def spawning_many(monkeypatch, *commands):
    """Gives each step, from the one in which 300 tasks begin to spawn."""
    monkeypatch.setattr(settle, "BUDGET", 10)
    text = "[task parameters]\ni = 1..300\n" + graph("go => b<i>\nnever => x")
    run = Bench(text)
    stimuli = [Exited(run.job("1/go"), 1, run.now, 0), *map(run.request, commands)]
    while stimuli or run.pool.next_deadline == 0.0:
        step = run.pool.handle(stimuli, run.now)
        run.store.commit(step.changes)
        stimuli = []
        yield step


def replies(steps):
    return [effect for step in steps for effect in step.effects if isinstance(effect, Reply)]


@pytest.mark.parametrize(
    "command", [Trigger(("1/x",)), Set(("1/x",)), Remove(("1/b_i300",)), Stop(flow=2)], ids=str
)
def test_a_command_that_waits_for_spawning_keeps_steps_short(monkeypatch, command):
    steps = list(spawning_many(monkeypatch, command, Pause()))
    assert max(len(step.changes.tasks) for step in steps) <= 60
    assert [reply.request for reply in replies(steps[:1])] == ["r2"]
    assert [reply.changed for reply in replies(steps[1:])] == [getattr(command, "tasks", ())]


def test_a_stop_waits_for_a_command_that_came_before_it(monkeypatch):
    steps = spawning_many(monkeypatch, Set(("1/x",)), Stop("now-now"))
    assert [reply.changed for reply in replies(steps)] == [(), ("1/x",)]


@pytest.mark.parametrize("mode", ["simulation", "dummy"])
@pytest.mark.parametrize("disabled", [True, False])
def test_a_rehearsal_calls_no_workflow_handler_and_sends_no_mail(mode, disabled):
    events = "[[events]]\nhandlers = tell\nhandler events = startup, shutdown\n"
    events += "mail events = startup, shutdown\n"
    runtime = f"""
        [[a]]
            [[[events]]]
                succeeded handlers = own
                mail events = succeeded
            [[[simulation]]]
                disable task event handlers = {disabled}
    """
    run = Bench(events + graph("a", runtime), mode=mode, options=StartOptions())
    run.wait(60)
    run.finish()
    run.step(*(NoticeHandled(notice.id) for notice in run.of_kind(Notice)))
    assert run.pool.ending.kind == "completed"
    assert [notice.handlers for notice in run.of_kind(Notice)] == ([] if disabled else [("own",)])
