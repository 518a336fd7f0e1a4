"""The scheduler's one door to job hosts. No call waits: every answer comes back as a report.

Each job has one coroutine, which takes it through the submitter and then the watcher.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from platforms.concurrency import Tasks
from platforms.doubt import Doubt, as_doubt
from platforms.files.jobfiles import OPEN_ALLOCATIONS, record_activity
from platforms.files.route_files import RouteFiles
from platforms.follow.grants import Grants
from platforms.follow.retrieval import Retrieval
from platforms.follow.watcher import Watcher
from platforms.hosts import install
from platforms.hosts.events import (
    CommandLeft,
    HostEvent,
    HostGone,
    LinkChanged,
    ProcessExited,
    StatusChanged,
)
from platforms.hosts.interface import JobHost
from platforms.hosts.registry import Hosts
from platforms.hosts.relay import Relay
from platforms.hosts.workdirs import WorkDirs
from platforms.job import CheckAlive, KillRequest, LiveJob, PollRequest, ReadStatus
from platforms.model import (
    Accepted,
    Answer,
    Exited,
    Grant,
    JobAddress,
    JobId,
    JobSpec,
    Killed,
    KnownJob,
    NodeShare,
    Platform,
    PollAnswer,
    Polled,
    Report,
    RunInfo,
    Started,
    Vacated,
    allocation_of,
)
from platforms.queues import BatchQueues
from platforms.routing import Lookup, Router
from platforms.runners.naming import job_name
from platforms.submit.limits.lines import Lines
from platforms.submit.sender import Senders
from platforms.submit.submitter import Bind, Submitter

if TYPE_CHECKING:
    from platforms.allocations.manager import Allocations

FIRST_RETRY_SECONDS = 0.1
LONGEST_RETRY_SECONDS = 30.0

Result = TypeVar("Result")


class Dispatcher:
    def __init__(
        self,
        run: RunInfo,
        lookup: Lookup,
        emit: Callable[[Report], None],
        committed: Callable[[], Awaitable[object]],
        bind: Bind,
        answer: Callable[[Answer], None] = lambda _: None,
    ) -> None:
        """`committed` returns once all that has been emitted is in the database.

        `answer` gets the grants of the run's allocations.
        """
        self._run = run
        self._lookup = lookup
        self._deliver = emit
        self._committed = committed
        self._bind = bind
        self._answer = answer
        self._tasks = Tasks()
        self._jobs: dict[JobId, LiveJob] = {}
        self._seen_out: dict[tuple[JobId, tuple[NodeShare, ...]], asyncio.Task[None]] = {}
        self._work_dirs = WorkDirs()
        self._allocations: Allocations | None = None
        self._started = False

    async def start(self) -> None:
        """Raises OSError if the run directory cannot be set up."""
        run, tasks = self._run, self._tasks
        key = install.set_up_own_run_dir(run)
        self._hosts = Hosts(run, key, self._on_host_event)
        local = self._hosts.local
        router = self._router = Router(self._lookup, self._host, local.machine, run=run)
        name_of = partial(job_name, run.workflow_id, run_key=key)
        route_files, queues = RouteFiles(run.run_dir), BatchQueues(tasks, name_of)
        self._lines = Lines(run, router, queues, tasks, name_of)
        senders = self._senders = Senders(tasks, run.workflow_id, name_of, self._lines)
        self._submitter = Submitter(
            router,
            local,
            route_files,
            senders,
            queues,
            tasks,
            self._committed,
            self._bind,
            run.tenure,
        )
        self._watcher = Watcher(router, queues, tasks, self._committed)
        self._grants_for = partial(Grants, run, router, route_files, tasks, self._committed)
        self._grants = self._grants_for(self._emit)
        self._relay = Relay(run)
        self._retrieval = Retrieval(run)
        self._hosts.local.listen()
        self._started = True

    async def close(self) -> None:
        """Let go of all jobs, which run on. Logs that are due to be copied back get their turn."""
        if self._started:
            self._started = False
            await self._tasks.close()
            await asyncio.gather(
                self._relay.close(), self._retrieval.close(), self._work_dirs.close()
            )
            if self._allocations:
                await self._allocations.close()
            await self._hosts.close()

    def has_allocations_on_record(self) -> bool:
        return os.path.isdir(f"{self._run.run_dir}/{OPEN_ALLOCATIONS}")

    def allocations(self) -> Allocations:
        """Loaded only for a run that uses them."""
        if self._allocations is None:
            from platforms.allocations.manager import Allocations
            from platforms.allocations.node import Surroundings

            start = partial(self._start_job, has_task=False)
            around = Surroundings(self._run, self._router, self._tasks, start, self._on_host_event)
            self._allocations = Allocations(around, self._answer)
        return self._allocations

    def submit(self, spec: JobSpec) -> None:
        self._take(spec, None)

    def adopt(self, jobs: Sequence[KnownJob]) -> None:
        """Carry on with the unfinished jobs of an earlier scheduler, sent or not."""
        self._hosts.local.power_cuts.suspect(jobs)
        for known in jobs:
            self._take(known.spec, known)

    def poll(self, jobs: Iterable[JobId], request: str | None = None) -> None:
        for job_id in jobs:
            job = self._jobs.get(job_id)
            if job is None:
                self._emit(Polled(job_id, PollAnswer.FINISHED, "", request))
            elif job.accepted:
                job.post(PollRequest(request))
            else:
                self._emit(Polled(job_id, PollAnswer.PREPARING, job.note, request))

    def kill(self, jobs: Iterable[JobId], request: str | None = None) -> None:
        for job_id in jobs:
            if job := self._jobs.get(job_id):
                job.post(KillRequest(request))
            else:
                self._emit(Killed(job_id, "", request))

    def withhold(self, jobs: Iterable[JobId], withheld: bool) -> None:
        """Say whether jobs that wait for a submit limit are to wait even if there is room."""
        self._lines.withhold((job for job in jobs if job in self._jobs), withheld)

    def abandon(self, job_id: JobId) -> None:
        """A person has closed the job. It is killed if it can be, and starts no more hooks."""
        self._grants.abandon(job_id)
        if job := self._jobs.get(job_id):
            job.post(KillRequest(None, wants_answer=False))

    def wind_up(self, job: JobId, grant: Grant, address: JobAddress | None) -> None:
        """For a job that has ended: clear its nodes and run its epilog. Answered by Vacated."""
        self._grants.wind_up(job, grant, address)

    def see_out(self, job: JobId, grant: Grant, tell: Callable[[Report], None]) -> None:
        """Look after a grant that the database has forgotten, unless a job comes to take it over.

        The pool knows nothing of it, so its reports go to `tell`. The last is Vacated.
        """

        async def work() -> None:
            await self._grants_for(tell).see_out(job, grant)
            del self._seen_out[job, grant.shares]
            tell(Vacated(job))

        self._stop_seeing_out(job, grant)
        self._seen_out[job, grant.shares] = self._tasks.start(work())

    def reconfigure(self, run: RunInfo | None = None) -> None:
        """After a reload: look platforms up afresh, and install the workflow's files again."""
        self._run = run or self._run
        self._router.forget()
        self._hosts.reload(self._run)
        self._lines.wake()
        if self._allocations:
            self._allocations.reconfigure()

    def _host(self, platform: Platform, name: str) -> JobHost:
        if allocation_of(name) is not None:
            return self.allocations().host(name)
        return self._hosts.get(platform, name)

    def _stop_seeing_out(self, job: JobId, grant: Grant) -> None:
        if task := self._seen_out.pop((job, grant.shares), None):
            task.cancel()

    def _take(self, spec: JobSpec, known: KnownJob | None) -> None:
        if spec.grant:
            self._stop_seeing_out(spec.job, spec.grant)
        if spec.job not in self._jobs:
            self._start_job(spec, known, self._deliver)

    def _start_job(
        self,
        spec: JobSpec,
        known: KnownJob | None,
        deliver: Callable[[Report], None],
        has_task: bool = True,
    ) -> LiveJob:
        job = self._jobs[spec.job] = LiveJob(spec, partial(self._emit_to, deliver), known)
        job.has_task = has_task
        self._tasks.start(self._see_through(job))
        return job

    async def _see_through(self, job: LiveJob) -> None:
        if removal := self._work_dirs.keep(job.id):
            await asyncio.wait([removal])
        outcome = await self._until_known(job, self._submitter.submit)
        if isinstance(outcome, Accepted):
            self._lines.follow(job, outcome.address)
            await self._follow(job)
        self._lines.ended(job)
        del self._jobs[job.id]
        job.answer_polls(PollAnswer.FINISHED)
        job.answer_kills()

    async def _follow(self, job: LiveJob) -> None:
        if job.spec.grant and not job.started:
            self._grants.run_prolog(job, job.spec.grant)
        end = await self._until_known(job, self._watcher.follow)
        explained = await self._grants.explain(job, end) if job.spec.grant else end
        if self._allocations:
            explained = await self._allocations.explain(job, explained)
        job.withdraw_remarks()
        job.emit(explained)
        if job.route:
            host = job.route.host
            self._retrieval.fetch(host, job.route.platform, end)
            if isinstance(end, Exited) and not end.exit_code and not job.spec.work_subdirectory:
                self._work_dirs.discard(host, job.id)

    async def _until_known(
        self, job: LiveJob, stage: Callable[[LiveJob], Awaitable[Result]]
    ) -> Result:
        """No error says anything about the job, so it stays open and the stage begins again."""
        seconds = FIRST_RETRY_SECONDS
        while True:
            try:
                return await stage(job)
            except Exception as error:
                if job.report_doubt(as_doubt(error)) and not isinstance(error, Doubt):
                    self._tasks.log(error)
            job.route = None
            # The stage may have woken the job itself, which must not make this a busy loop.
            await asyncio.sleep(FIRST_RETRY_SECONDS)
            await job.wait(asyncio.get_running_loop().time() + seconds)
            seconds = min(2 * seconds, LONGEST_RETRY_SECONDS)

    def _emit(self, report: Report) -> None:
        self._emit_to(self._deliver, report)

    def _emit_to(self, deliver: Callable[[Report], None], report: Report) -> None:
        record_activity(self._run.run_dir, report)
        if self._allocations and isinstance(report, Started):
            address = self._jobs[report.job].address
            self._allocations.note_start(address.host if address else "", report)
        deliver(report)

    def _on_host_event(self, host: JobHost, event: HostEvent) -> None:
        match event:
            case CommandLeft(name):
                self._relay.serve(host, name)
            case StatusChanged(job_id, enclosed) if job := self._jobs.get(job_id):
                job.post(ReadStatus(enclosed))
            case ProcessExited(job_id) if job := self._jobs.get(job_id):
                job.post(CheckAlive())
            case LinkChanged():
                for job in self._jobs.values():
                    if job.route and job.route.host is host:
                        job.post(ReadStatus())
            case HostGone():
                self._senders.forget(host)
                self._router.forget_host(host)
                for job in self._jobs.values():
                    if job.address and job.address.host == host.name:
                        job.post(CheckAlive())
