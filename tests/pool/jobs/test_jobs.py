"""Submit numbers, retries, and reports that come late, twice or not at all."""

from platforms.model import Exited, Killed, Lost, Polled, Refused, Requeued, Started, Voided
from tests.support.pool import Bench, graph
from workflow.base.commands import Kill, Poll, Set, Stop, Trigger
from workflow.pool.model.messages import Adopt, KillJobs, Notice, NoticeHandled, Submit

RETRY = "[[a]]\nexecution retry delays = PT10S\nsubmission retry delays = PT3S"
WHOLE_LIFE = ["spawn", "depend", "prepare", "submit", "start", "finish", "clean"]


def test_the_submit_number_is_stored_in_the_step_that_asks_for_the_job():
    run = Bench(graph("a => b"))
    step = run.pool.handle([Exited(run.job("1/a"), 1, run.now, 0)], run.now)
    (submit,) = step.effects
    assert str(submit.spec.job) == "1/b/01"
    assert ("b", "preparing", 1) in [
        (row.name, row.state, row.submit) for row in step.changes.tasks
    ]


def test_a_report_that_comes_early_first_logs_those_that_it_implies():
    run = Bench(graph("a & b"))
    run.succeed("1/a")
    run.accept("1/a")
    assert run.events("1/a") == WHOLE_LIFE
    assert run.store.job(1, "a", 1).runner_id == "42"


def test_a_retry_waits_for_its_delay_and_takes_the_next_number():
    run = Bench(graph("a", RETRY))
    run.fail("1/a")
    run.wait(9)
    assert run.live == []
    run.wait(1)
    assert run.specs[run.job("1/a/02")].variables["CYLC_TASK_TRY_NUMBER"] == "2"
    run.fail("1/a")
    assert run.states == {"1/a": "failed"}


def test_a_submission_retry_is_not_another_try():
    run = Bench(graph("a", RETRY))
    run.step(Refused(run.job("1/a"), "no such queue"))
    run.wait(3)
    assert run.specs[run.job("1/a/02")].variables["CYLC_TASK_TRY_NUMBER"] == "1"
    run.step(Refused(run.job("1/a"), "no such queue"))
    assert run.states == {"1/a": "submit-failed"}


def test_a_platform_can_give_the_submission_retry_delays():
    site = "[platforms]\n[[hpc]]\nsubmission retry delays = PT5S"
    run = Bench(graph("a", "[[a]]\nplatform = hpc"), site)
    run.step(Refused(run.job("1/a"), "down"))
    run.wait(5)
    assert run.live == ["1/a/02"]


def test_a_voided_job_goes_again_at_once_and_uses_no_retry():
    run = Bench(graph("a"))
    run.step(Voided(run.job("1/a")))
    assert run.live == ["1/a/02"]
    assert run.store.job(1, "a", 1).cause == "voided"


def test_a_lost_job_failed_if_it_had_started_and_else_was_never_submitted():
    run = Bench(graph("a & b"))
    run.start("1/a")
    run.accept("1/b")
    run.step(Lost(run.job("1/a"), "lost"), Lost(run.job("1/b"), "lost"))
    assert run.states == {"1/a": "failed", "1/b": "submit-failed"}


def test_an_old_jobs_failure_reported_twice_changes_nothing():
    run = Bench(graph("a & slow => b", RETRY))
    run.step(Lost(run.job("1/a"), "lost"))
    run.wait(10)
    run.succeed("1/a")
    late = Exited(run.job("1/a/01"), 7, run.now, 1, "ERR")
    before = run.states
    run.step(late)
    run.step(late)
    assert run.states == before
    assert [c["type"] for c in run.contexts("exception", "1/a")] == ["lost", "late-report"]
    assert run.store.events[-1].submit == 1


def test_a_slow_poll_cannot_bring_a_finished_job_back():
    run = Bench(graph("a & slow"))
    assert run.ask(Poll(("1/a",))) is None
    run.succeed("1/a")
    run.step(Started(run.job("1/a"), 1, run.now), Polled(run.job("1/a"), "running", request="r1"))
    assert run.reply_to("r1").data["polled"][0]["state"] == "succeeded"
    assert "1/a" not in run.states


def test_a_requeue_is_logged_and_uses_no_retry():
    run = Bench(graph("a", RETRY))
    run.start("1/a")
    run.step(Requeued(run.job("1/a"), "preempted"))
    assert run.states == {"1/a": "submitted"}
    run.start("1/a")
    run.succeed("1/a")
    assert run.ran == ["1/a/01"]
    assert run.contexts("exception")[0]["type"] == "requeue"


def test_killing_a_job_that_has_retries_holds_its_task_and_uses_one_try():
    run = Bench(graph("a", RETRY))
    run.start("1/a")
    run.ask(Kill(("1/a",)))
    run.step(Lost(run.job("1/a"), "cancel"), Killed(run.job("1/a"), request="r1"))
    run.fail("1/a", 143, "TERM")
    run.wait(60)
    task = run.task("1/a")
    assert (task.state, task.held, task.tries) == ("waiting", True, 1)
    assert run.reply_to("r1").notes == ("1/a: job 01 was killed, and the task is held",)


