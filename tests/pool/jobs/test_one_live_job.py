"""No job starts beside a live job of the same task."""

import pytest

from platforms.model import Accepted, JobAddress, Killed, Lost, Remark
from tests.support.pool import Bench, graph
from tests.support.why import advised, chain, root, why, why_stopped
from workflow.base.commands import Kill, Remove, SendMessage, Set, Stop, Trigger
from workflow.pool.model.messages import Abandon, Adopt

RETRYING = "[[a]]\nexecution retry delays = PT0S"
A = ("1/a",)


def says_failed(run):
    run.say("1/a", "failed/ERR", "CRITICAL")


def is_said_to_have_failed(run):
    run.ask(SendMessage("1/a", (("CRITICAL", "failed"),)))


def says_succeeded(run):
    run.say("1/a", "succeeded")
    run.ask(Trigger(A))


def is_set_and_triggered(run):
    run.ask(Set(A, ("failed",)))
    run.ask(Trigger(A))
    run.ask(Trigger(A))


def is_removed_and_triggered(run):
    run.ask(Remove(A))
    run.ask(Trigger(A))


def is_set_and_reached_by_a_new_flow(run):
    run.ask(Set(A))
    run.ask(Set(A, prerequisites=("all",), flows=("new",)))


def commits_suicide_and_is_triggered(run):
    run.succeed("1/x")
    run.ask(Trigger(A))


def is_set_and_reloaded_away_and_back(run):
    run.ask(Set(A, ("failed",)))
    run.reload(graph("x"))
    run.reload(graph("a\nx => !a", RETRYING))
    run.ask(Trigger(A))


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    "move_on",
    [
        says_failed,
        is_said_to_have_failed,
        says_succeeded,
        is_set_and_triggered,
        is_removed_and_triggered,
        is_set_and_reached_by_a_new_flow,
        commits_suicide_and_is_triggered,
        is_set_and_reloaded_away_and_back,
    ],
)
def test_the_next_job_waits_for_the_last_to_end(move_on, restart):
    run = Bench(graph("a\nx => !a", RETRYING))
    run.ask(Trigger(A))
    run.start("1/a")
    move_on(run)
    if restart:
        run.restart()
    run.wait(60)
    assert [job for job in run.ran if job.startswith("1/a")] == ["1/a/01"]
    for answer in (why(run, "1/a"), why_stopped(run, "1/a")):
        assert any("its job 01" in reason["message"] for reason in answer["reasons"])
    assert advised(why(run, "1/a")) == ["weir kill flow//1/a/01"]
    run.fail("1/a/01")
    assert "1/a/02" in run.live


def test_a_trigger_names_the_job_that_it_waits_for_and_a_kill_lets_it_go():
    run = Bench(graph("a"))
    run.start("1/a")
    run.ask(Set(A, ("failed",)))
    assert "job 01, which is still running" in run.ask(Trigger(A)).notes[0]
    run.ask(Kill(("1/a/01",)))
    run.step(Killed(run.job("1/a"), "its host is down", "r3"))
    assert run.live == ["1/a/01"]
    run.step(Lost(run.job("1/a"), "cancel"))
    assert run.live == ["1/a/02"]


def test_a_job_that_says_failed_fails_its_task_at_once_and_itself_when_it_ends():
    run = Bench(graph("a:fail? => b"))
    run.say("1/a", "failed")
    run.restart()
    assert run.live == ["1/a/01", "1/b/01"]
    run.succeed("1/a")
    job = run.store.job(1, "a", 1)
    assert (job.state, job.cause, job.exit_code, job.open) == ("failed", "message", 0, 0)


def test_why_names_the_job_that_keeps_a_run_from_ending():
    run = Bench(graph("a"))
    run.start("1/a")
    run.ask(Set(A))
    assert chain(why(run)) == [("active", "1/a")]
    assert "the end of the run waits for it" in root(why(run))
    assert ("active", "1/a") in chain(why(run, "1/a"))
    run.ask(Stop())
    assert chain(why(run)) == [("active", "1/a"), ("stopped", None)]


def test_a_person_can_abandon_a_job_that_cannot_be_reached_and_is_told():
    run = Bench(graph("a"))
    run.start("1/a")
    job = run.job("1/a")
    run.step(Remark(job, "unreachable", "hpc is down"))
    assert advised(why(run, "1/a"))[-1] == "weir kill flow//1/a/01 --abandon"
    assert run.ask(Kill(A)) is None
    assert "may still be running" in run.ask(Kill(A, abandon=True)).notes[0]
    assert run.reply_to("r1").unchanged == (("1/a", "job 01 has been abandoned"),)
    assert (run.store.job(1, "a", 1).cause, run.of_kind(Abandon)) == ("abandoned", [Abandon(job)])
    run.ask(Trigger(A))
    assert run.live == ["1/a/02"]


def test_abandoning_a_job_that_is_not_in_doubt_only_kills_it():
    run = Bench(graph("a"))
    run.start("1/a")
    assert run.ask(Kill(A, abandon=True)) is None
    assert (run.live, run.of_kind(Abandon)) == (["1/a/01"], [])


def test_a_job_is_adopted_by_the_address_that_was_stored_with_it():
    run = Bench(graph("a"))
    address = JobAddress("hpc", "login2", "slurm", "77", "hpc", "here")
    run.step(Accepted(run.job("1/a"), "hpc", "login2", "slurm", "77", address))
    run.restart()
    assert [job.address for job in run.of_kind(Adopt)[0].jobs] == [address]
    run.succeed("1/a")
    assert run.store.job(1, "a", 1).address is None
