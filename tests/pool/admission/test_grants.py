"""The pool's side of the ledger's four messages."""

import pytest

from platforms.model import (
    Blocked,
    CancelRequest,
    Evicted,
    Exited,
    Freed,
    FreeGrant,
    Grant,
    Granted,
    HookFinished,
    Lost,
    NodeShare,
    Remark,
    Resources,
    Vacated,
)
from platforms.resources import detect
from tests.support.pool import Bench, graph
from tests.support.why import root, why
from workflow.base.commands import Hold, Kill, Stop
from workflow.pool.model.messages import Allocate, Drain, Hello, WindUp

SITE = "[platforms]\n[[lab]]\n[[[nodes]]]\n[[[[all]]]]\nhosts = n1\ncores = 4"


def asking(cores=2):
    return graph("a", f"[[a]]\nplatform = lab\n[[[resources]]]\ncores = {cores}")


def ticket(run):
    return run.of_kind(Allocate)[-1].alloc.ticket


def grant(run):
    granted = Grant(ticket(run), "lab", (NodeShare("n1", "n1", (0, 1)),), epilog="true")
    run.step(Granted(granted))
    return granted


def test_only_tasks_that_ask_or_run_on_declared_nodes_need_a_grant():
    run = Bench(graph("a & b & c", "[[a]]\nplatform = lab\n[[b]]\n[[[resources]]]\ngpus = 1"), SITE)
    asked = {effect.alloc.task: effect.alloc.resources.cores for effect in run.of_kind(Allocate)}
    assert (asked, run.live) == ({"1/a": 1, "1/b": 1}, ["1/c/01"])
    assert (run.task("1/a").state, run.task("1/a").submit) == ("waiting", 0)


def test_a_job_that_has_left_its_cores_frees_them_in_the_step_of_its_end():
    run = Bench(asking(), SITE)
    freeing = [FreeGrant(grant(run).ticket, run.job("1/a"))]
    assert run.step(Exited(run.job("1/a"), 1, run.now, 0, vacated=True)) == freeing
    assert run.restart()[1:] == freeing


def test_a_grant_is_freed_once_after_the_epilog_whatever_happens_meanwhile():
    run = Bench(asking(), SITE)
    held = grant(run)
    job = run.job("1/a")
    assert run.succeed("1/a") == [WindUp(job, held)]
    run.ask(Kill(("1/a",)))
    assert run.restart() == [Hello((held.ticket,)), WindUp(job, held)]
    assert not run.of_kind(FreeGrant)
    assert run.step(HookFinished(job, "epilog"), Vacated(job), Vacated(job)) == [
        FreeGrant(held.ticket, job)
    ]
    run.step(Freed(held.ticket), Freed(held.ticket))
    assert " ".join(run.events("1/a")) == (
        "spawn depend alloc prepare submit start finish epilog-start epilog-finish free clean"
    )


def test_a_grant_that_crosses_a_cancel_is_freed():
    run = Bench(asking(), SITE)
    run.ask(Hold(("1/a",)))
    assert run.of_kind(CancelRequest) == [CancelRequest(ticket(run))]
    grant(run)
    assert (run.of_kind(FreeGrant), run.ran) == ([FreeGrant(ticket(run))], [])


def test_killing_a_task_that_waits_for_resources_withdraws_its_request():
    run = Bench(asking(), SITE)
    assert run.ask(Kill(("1/a",))).changed == ("1/a",)
    assert run.of_kind(CancelRequest) and run.task("1/a").held


def test_a_request_that_can_never_fit_stalls_until_a_reload_makes_it_fit():
    run = Bench(asking(64), SITE)
    run.step(Blocked(ticket(run), "unsatisfiable", "needs 64 cores; the most is 4"))
    assert run.contexts("exception")[0]["type"] == "unsatisfiable"
    assert run.pool.condition == "stalled"
    run.reload(asking(2))
    grant(run)
    assert run.live == ["1/a/01"]


def test_an_evicted_job_is_tried_again_without_a_retry():
    run = Bench(asking(), SITE)
    first = grant(run)
    run.start("1/a")
    run.step(Evicted(first.ticket, "n1 is drained"))
    run.step(Lost(run.job("1/a"), "cancel"))
    assert grant(run).ticket != first.ticket
    assert run.live == ["1/a/02"]


