"""A real Dispatcher on its own loop, driven from a plain test, with every report kept.

with Rig(tmp_path) as rig:
    job = rig.submit("echo hello")
    assert rig.end(job).exit_code == 0
"""

import asyncio
import itertools
import logging
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from platforms.dispatcher import Dispatcher
from platforms.model import (
    Accepted,
    Exited,
    JobId,
    JobSpec,
    KnownJob,
    Lost,
    Platform,
    Refused,
    Routed,
    RunInfo,
    Started,
    Voided,
)
from tests.support.waiting import PATIENCE_SECONDS

ENDS = (Exited, Lost, Refused, Voided)
COUNT_RUN = 'echo "$CYLC_TASK_JOB" >>"$CYLC_WORKFLOW_RUN_DIR/runs"'
AWAIT_GO = "until [[ -e $CYLC_WORKFLOW_RUN_DIR/go ]]; do sleep 0.05; done"


def local_platform(name="localhost", job_runner="background", **settings):
    """Underscores in the names of `settings` stand for spaces."""
    spelt = {"minimum query interval": 0.0} | {
        key.replace("_", " "): value for key, value in settings.items()
    }
    return Platform(name, ("localhost",), "localhost", job_runner, spelt)


class Rig(logging.Handler):
    def __init__(self, folder, *platforms, workflow_id="flow/run1", weir_command=None):
        super().__init__(logging.ERROR)
        self.run_dir = Path(folder, "weir-run", workflow_id)
        self.run_dir.mkdir(parents=True, exist_ok=True)
        # Where jobs go unless told otherwise, and the run directory there.
        self.platform, self.there = "localhost", self.run_dir
        command = weir_command or (sys.executable, "-m", "workflow")
        self.run = RunInfo(workflow_id, str(self.run_dir), tuple(command))
        self.platforms = {each.name: each for each in (local_platform(), *platforms)}
        self.specs = {}
        self.reports = []
        self._by_job = {}
        self._logged = self._errors = []
        self._names = (f"t{number}" for number in itertools.count(1))
        self._loop = asyncio.Runner()
        self._news = asyncio.Event()
        # Clear it to hold all commits back.
        self.commits = asyncio.Event()
        self.commits.set()

    def __enter__(self):
        logging.getLogger("platforms").addHandler(self)
        self.start()
        return self

    def __exit__(self, failure, *_):
        try:
            live = [job for job in self.specs if self.of(job, Accepted) and not self.of(job, ENDS)]
            self.call(self.dispatcher.kill, live)
            self.wait(lambda: all(self.of(job, ENDS) for job in live), seconds=15)
        finally:
            self.stop()
            self._loop.close()
            logging.getLogger("platforms").removeHandler(self)
        assert not self._errors

    def emit(self, record):
        """As a logging handler: an internal error fails the test."""
        self._logged.append(self.format(record))

    @contextmanager
    def errors_expected(self):
        self._logged = []
        try:
            yield self._logged
        finally:
            self._logged = self._errors

    def start(self):
        self.dispatcher = Dispatcher(
            self.run, self.platforms.get, self._keep, self._committed, self._bind
        )
        self.await_(self.dispatcher.start())

    def stop(self):
        self.await_(self.dispatcher.close())

    def restart(self):
        """Start again from what has been reported, as a scheduler does from its database."""
        self.stop()
        self.start()
        self.adopt(*(self.known(job) for job in self.specs if not self.of(job, ENDS)))

    def adopt(self, *known):
        self.specs.update({each.spec.job: each.spec for each in known})
        self.call(self.dispatcher.adopt, known)

    def known(self, job, **changes):
        where = (self.of(job, (Routed, Accepted)) or [None])[-1]
        accepted, started = self.of(job, Accepted), self.of(job, Started)
        known = KnownJob(
            self.specs[job],
            platform=where and where.platform,
            host=where and where.host,
            runner_id=accepted[0].runner_id if accepted else None,
            accepted=bool(accepted),
            started_at=started[0].time if started else None,
            lines_read=max((getattr(each, "line", 0) for each in self.of(job)), default=0),
            address=where and where.address,
        )
        return replace(known, **changes)

    def spec(self, script="true", platform=None, *, job=None, scripts=(), **fields):
        platform = platform or self.platform
        job = job or JobId("1", next(self._names), 1)
        fields.setdefault("variables", {})
        spec = self.specs[job] = JobSpec(
            job, platform, {"script": script, **dict(scripts)}, **fields
        )
        return spec

    def submit(self, *args, **fields):
        return self.submit_many(1, *args, **fields)[0]

    def submit_many(self, count, *args, **fields):
        specs = [self.spec(*args, **fields) for _ in range(count)]
        self.call(lambda: [self.dispatcher.submit(spec) for spec in specs])
        return [spec.job for spec in specs]

    def kill(self, *jobs, request="k"):
        self.call(self.dispatcher.kill, jobs, request)

    def wind_up(self, job):
        self.call(self.dispatcher.wind_up, job, self.specs[job].grant, self.known(job).address)

    def poll(self, *jobs, request="p"):
        self.call(self.dispatcher.poll, jobs, request)

    def call(self, function, *args):
        async def inside():
            return function(*args)

        return self.await_(inside())

    def await_(self, work):
        return self._loop.run(work)

    def of(self, job, kind=object):
        return [report for report in self._by_job.get(job, ()) if isinstance(report, kind)]

    def kinds(self, job):
        return [type(report).__name__ for report in self.of(job)]

    def first(self, job, kind, /, **fields):
        """Wait for a report of the job."""

        def matching():
            reports = self.of(job, kind)
            return [r for r in reports if all(getattr(r, k) == v for k, v in fields.items())]

        return self.wait(matching, job=job)[0]

    def end(self, job):
        return self.first(job, ENDS)

    def wait(self, condition, seconds=PATIENCE_SECONDS, job=None):
        """Run the dispatcher until the condition holds, and return its value."""

        async def waiting():
            loop = asyncio.get_running_loop()
            deadline = loop.time() + seconds
            while not (value := condition()):
                assert not self._errors, self._errors
                assert loop.time() < deadline, self.of(job) or self.reports[-10:]
                self._news.clear()
                timer = loop.call_later(0.02, self._news.set)
                await self._news.wait()
                timer.cancel()
            return value

        return condition() or self.await_(waiting())

    def host(self, name):
        return self.dispatcher._hosts.get(self.platforms[name], name)

    def folder(self, job):
        return self.there / "log" / "job" / str(job)

    def out(self, job):
        return (self.folder(job) / "job.out").read_text(errors="replace")

    def append_status(self, job, text):
        with (self.folder(job) / "job.status").open("a") as file:
            file.write(text)

    def go(self):
        """Let the jobs that run AWAIT_GO carry on."""
        (self.there / "go").touch()

    def runs(self):
        """The jobs that have run COUNT_RUN, once for each time."""
        return sorted((self.there / "runs").read_text().split())

    def forget(self, job):
        """As if none of its reports had been committed."""
        del self._by_job[job]

    def _keep(self, report):
        self.reports.append(report)
        self._by_job.setdefault(report.job, []).append(report)
        self._news.set()

    async def _bind(self, ticket, job):
        return True

    async def _committed(self):
        await asyncio.sleep(0)
        await self.commits.wait()


class FarRig(Rig):
    """Its jobs go to an SshHost. Each has a workflow ID of its own, so that many can share one."""

    _numbers = itertools.count(1)

    def __init__(self, folder, host, *platforms, weir_command=None, **settings):
        workflow_id = f"flow/run{next(self._numbers)}"
        platforms = (host.platform(**settings), *platforms)
        super().__init__(folder, *platforms, workflow_id=workflow_id, weir_command=weir_command)
        self.platform, self.there = host.name, host.home / "weir-run" / workflow_id


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
