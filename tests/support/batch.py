"""Drive a job runner as the host agent does: run its commands in bash, and hand it the replies."""

import itertools
import os
import shlex
import subprocess
from pathlib import Path

from platforms.model import JobId, JobSpec, Platform
from platforms.runners.base import Reply, Submission, Submitted, Unknown
from platforms.runners.naming import job_name
from platforms.runners.registry import runner_for
from tests.support.waiting import wait_until


def platform(job_runner, **settings):
    """Underscores in the names of `settings` stand for spaces."""
    spelt = {"minimum query interval": 0.0} | {
        name.replace("_", " "): value for name, value in settings.items()
    }
    return Platform("cluster", ("localhost",), "localhost", job_runner, spelt)


class Batch:
    def __init__(self, job_runner, folder, *, environment=None, enter=(), **settings):
        self.runner = runner_for(platform(job_runner, **settings))
        self.folder = Path(folder)
        self._bin = self.folder / "bin"
        self._bin.mkdir(parents=True, exist_ok=True)
        self.environment = {
            "HOME": str(self.folder),
            "PATH": f"{self._bin}:{os.environ['PATH']}",
            **(environment or {}),
        }
        self._enter = enter
        self._numbers = itertools.count(1)

    def job(self, script="", **spec):
        """Write a job that notes each of its starts, and then runs `script`."""
        job_id = JobId("1", f"t{next(self._numbers)}", 1)
        folder = self.folder / "log/job" / str(job_id)
        folder.mkdir(parents=True)
        name = job_name("flow/run1", job_id, str(self.folder))
        job = Submission(JobSpec(job_id, "cluster", {}, {}, **spec), name, str(folder))
        start = f"{self.runner.own_id(job)} {self.runner.own_restart_count()}"
        lines = [
            "#!/bin/bash",
            *self.runner.directives(job),
            f"CYLC_TASK_LOG_DIR={shlex.quote(job.job_dir)}",
            f'echo "{start}" >> "$CYLC_TASK_LOG_DIR/starts"',
            *self.runner.prologue(job),
            script,
        ]
        Path(job.script).write_text("\n".join(lines) + "\n")
        return job

    def directives(self, **spec):
        return self.runner.directives(self.job(**spec))

    def starts(self, job):
        """What the job took for its ID and its restart count, at each start."""
        path = Path(job.job_dir, "starts")
        return path.read_text().splitlines() if path.exists() else []

    def run(self, command):
        done = subprocess.run(
            [*self._enter, "bash", "-c", command],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        return Reply(done.returncode, done.stdout, done.stderr)

    def submit(self, job):
        return self.runner.read_submit(self.run(self.runner.submit_command(job)))

    def accepted(self, job):
        outcome = self.submit(job)
        assert isinstance(outcome, Submitted), outcome
        return outcome.runner_id

    def poll(self, *runner_ids):
        return self.runner.read_poll(runner_ids, self.run(self.runner.poll_command(runner_ids)))

    def kill(self, *runner_ids):
        return self.runner.read_kill(runner_ids, self.run(self.runner.kill_command(runner_ids)))

    def find(self, job):
        return self.runner.read_find(job, self.run(self.runner.find_command(job)))

    def count(self, job):
        return self.runner.read_count(self.run(self.runner.count_command(job)))

    def reaches(self, runner_id, wanted):
        """Wait for a state: one of a type, or one equal to `wanted`."""
        seen = []

        def is_there():
            states = self.poll(runner_id)
            seen[:] = [states if isinstance(states, Unknown) else states[runner_id]]
            return isinstance(seen[0], wanted) if isinstance(wanted, type) else seen[0] == wanted

        wait_until(is_there, seen)
        return seen[0]

    def program(self, name, script):
        """Put a command of the test's own on the PATH. `calls` lists how it was called."""
        note = f'echo {name} "$@" >> {shlex.quote(str(self.folder / "calls"))}'
        (self._bin / name).write_text(f"#!/bin/bash\n{note}\n{script}\n")
        (self._bin / name).chmod(0o755)

    def answers(self, name, stdout="", stderr="", status=0):
        self.program(name, saying(stdout, stderr, status))

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


def saying(stdout="", stderr="", status=0):
    return f"printf %s {shlex.quote(stdout)}; printf %s {shlex.quote(stderr)} >&2; exit {status}"


def doorways(folder, server, *programs):
    """Make `folder` hold commands of these names that run in the server's namespaces."""
    folder.mkdir()
    variables = [f"{name}={value}" for name, value in server.environment.items()]
    for name in programs:
        command = shlex.join([*server.enter, "env", *variables, name])
        (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / name).chmod(0o755)
    return str(folder)
