"""Disks, processes and open files that run out, and what an idle run costs."""

import errno
import os
import resource

import pytest

from platforms.hosts import localhost, processes
from platforms.model import Accepted, Exited, Killed, Message, Refused, Remark, Started
from tests.support.disks import SmallDisk
from tests.support.dispatch import AWAIT_GO, COUNT_RUN, Rig
from tests.support.waiting import wait_until


def test_a_full_disk_delays_a_submission_and_the_job_can_be_killed_meanwhile(site):
    with SmallDisk(site.there / "log") as disk:
        disk.fill()
        delayed, killed = site.submit_many(2, COUNT_RUN)
        assert "No space left" in site.first(delayed, Remark).text
        site.kill(killed)
        site.first(killed, Killed)
        assert isinstance(site.end(killed), Refused)
        disk.make_room()
        assert site.end(delayed).exit_code == 0
        assert site.runs() == [str(delayed)]


def test_a_full_disk_under_a_status_file_loses_no_report(site):
    long = "x" * 3_890
    with SmallDisk(site.there / "log") as disk:
        job = site.submit(f"{AWAIT_GO}; cylc message {long}")
        site.first(job, Started)
        disk.fill()
        site.go()
        status = site.folder(job) / "job.status"
        wait_until(lambda: status.stat().st_size == 4096, "a write that is cut short")
        disk.make_room()
        assert site.end(job).exit_code == 0
        assert [each.text for each in site.of(job, Message)] == [long]


def test_a_limit_on_processes_delays_jobs(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "room_for_jobs", lambda: 3)
    with Rig(tmp_path) as rig:
        jobs = rig.submit_many(10, f"{AWAIT_GO}; {COUNT_RUN}")
        assert "limit on processes" in rig.first(jobs[-1], Remark).text
        assert [job for job in jobs if rig.of(job, Accepted)] == jobs[:3]
        rig.go()
        assert {rig.end(job).exit_code for job in jobs} == {0}
        assert rig.runs() == sorted(map(str, jobs))


def test_the_room_for_jobs_follows_the_users_limit(monkeypatch):
    monkeypatch.setattr(os, "getuid", lambda: 54321)
    monkeypatch.setattr(resource, "getrlimit", lambda _: (56, 56))
    assert processes.room_for_jobs() == 10


def test_a_fork_that_fails_is_tried_again(rig, monkeypatch):
    spawn, failures = os.posix_spawn, [OSError(errno.EAGAIN, "Resource temporarily unavailable")]

    def unlucky(*args, **options):
        if failures:
            raise failures.pop()
        return spawn(*args, **options)

    monkeypatch.setattr(os, "posix_spawn", unlucky)
    job = rig.submit(COUNT_RUN)
    assert rig.end(job).exit_code == 0
    assert rig.runs() == [str(job)]
    assert not failures


@pytest.fixture
def running(rig):
    open_files = len(os.listdir("/proc/self/fd"))
    jobs = rig.submit_many(40, "sleep 300")
    rig.wait(lambda: all(rig.of(job, Started) for job in jobs))
    return jobs, open_files


def test_a_running_job_holds_no_file_open_in_the_scheduler(rig, running):
    # A thread that syncs or sweeps has one open for a moment.
    assert rig.wait(lambda: len(os.listdir("/proc/self/fd")) <= running[1])


def test_only_the_job_that_has_news_is_read(rig, running, monkeypatch):
    jobs, _ = running
    read, paths = localhost.read, set()
    monkeypatch.setattr(localhost, "read", lambda path, *at: paths.add(path) or read(path, *at))
    rig.append_status(jobs[7], "CYLC_MESSAGE=2030-01-01T00:00:00Z|INFO|unrung\n")
    rig.first(jobs[7], Message)
    assert paths == {str(rig.folder(jobs[7]) / "job.status")}
    assert not any(rig.of(job, Exited) for job in jobs)
