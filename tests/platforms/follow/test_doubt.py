"""Whatever Weir cannot tell keeps a job open with a reason. Only proof closes it."""

import asyncio
import shutil

import pytest

from platforms.concurrency import FAILED_TASK, Tasks
from platforms.files.status import StatusReader
from platforms.model import (
    Accepted,
    Grant,
    HookStarted,
    Killed,
    Lost,
    Message,
    NodeShare,
    Polled,
    Remark,
    Started,
    Vacated,
)
from platforms.submit import sender
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, ENDS, is_running


def broken(*_, **__):
    raise KeyError("a bug")


def doubt_of(rig, job):
    return rig.first(job, Remark, kind="doubt").text


def host_of(rig):
    return type(rig.host(rig.platform))


def grant_on(rig, **hooks):
    return Grant("ticket", rig.platform, (NodeShare("n1", rig.platform, ()),), **hooks)


@pytest.mark.parametrize("step", ["read_status", "probe", "feed"])
def test_an_error_in_weir_keeps_a_running_job_open_and_is_tried_again(site, monkeypatch, step):
    job = site.submit(f"cylc message once; {AWAIT_GO}")
    site.first(job, Message)
    with monkeypatch.context() as patch, site.errors_expected() as errors:
        patch.setattr(StatusReader if step == "feed" else host_of(site), step, broken)
        site.poll(job)
        assert site.first(job, Polled).state == "unknown"
        assert "a bug" in doubt_of(site, job)
    assert errors and not site.of(job, ENDS)
    site.go()
    assert site.end(job).exit_code == 0
    assert (len(site.of(job, Started)), len(site.of(job, Message))) == (1, 1)


def test_a_job_whose_status_cannot_be_read_for_a_bug_is_still_killed(rig, monkeypatch):
    job = rig.submit("sleep 300 & cylc message $!; wait")
    child = int(rig.first(job, Message).text)
    with monkeypatch.context() as patch, rig.errors_expected():
        patch.setattr(StatusReader, "feed", broken)
        rig.kill(job)
        assert "a bug" in rig.first(job, Killed).error
        assert not is_running(child)
    assert rig.end(job).cause == "TERM"


def test_an_error_just_after_a_launch_does_not_refuse_the_job(site, monkeypatch):
    with monkeypatch.context() as patch, site.errors_expected():
        patch.setattr(sender, "with_process", broken)
        job = site.submit(COUNT_RUN)
        assert site.end(job).exit_code == 0
    assert site.runs() == [str(job)]


def test_an_error_in_a_sweep_does_not_end_the_sweeps(rig, monkeypatch):
    job = rig.submit(AWAIT_GO)
    rig.first(job, Started)
    with monkeypatch.context() as patch, rig.errors_expected() as errors:
        patch.setattr(host_of(rig), "survey", broken)
        rig.wait(lambda: errors)
    rig.append_status(job, "CYLC_MESSAGE=2030-01-01T00:00:00Z|INFO|with no bell\n")
    assert rig.first(job, Message).text == "with no bell"


def test_an_error_in_winding_up_is_told_and_holds_the_grant_only_while_it_lasts(rig, monkeypatch):
    job = rig.submit(grant=grant_on(rig, epilog=COUNT_RUN))
    rig.end(job)
    with monkeypatch.context() as patch, rig.errors_expected():
        patch.setattr(host_of(rig), "probe", broken)
        rig.wind_up(job)
        assert "a bug" in doubt_of(rig, job)
        assert not rig.of(job, Vacated)
    rig.first(job, Vacated)
    assert rig.runs() == [str(job)]


def test_an_error_that_no_job_owns_reaches_the_loops_handler():
    async def fail():
        broken()

    async def scenario():
        heard = []
        asyncio.get_running_loop().set_exception_handler(lambda _, context: heard.append(context))
        tasks = Tasks()
        tasks.start(fail())
        await tasks.wait()
        return heard

    (context,) = asyncio.run(scenario())
    assert (context["message"], type(context["exception"])) == (FAILED_TASK, KeyError)