def test_killing_a_preparing_task_leaves_it_submit_failed_and_held():
    run = Bench(graph("a"))
    run.ask(Kill(("1/a",)))
    run.step(Refused(run.job("1/a"), "killed"))
    assert (run.task("1/a").state, run.task("1/a").held) == ("submit-failed", True)


def test_a_kill_that_fails_says_so_and_is_tried_again_after_a_restart():
    run = Bench(graph("a"))
    run.start("1/a")
    run.ask(Kill(("1/a",)))
    run.step(Killed(run.job("1/a"), "the host is unreachable", "r1"))
    assert "may still be alive" in run.reply_to("r1").unchanged[0][1]
    assert run.reply_to("r1").error
    assert KillJobs((run.job("1/a"),)) in run.restart()


def test_a_job_whose_task_was_set_succeeded_stays_listed_and_is_killed():
    run = Bench(graph("a"))
    run.start("1/a")
    run.ask(Set(("1/a",)))
    assert (run.states, run.live, run.pool.ending) == ({}, ["1/a/01"], None)
    run.ask(Stop("kill"))
    assert run.of_kind(KillJobs)[0].jobs == (run.job("1/a"),)
    run.fail("1/a", 143, "TERM")
    assert run.pool.ending.kind == "stopped"


def test_a_restart_adopts_jobs_with_their_frozen_specs():
    run = Bench(graph("a & b", "[[a]]\nscript = old\nexecution polling intervals = PT5S"))
    run.start("1/a")
    effects = run.restart(graph("a & b", "[[a]]\nscript = new"))
    (adopt,) = (effect for effect in effects if isinstance(effect, Adopt))
    found = {job.spec.job.task: (job.spec, job.accepted, job.lines_read) for job in adopt.jobs}
    assert found["a"] == (run.specs[run.job("1/a")], True, 1)
    assert found["b"] == (run.specs[run.job("1/b")], False, 0)
    assert not any(isinstance(effect, Submit) for effect in effects)


def test_a_restart_keeps_a_retrys_time():
    run = Bench(graph("a", RETRY))
    run.fail("1/a")
    run.wait(6)
    run.restart()
    assert run.pool.next_deadline == run.now + 4


def test_a_job_gets_its_parameters_and_its_request():
    text = "[task parameters]\nm = 1..1\n" + graph(
        "a<m>", "[[a<m>]]\n[[[environment]]]\nFILE = in%(m)03d\nDAY = $(date +%d)"
    )
    run = Bench(text)
    run.fail("1/a_m1")
    reply = run.ask(Trigger(("1/a_m1",)))
    spec = run.specs[run.job("1/a_m1/02")]
    assert spec.environment == {"FILE": "in001", "DAY": "$(date +%d)"}
    assert spec.variables["CYLC_TASK_PARAM_m"] == "1"
    assert spec.variables["WEIR_REQUEST_ID"] == reply.request
    assert run.specs[run.job("1/a_m1/01")].variables["WEIR_REQUEST_ID"] == ""


def test_the_run_waits_for_handlers_and_a_restart_runs_them_again():
    run = Bench(graph("a", "[[a]]\n[[[events]]]\nsucceeded handlers = echo %(id)s"))
    run.succeed("1/a")
    (notice,) = run.of_kind(Notice)
    assert (notice.fields["id"], run.pool.ending) == ("1/a", None)
    assert notice in run.restart()
    run.step(NoticeHandled(notice.id))
    run.wait(300)
    assert run.pool.ending.kind == "completed"


def test_an_execution_timeout_raises_its_event_once():
    events = "[[a]]\n[[[events]]]\nexecution timeout = PT1M\nexecution timeout handlers = echo"
    run = Bench(graph("a", events))
    run.start("1/a")
    run.wait(60)
    run.step(NoticeHandled("1"))
    run.restart()
    run.wait(600)
    assert [notice.event for notice in run.of_kind(Notice)] == ["execution timeout"]


def test_simulated_jobs_take_their_run_length_and_fail_where_told():
    settings = "[[a]]\nexecution retry delays = PT0S\n[[[simulation]]]\nfail cycle points = 1"
    run = Bench(graph("a", settings), mode="simulation")
    run.wait(19)
    assert run.states == {"1/a": "running"}
    run.wait(1)
    assert [job.state for job in run.store.jobs.values()] == ["failed", "succeeded"]
    assert not run.specs


def test_skip_mode_completes_the_required_outputs_without_a_job():
    runtime = "[[root]]\nrun mode = skip\n[[a]]\n[[[outputs]]]\nx = made x\ny = made y"
    run = Bench(graph("a:x => b\na:y? => c", runtime))
    assert run.ran == ["1/a/01", "1/b/01"]
    assert run.events("1/b") == WHOLE_LIFE
    assert not run.specs


def test_a_run_told_to_abort_on_failure_does_so_only_for_a_job_that_ran():
    run = Bench(graph("a:submit-fail? => b"), abort_on_failure=True)
    run.step(Refused(run.job("1/a"), "no such queue"))
    assert run.pool.ending is None
    run.fail("1/b")
    assert run.pool.ending.kind == "aborted"