def test_a_failed_hook_drains_its_node():
    run = Bench(asking(), SITE)
    grant(run)
    run.step(HookFinished(run.job("1/a"), "prolog", ("n1",)))
    assert [(drain.platform, drain.nodes) for drain in run.of_kind(Drain)] == [("lab", ("n1",))]
    run.step(Lost(run.job("1/a"), "prolog", "the prolog failed on n1"))
    assert [each["type"] for each in run.contexts("exception")] == ["prolog", "incomplete"]


def test_a_run_that_ends_withdraws_its_requests():
    run = Bench(asking(), SITE)
    run.ask(Stop())
    assert run.pool.ending
    assert run.of_kind(CancelRequest | FreeGrant) == [CancelRequest(ticket(run))]


def test_abandoning_an_ended_job_whose_nodes_cannot_be_reached_frees_its_grant():
    run = Bench(asking(), SITE)
    held = grant(run)
    run.succeed("1/a")
    run.step(Remark(run.job("1/a"), "unreachable", "n1 is down"))
    assert "n1 is down" in root(why(run))
    run.ask(Kill(("1/a",), abandon=True))
    assert run.of_kind(FreeGrant) == [FreeGrant(held.ticket, run.job("1/a"))]
    assert run.restart() == [Hello((held.ticket,)), FreeGrant(held.ticket, run.job("1/a"))]
    assert run.store.job(1, "a", 1).state == "succeeded"


@pytest.mark.parametrize(("gpus", "platform"), [(0, "lab"), (2, "localhost")])
def test_a_group_is_judged_by_the_capacity_that_the_pool_was_given(monkeypatch, gpus, platform):
    monkeypatch.delattr(detect, "gpus")
    site = f"{SITE}\ngpus = 2\n[platform groups]\n[[any]]\nplatforms = localhost, lab"
    text = graph("a", "[[a]]\nplatform = any\n[[[resources]]]\ngpus = 2")
    run = Bench(text, site, capacity=Resources(gpus=gpus))
    assert run.of_kind(Allocate)[0].alloc.platform == platform


PACKED = "[platforms]\n[[packed]]\njob runner = slurm\n[[[allocations]]]\ntask time limit = PT1M"


def in_an_allocation():
    run = Bench(graph("a", "[[a]]\nplatform = packed"), PACKED)
    run.step(Granted(Grant(ticket(run), "packed", (NodeShare("n1", "n1#1", (0,)),))))
    return run


def test_a_task_in_an_allocation_takes_the_platforms_time_limit_and_keeps_its_cores_at_a_restart():
    run = in_an_allocation()
    assert run.of_kind(Allocate)[-1].alloc.time_limit_seconds == 60
    ((spec, _),) = run.restart()[0].in_allocations
    assert (spec.time_limit_seconds, spec.grant.allocation) == (60, 1)


@pytest.mark.parametrize(("displaced", "state"), [(True, "waiting"), (False, "failed")])
def test_a_job_that_ends_with_its_allocation_keeps_that_cause_and_uses_no_retry(displaced, state):
    run = in_an_allocation()
    run.start("1/a")
    run.step(Lost(run.job("1/a"), "preempted", "its allocation was preempted", displaced))
    assert (run.task("1/a").state, run.task("1/a").tries) == (state, 0)
    assert run.contexts("finish", "1/a")[0]["cause"] == "preempted"


@pytest.mark.parametrize("step", [1, -1])
def test_a_task_asks_anew_when_its_platform_swaps_nodes_and_allocations(step):
    packed = "[platforms]\n[[lab]]\njob runner = slurm\n[[[allocations]]]\ncores = 4"
    before, after = [SITE, packed][::step]
    run = Bench(asking(), before)
    first = ticket(run)
    run.reload(asking())
    assert not run.of_kind(CancelRequest)
    run.site = after
    run.reload(asking())
    assert run.of_kind(CancelRequest) == [CancelRequest(first)] and ticket(run) != first
