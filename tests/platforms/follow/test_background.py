"""Background jobs from submission to their end, on this machine and over SSH alike."""

import os
import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from platforms import closing
from platforms.hosts.background import Process
from platforms.model import (
    Accepted,
    Exited,
    JobId,
    Killed,
    KnownJob,
    Lost,
    Message,
    Polled,
    Refused,
    Started,
    Voided,
)
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, is_running
from tests.support.waiting import wait_until

ENDLESS = "sleep 300 & cylc message $!; wait"


def unsent(spec):
    """The job as a scheduler left it that died while it was preparing."""
    route = (None, None) if spec.platform == "localhost" else (spec.platform, spec.platform)
    return KnownJob(spec, *route, None, False, None, 0)


def test_many_jobs_each_run_once(site):
    jobs = site.submit_many(120, COUNT_RUN)
    assert {site.end(job).exit_code for job in jobs} == {0}
    assert site.runs() == sorted(map(str, jobs))


def test_a_poll_says_what_it_found(site):
    job = site.submit(AWAIT_GO)
    site.first(job, Started)
    site.poll(job, request="first")
    assert site.first(job, Polled, request="first").state == "running"
    site.go()
    site.end(job)
    site.poll(job, request="second")
    assert site.first(job, Polled, request="second").state == "finished"


def test_a_poll_finds_a_line_for_which_no_bell_rang(site):
    job = site.submit(AWAIT_GO)
    site.first(job, Started)
    site.append_status(job, "CYLC_MESSAGE=2030-01-01T00:00:00Z|INFO|quiet\n")
    site.poll(job)
    site.first(job, Polled)
    assert site.kinds(job)[-2:] == ["Message", "Polled"]


def test_the_sweep_finds_it_too(site):
    job = site.submit(AWAIT_GO)
    site.first(job, Started)
    site.append_status(job, "CYLC_JOB_EXIT=ERR\n")
    assert site.end(job).cause == "ERR"
    site.go()


def test_polling_follows_the_tasks_intervals(site):
    job = site.submit(AWAIT_GO, execution_polling_seconds=(0.1,))
    site.wait(lambda: len(site.of(job, Polled)) >= 2)
    assert site.of(job, Polled)[-1] == Polled(job, "running")


def test_kill_ends_the_whole_group(site):
    job = site.submit(ENDLESS, scripts={"err-script": 'echo "got $1"'})
    child = int(site.first(job, Message).text)
    site.kill(job)
    assert site.first(job, Killed) == Killed(job, "", "k")
    assert site.kinds(job)[-2:] == ["Exited", "Killed"]
    assert site.end(job).cause == "TERM"
    assert "got TERM" in site.out(job)
    assert not is_running(child)


def test_kill_goes_on_to_sigkill(site, monkeypatch):
    monkeypatch.setattr(closing, "KILL_GRACE_SECONDS", 0.2)
    job = site.submit(f"trap '' TERM; {ENDLESS}", scripts={"err-script": "sleep 300"})
    child = int(site.first(job, Message).text)
    site.kill(job)
    assert site.first(job, Killed).error == ""
    assert (type(site.end(job)), site.end(job).cause) == (Lost, "cancel")
    assert not is_running(child)


def test_a_job_killed_while_preparing_never_runs(site):
    spec = site.spec(COUNT_RUN)
    site.call(lambda: (site.dispatcher.submit(spec), site.dispatcher.kill([spec.job], "k")))
    site.first(spec.job, Killed)
    assert site.kinds(spec.job)[-2:] == ["Refused", "Killed"]
    assert not (site.folder(spec.job) / "claim").exists()


def test_each_of_two_kills_is_answered_and_so_is_a_late_one(site):
    job = site.submit("sleep 300")
    site.first(job, Accepted)
    site.call(lambda: [site.dispatcher.kill([job], request) for request in "ab"])
    site.end(job)
    site.kill(job, request="c")
    assert [each.request for each in site.of(job, Killed)] == ["a", "b", "c"]


def test_a_time_limit_ends_the_job_and_what_ignores_the_signal(site):
    job = site.submit(f"trap '' XCPU; {ENDLESS}", time_limit_seconds=2)
    assert site.end(job).cause == "timelimit"
    assert not any(is_running(int(each.text)) for each in site.of(job, Message))


def test_a_job_that_dies_without_a_word_is_lost_and_leaves_nothing_running(site):
    job = site.submit(ENDLESS)
    child = int(site.first(job, Message).text)
    os.kill(int(site.first(job, Accepted).runner_id), signal.SIGKILL)
    assert (type(site.end(job)), site.end(job).cause) == (Lost, "lost")
    assert not is_running(child)


def test_a_job_with_its_fail_signals_off_is_still_noticed(site):
    init = {"init-script": "cylc__job__disable_fail_signals ERR EXIT"}
    assert isinstance(site.end(site.submit("exit 1", scripts=init)), Lost)


def test_a_half_written_end_is_not_believed(site):
    script = 'printf CYLC_JOB_EXIT=SUCC >>"$CYLC_TASK_LOG_ROOT.status"; kill -KILL 0'
    assert isinstance(site.end(site.submit(script)), Lost)


