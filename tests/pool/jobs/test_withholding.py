"""Jobs that wait for a submit limit."""

import pytest

from platforms.model import Remark, RemarkKind
from tests.support.pool import Bench, graph
from tests.support.why import chain, root, why
from workflow.base.commands import Hold, Pause, Release, Resume, Stop
from workflow.pool.model.messages import Adopt, StartOptions, Withhold


def waiting(run, name="1/a"):
    run.step(Remark(run.job(name), RemarkKind.SUBMIT_LIMIT, "hpc is full"))
    return run


def test_why_names_the_limit():
    answer = why(waiting(Bench(graph("a => b"))), "1/b")
    assert chain(answer)[-1] == ("submit-limit", "1/a")
    assert root(answer).endswith("to submit job 01: hpc is full")


@pytest.mark.parametrize(
    ("keep", "let_go", "said"),
    [(Pause(), Resume(), "also paused"), (Hold(("1/a",)), Release(("1/a",)), "also held")],
)
def test_a_pause_or_a_hold_keeps_the_job_back(keep, let_go, said):
    run = waiting(Bench(graph("a")))
    run.ask(keep)
    assert run.of_kind(Withhold) == [Withhold((run.job("1/a"),), True)]
    assert said in root(why(run, "1/a"))
    run.ask(let_go)
    assert run.of_kind(Withhold)[-1] == Withhold((run.job("1/a"),), False)


def test_a_job_that_begins_to_wait_during_a_pause_is_kept_back():
    run = Bench(graph("a"))
    run.ask(Pause())
    assert waiting(run).of_kind(Withhold) == [Withhold((run.job("1/a"),), True)]


@pytest.mark.parametrize(
    ("keep", "let_go"), [(Pause(), Resume()), (Hold(("1/a",)), Release(("1/a",)))]
)
def test_a_restart_keeps_it_back_before_the_limit_is_met_again(keep, let_go):
    run = waiting(Bench(graph("a")))
    run.ask(keep)
    assert Withhold((run.job("1/a"),), True) in run.restart()
    run.ask(let_go)
    assert run.of_kind(Withhold)[-1] == Withhold((run.job("1/a"),), False)


def test_a_restart_keeps_it_back_only_if_it_is_paused():
    run = waiting(Bench(graph("a")))
    assert not [effect for effect in run.restart() if isinstance(effect, Withhold)]
    assert Withhold((run.job("1/a"),), True) in run.restart(options=StartOptions(paused=True))


def test_a_stop_that_outlasts_a_crash_waits_until_the_job_is_known_to_be_unsent():
    run = waiting(Bench(graph("a & b")))
    run.start("1/b")
    run.ask(Stop())
    assert Withhold((run.job("1/a"),), True) in run.restart()
    run.succeed("1/b")
    assert not run.pool.ending
    assert waiting(run).pool.ending


def test_a_stop_waits_for_live_jobs_and_leaves_the_rest_to_the_next_scheduler():
    run = waiting(Bench(graph("a & b")))
    run.start("1/b")
    run.ask(Stop())
    assert not run.pool.ending
    run.succeed("1/b")
    assert run.pool.ending
    (adopt,) = (effect for effect in run.restart() if isinstance(effect, Adopt))
    assert [(str(job.spec.job), job.spec.priority) for job in adopt.jobs] == [("1/a/01", 16)]