def test_a_garbled_reply_fails_no_job(far_rig, monkeypatch):
    job = far_rig.submit(AWAIT_GO)
    far_rig.first(job, Started)
    stream = far_rig.await_(far_rig.host("far").link())._stream
    read, garbled = stream.read, []

    async def garble():
        data = await read()
        garbled.extend([data] * (b"alive" in data))
        return data.replace(b"alive", b"ali\nve")

    monkeypatch.setattr(stream, "read", garble)
    far_rig.poll(job)
    far_rig.wait(lambda: garbled and far_rig.of(job, Polled))
    assert not far_rig.of(job, ENDS)
    far_rig.go()
    assert far_rig.end(job).exit_code == 0


@pytest.mark.parametrize("restart", [False, True])
def test_a_running_job_whose_folder_is_removed_is_followed_to_its_own_end(site, restart):
    job = site.submit(f"{AWAIT_GO}; cylc message after")
    site.first(job, Started)
    shutil.rmtree(site.there / "log/job/1")
    if restart:
        site.restart()
    site.poll(job)
    assert site.first(job, Polled).state == "running"
    site.go()
    assert site.end(job).exit_code == 0
    assert site.first(job, Message).text == "after"


def test_a_job_whose_folder_is_removed_can_still_be_killed(site):
    job = site.submit("sleep 300 & cylc message $!; wait")
    child = int(site.first(job, Message).text)
    shutil.rmtree(site.there / "log/job/1")
    site.restart()
    site.kill(job)
    assert site.first(job, Killed).error == ""
    assert not is_running(child)


def test_with_no_folder_and_no_stored_process_only_the_jobs_own_record_closes_it(rig):
    job = rig.submit(AWAIT_GO)
    rig.first(job, Started)
    rig.stop()
    shutil.rmtree(rig.folder(job))
    # Release 0.1.0 kept no list of started jobs either.
    shutil.rmtree(rig.there / ".service/started")
    rig.start()
    rig.adopt(rig.known(job, address=None))
    assert "its files have gone" in doubt_of(rig, job)
    rig.kill(job)
    assert "its files have gone" in rig.first(job, Killed).error
    rig.go()
    assert rig.end(job).exit_code == 0


@pytest.mark.parametrize("end", ["exit 3", "kill -TERM $$; wait", "kill -KILL $$"])
def test_what_a_failed_job_started_has_ended_before_its_end_is_reported(site, end):
    job = site.submit(f"sleep 300 & cylc message $!; {end}")
    assert isinstance(report := site.end(job), Lost) or report.exit_code
    assert not is_running(int(site.first(job, Message).text))


def test_a_failure_that_the_job_did_not_clear_up_after_is_cleared_by_the_scheduler(site):
    """As the wrapper of release 0.1.0 leaves it."""
    job = site.submit("sleep 300 & cylc message $!; wait")
    child = int(site.first(job, Message).text)
    site.append_status(job, "CYLC_JOB_EXIT=ERR\n")
    assert site.end(job).cause == "ERR"
    assert not is_running(child)


def test_what_a_successful_job_leaves_runs_on(site):
    job = site.submit(f"({AWAIT_GO}) & cylc message $!")
    assert site.end(job).exit_code == 0
    assert is_running(int(site.first(job, Message).text))
    site.go()


def test_an_abandoned_job_is_still_killed_and_gets_no_epilog(far_rig, far):
    ended = far_rig.submit(grant=grant_on(far_rig, epilog="true"))
    running = far_rig.submit("sleep 300")
    far_rig.end(ended)
    far_rig.first(running, Started)
    far.link.refuse()
    far_rig.wind_up(ended)
    for job in (ended, running):
        far_rig.first(job, Remark, kind="unreachable")
        far_rig.call(far_rig.dispatcher.abandon, job)
    far.link.heal()
    assert far_rig.end(running).cause == "TERM"
    assert not far_rig.of(ended, (HookStarted, Vacated))


def test_a_job_that_was_never_sent_gets_no_epilog_after_a_crash(rig):
    spec = rig.spec(COUNT_RUN, grant=grant_on(rig, epilog=COUNT_RUN))
    rig.call(lambda: (rig.dispatcher.submit(spec), rig.dispatcher.kill([spec.job])))
    rig.end(spec.job)
    rig.restart()
    rig.wind_up(spec.job)
    rig.first(spec.job, Vacated)
    assert not rig.of(spec.job, (Accepted, HookStarted))