def test_a_flood_of_messages_loses_none(site):
    flood = "seq -f 'CYLC_MESSAGE=2030-01-01T00:00:00Z|INFO|%.0f' 8000"
    job = site.submit(f'{flood} >>"$CYLC_TASK_LOG_ROOT.status"')
    assert site.end(job).exit_code == 0
    assert [int(each.text) for each in site.of(job, Message)] == list(range(1, 8001))


def test_a_restart_adopts_a_running_job_and_repeats_nothing(site):
    job = site.submit(f"{COUNT_RUN}; cylc message before; {AWAIT_GO}; cylc message after")
    site.first(job, Message)
    site.restart()
    site.go()
    assert site.end(job).exit_code == 0
    kinds = [kind for kind in site.kinds(job) if kind != "Routed"]
    assert kinds == ["Accepted", "Started", "Message", "Message", "Exited"]
    assert site.runs() == [str(job)]


def test_a_restart_reads_a_job_that_ended_meanwhile(site):
    job = site.submit(f"{AWAIT_GO}; exit 4")
    site.first(job, Started)
    site.stop()
    site.go()
    wait_until(lambda: "CYLC_JOB_EXIT=" in (site.folder(job) / "job.status").read_text(), "the end")
    site.restart()
    assert site.end(job).exit_code == 4


def test_a_crash_before_the_claim_sends_the_job_under_its_own_number(site):
    spec = site.spec(COUNT_RUN)
    site.adopt(unsent(spec))
    assert site.end(spec.job).exit_code == 0
    assert site.runs() == [str(spec.job)]


@pytest.mark.parametrize("unwritten", [(), ("receipt",)])
def test_a_crash_after_the_launch_finds_the_job(site, unwritten):
    job = site.submit(f"{COUNT_RUN}; {AWAIT_GO}")
    site.first(job, Started)
    pid = site.first(job, Accepted).runner_id
    site.stop()
    for name in unwritten:
        (site.folder(job) / name).unlink()
    site.forget(job)
    site.start()
    site.adopt(unsent(site.specs[job]))
    assert site.first(job, Accepted).runner_id == pid
    site.go()
    assert site.end(job).exit_code == 0
    assert site.runs() == [str(job)]


def test_a_crash_after_the_claim_voids_the_job_and_a_late_copy_does_nothing(site):
    model = site.submit(COUNT_RUN, job=JobId("1", "model", 1))
    site.end(model)
    spec = site.spec(COUNT_RUN, job=JobId("1", "late", 1))
    folder = site.folder(spec.job)
    folder.mkdir(parents=True)
    (folder / "job").write_text((site.folder(model) / "job").read_text().replace("/model", "/late"))
    (folder / "claim").touch()
    site.adopt(unsent(spec))
    assert site.end(spec.job) == Voided(spec.job)
    subprocess.run(["bash", folder / "job"], check=True)
    assert site.runs() == [str(model)]


def test_a_second_copy_of_a_job_does_nothing(site):
    job = site.submit(COUNT_RUN)
    site.end(job)
    before = (site.folder(job) / "job.status").read_text()
    subprocess.run(["bash", site.folder(job) / "job"], check=True)
    assert site.runs() == [str(job)]
    assert (site.folder(job) / "job.status").read_text() == before


@pytest.mark.parametrize("change", ["start_ticks", "boot"])
def test_a_reused_pid_or_a_reboot_means_lost_and_the_stranger_is_left_alone(site, change):
    job = site.submit("sleep 300")
    site.first(job, Started)
    site.stop()
    real = Process.parse((site.folder(job) / "owner").read_text())
    os.killpg(real.pid, signal.SIGKILL)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        ticks = Path(f"/proc/{stranger.pid}/stat").read_text().split()[21]
        fake = replace(replace(real, pid=stranger.pid, start_ticks=ticks), **{change: "1"})
        for name in ("owner", "receipt"):
            (site.folder(job) / name).write_text(f"{fake}\n")
        site.restart()
        assert isinstance(site.end(job), Lost)
        assert stranger.poll() is None


def test_a_job_whose_folder_cannot_be_made_is_refused_alone(site):
    site.end(site.submit())
    blocked = site.spec(job=JobId("1", "blocked", 1))
    site.folder(blocked.job).parent.touch()
    specs = [site.spec(), blocked, site.spec()]
    site.call(lambda: [site.dispatcher.submit(spec) for spec in specs])
    assert [type(site.end(spec.job)) for spec in specs] == [Exited, Refused, Exited]
    assert "Not a directory" in site.end(blocked.job).reason


def test_a_job_whose_status_file_is_of_a_newer_format_is_not_judged_and_can_be_killed(site):
    job = site.submit(AWAIT_GO)
    site.first(job, Started)
    site.stop()
    newer = "WEIR_STATUS_VERSION=2\nCYLC_JOB_EXIT=SUCCEEDED\n"
    (site.folder(job) / "job.status").write_text(newer)
    site.start()
    site.adopt(site.known(job))
    site.poll(job)
    answer = site.first(job, Polled, request="p")
    assert answer.state == "unknown" and "has format 2" in answer.note
    site.kill(job)
    assert site.first(job, Killed).error == ""
    assert site.end(job) == Lost(job, "cancel", "killed")
