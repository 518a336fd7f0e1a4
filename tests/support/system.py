"""For tests of the whole product: gates that hold real jobs, and checks on what those did."""

import fcntl
import os
import shlex
import shutil
import signal
import time

from tests.support.engine import events, lines
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from workflow.client import Run

# Otherwise the default queue lets only 100 jobs be active at once.
NO_QUEUE_LIMIT = "[[queues]]\n[[[default]]]\nlimit = 0"


class Gate:
    """The shell command `wait` blocks, using no CPU, until the test opens the gate."""

    def __init__(self, path):
        self._file = path.open("w")
        fcntl.flock(self._file, fcntl.LOCK_EX)
        self._arrivals = path.with_suffix(".arrivals")
        self.wait = (
            f"echo >>{shlex.quote(str(self._arrivals))}; flock -s {shlex.quote(str(path))} true"
        )

    def until_reached(self, count=1):
        wait_until(lambda: len(lines(self._arrivals)) >= count, f"{count} at {self._arrivals.stem}")

    def open(self):
        self._file.close()


class SlurmCommands:
    """A folder of wrappers that reach a cluster from any login, and count their calls."""

    def __init__(self, folder, cluster):
        self.folder = folder
        self.cluster = cluster
        folder.mkdir()
        for name in ("sbatch", "squeue", "scancel", "scontrol", "srun"):
            self.wrap(name)
        self.settings = (
            f"job runner = slurm\njob arrays = True\njob submission executable paths = {folder}"
        )

    def wrap(self, name, before=":"):
        """`before` is shell code that runs ahead of the real command."""
        draft = self.folder / "draft"
        draft.write_text(
            f"#!/bin/bash\nexport SLURM_CONF={self.cluster.environment['SLURM_CONF']}\n{before}\n"
            f'{shlex.join([*self.cluster.enter, shutil.which(name)])} "$@"\nstatus=$?\n'
            f"((status == 0)) || echo {name} failed >>{self.folder}/calls\n"
            f"echo {name} >>{self.folder}/calls\nexit $status\n"
        )
        draft.chmod(0o755)
        draft.replace(self.folder / name)

    def count(self, name):
        """How many calls have returned."""
        return lines(self.folder / "calls").count(name)


def kill_on_sight(pid, path):
    """SIGKILL as soon as the path exists. The usual wait would let a whole batch go by."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not path.exists():
        assert time.monotonic() < deadline, f"gave up waiting for {path}"
        time.sleep(0.0005)
    os.kill(pid, signal.SIGKILL)


def ssh_platform(host, settings=""):
    return f"[platforms]\n[[{host.name}]]\nssh command = {host.ssh_command}\n{settings}\n"


def far_run(host):
    return host.home / "weir-run/flow"


def members(count, name="m"):
    """To follow a definition: a parameter, so that `t<m>` stands for `t0`, `t1` and so on."""
    return f"[task parameters]\n{name} = 0..{count - 1}\n[[templates]]\n{name} = %({name})d\n"


def first_jobs(count, name="t"):
    return [f"1/{name}{number}/01" for number in range(count)]


def jobs(run):
    return {job.id: job for job in Run(run).jobs()}


def states(run):
    return {job.id: job.state for job in Run(run).jobs()}


def last_words(run, job):
    """The last line that the script printed. The job's own note of its end follows it."""
    return lines(run.path / f"log/job/{job}/job.out")[-2]


def story(run, task):
    return [event.name for event in events(run, task=task)]


def until_events(run, name, count, timeout=PATIENCE_SECONDS):
    wait_until(lambda: len(events(run, name=name)) >= count, f"{count} {name} events", timeout)


def until_reason(run, task, kind):
    """Return the message of the task's first reason of that kind."""

    def messages():
        return [reason.message for reason in Run(run).why(task).reasons if reason.kind == kind]

    return wait_until(messages, f"{task} to wait for the reason `{kind}`")[0]


def until_completed(weir, run, timeout=170):
    wait_until(lambda: not weir.scheduler_pid(run.id), f"{run.id} to end", timeout)
    ending = list(Run(run).events())[-1]
    log = "\n".join(lines(run.path / "log/scheduler/log")[-30:])
    assert (ending.name, ending.context.get("kind")) == ("shutdown", "completed"), log


def assert_ran_once(run, share, tasks):
    """By the scripts' own record, each task ran once, as the job that is on record as a success.

    Any other job must have been made void, which is how a crash in mid-submission is settled.
    """
    ran = lines(share / "ran")
    assert sorted(job.rpartition("/")[0] for job in ran) == sorted(tasks)
    recorded = jobs(run)
    assert {recorded.pop(job).state for job in ran} == {"succeeded"}
    assert {(job.state, job.cause) for job in recorded.values()} <= {("submit-failed", "voided")}


def task_ids(count, name="t"):
    return [f"1/{name}{number}" for number in range(count)]
