"""A job's processes are all found and ended, and no others, here and through the agent."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from platforms import closing, proc
from platforms.hosts.background import Life, Process
from platforms.model import Accepted, JobId, Killed, Message, Started
from tests.support.dispatch import AWAIT_GO, is_running
from tests.support.waiting import wait_until

# Each leaves a process outside the job's group, which writes its ID to `pids`.
SLEEPER = """bash -c 'echo $$ >>"$0"; exec sleep 300' "$CYLC_WORKFLOW_RUN_DIR/pids" """
STRAYS = [
    f"timeout 300 {SLEEPER} &",
    f"setsid {SLEEPER} &",
    f"(setsid {SLEEPER} &)",
    '(set -m; (echo $BASHPID >>"$CYLC_WORKFLOW_RUN_DIR/pids"; sleep 300; true) &)',
    f"(env -i setsid {SLEEPER} >/dev/null 2>&1 &)",
]
# Release 0.1.0 set no tag.
UNTAG = {"init-script": "ulimit -Sx unlimited"}


def leaving(strays):
    count = f'(($(wc -l <"$CYLC_WORKFLOW_RUN_DIR/pids") == {len(strays)}))'
    start = 'true >"$CYLC_WORKFLOW_RUN_DIR/pids"'
    return "\n".join([start, *strays, f"until {count}; do sleep 0.02; done", "cylc message left\n"])


def survivors(site):
    return [pid for pid in map(int, (site.there / "pids").read_text().split()) if is_running(pid)]


def host_of(site):
    return site.host(site.platform)


def leader(site, job):
    return Process.parse((site.folder(job) / "owner").read_text())


def test_a_kill_ends_what_left_the_jobs_group_and_session(site):
    other = site.submit(AWAIT_GO)
    job = site.submit(leaving(STRAYS) + "sleep 300")
    site.first(job, Message)
    assert len(survivors(site)) == len(STRAYS)
    site.kill(job)
    assert site.first(job, Killed).error == ""
    assert survivors(site) == []
    site.go()
    assert site.end(other).exit_code == 0


def test_so_it_does_for_a_job_with_no_tag(site, monkeypatch):
    monkeypatch.setattr(closing, "KILL_GRACE_SECONDS", 0.2)
    deaf_child = f"(trap '' TERM; exec env -i setsid {SLEEPER}) &"
    job = site.submit(leaving([*STRAYS[:4], deaf_child]) + "sleep 300", scripts=UNTAG)
    site.first(job, Message)
    site.kill(job)
    assert site.first(job, Killed).error == ""
    assert survivors(site) == []


def test_a_job_is_not_gone_while_a_stray_lives(site):
    job = site.submit(leaving(STRAYS[-1:]))
    assert site.end(job).exit_code == 0
    host, process = host_of(site), leader(site, job)
    wait_until(lambda: not is_running(process.pid), "the wrapper to exit")
    assert site.await_(host.probe(job, process)) is Life.LEADERLESS
    site.await_(host.signal(job, process, "TERM"))
    wait_until(lambda: not survivors(site), "the stray to end")
    assert site.await_(host.probe(job, process)) is Life.GONE


def test_a_process_that_keeps_forking_away_is_ended(site):
    beat = site.there / "beat"
    hop = 'hop() { echo >>"$CYLC_WORKFLOW_RUN_DIR/beat"; ((SECONDS < 120)); sleep 0.005; hop & }'
    job = site.submit(f"{hop}; (set -m; hop &); cylc message left; sleep 300")
    site.first(job, Message)
    wait_until(beat.exists, "the first hop")
    site.kill(job)
    assert site.first(job, Killed).error == ""
    size = beat.stat().st_size
    site.end(site.submit("sleep 0.1"))
    assert beat.stat().st_size == size


def test_a_failed_script_ends_its_own_children_while_no_scheduler_runs(site):
    job = site.submit(leaving([*STRAYS, f"{SLEEPER} &"]) + f"{AWAIT_GO}; exit 3")
    site.first(job, Message)
    site.stop()
    site.go()
    status = site.folder(job) / "job.status"
    wait_until(lambda: "CYLC_JOB_EXIT=" in status.read_text(), "the end")
    assert survivors(site) == []
    assert "WEIR_JOB_CLEARED=1\n" in status.read_text()
    site.restart()
    assert site.end(job).exit_code == 3


def test_a_time_limit_reaches_strays_while_no_scheduler_runs(rig):
    job = rig.submit(leaving(STRAYS[2:3]) + "sleep 300", time_limit_seconds=300)
    rig.first(job, Message)
    rig.stop()
    # As `timeout` does.
    os.killpg(leader(rig, job).pid, signal.SIGXCPU)
    wait_until(lambda: not survivors(rig), "the stray to end")
    rig.restart()
    assert rig.end(job).cause == "timelimit"


def test_a_service_started_as_the_manual_says_is_left_running(site):
    service = f"(ulimit -Sx unlimited; env -u CYLC_TASK_LOG_DIR setsid -f {SLEEPER})"
    assert site.end(site.submit(leaving([service]) + "exit 3")).exit_code == 3
    (pid,) = survivors(site)
    os.kill(pid, signal.SIGKILL)


def test_the_group_of_a_stranger_with_the_jobs_old_id_is_left_alone(site):
    site.end(site.submit())
    host, job = host_of(site), JobId("1", "old", 1)
    command = ["bash", "-c", "cat <&0 >/dev/null & echo $!"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, **pipes) as stranger:
        member = int(stranger.stdout.readline())
        stranger.wait()
        process = Process(stranger.pid, "1", host.boot, host.machine)
        site.await_(host.signal(job, process, "KILL"))
        assert site.await_(host.probe(job, process)) is Life.GONE
        assert is_running(member)


INNER = """
[scheduling]
    [[graph]]
        R1 = inner
[runtime]
    [[inner]]
        execution time limit = PT5M
        script = echo $$ >~/inner.new; mv ~/inner.new ~/inner.pid; until [[ -e ~/go ]]; do sleep 0.05; done
"""  # noqa: E501


@pytest.mark.parametrize("scripts", [{}, UNTAG], ids=["tagged", "untagged"])
def test_a_run_that_the_job_started_outlives_a_kill(site, tmp_path, scripts):
    home = tmp_path / "inner"
    (home / "source").mkdir(parents=True)
    (home / "source/flow.cylc").write_text(INNER)
    weir = f"env -u WEIR_RUN_ROOT HOME={home} {sys.executable} -m workflow"
    job = site.submit(f"{weir} vip {home}/source; cylc message started; sleep 300", scripts=scripts)
    try:
        site.first(job, Message)
        wait_until((home / "inner.pid").exists, "the inner job")
        site.kill(job)
        assert site.first(job, Killed).error == ""
        timeout = proc.stat(int((home / "inner.pid").read_text())).parent
        scheduler = proc.stat(timeout).parent
        assert "workflow" in " ".join(proc.arguments(scheduler))
    finally:
        (home / "go").touch()
    wait_until(lambda: not is_running(scheduler), "the inner run to end")
    (status,) = home.glob("weir-run/source/run1/log/job/1/inner/01/job.status")
    assert "CYLC_JOB_EXIT=SUCCEEDED" in status.read_text()


@pytest.mark.parametrize("ending", [0, 140])
def test_a_signal_that_init_script_traps_does_not_end_the_job(rig, ending):
    init = {"init-script": "trap 'cylc message checkpoint' USR1"}
    job = rig.submit(f"cylc message ready; {AWAIT_GO}; exit {ending}", scripts=init)
    rig.first(job, Message)
    os.kill(int(rig.first(job, Accepted).runner_id), signal.SIGUSR1)
    rig.first(job, Message, text="checkpoint")
    rig.go()
    assert rig.end(job).exit_code == ending


def test_an_alarm_is_recorded_as_the_jobs_end(rig):
    job = rig.submit("sleep 300")
    rig.first(job, Started)
    os.kill(int(rig.first(job, Accepted).runner_id), signal.SIGALRM)
    rig.end(job)
    assert "CYLC_JOB_EXIT=ALRM\n" in Path(rig.folder(job), "job.status").read_text()
