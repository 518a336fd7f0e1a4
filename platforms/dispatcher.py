"""The scheduler's one door to job hosts. No call waits: every answer comes back as a report.

Each job has one coroutine, which takes it through the submitter and then the watcher.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterable

from platforms.concurrency import Tasks
from platforms.files.jobfiles import record_activity
from platforms.follow.grants import Grants
from platforms.follow.watcher import Watcher
from platforms.hosts import install
from platforms.hosts.agent_host import Ears, Host
from platforms.hosts.registry import Hosts
from platforms.hosts.relay import Relay
from platforms.hosts.workdirs import WorkDirs
from platforms.job import Job
from platforms.model import (
    Exited,
    Grant,
    JobId,
    JobSpec,
    Killed,
    KnownJob,
    Lost,
    Polled,
    Refused,
    Report,
    RunInfo,
)
from platforms.queues import BatchQueues
from platforms.retrieval import Retrieval
from platforms.routing import Lookup, Router
from platforms.runners.naming import job_name
from platforms.submit.submitter import Submitter


class Dispatcher:
    def __init__(
        self,
        run: RunInfo,
        lookup: Lookup,
        emit: Callable[[Report], None],
        committed: Callable[[], Awaitable[object]],
    ) -> None:
        """`committed` returns once all that has been emitted is in the database."""
        self._run = run
        self._lookup = lookup
        self._deliver = emit
        self._committed = committed
        self._tasks = Tasks()
        self._jobs: dict[JobId, Job] = {}
        self._work_dirs = WorkDirs()
        self._started = False

    async def start(self) -> None:
        """Raises OSError if the run directory cannot be set up."""
        run, tasks = self._run, self._tasks
        key = install.set_up_own_run_dir(run)
        self._hosts = Hosts(run, key, Ears(self._on_ring, self._on_stir, self._on_reaped))
        self._router = Router(self._lookup, self._hosts.get)
        self._submitter = Submitter(self._router, tasks, self._committed, run.workflow_id, key)
        queues = BatchQueues(tasks, lambda job: job_name(run.workflow_id, job, key))
        self._watcher = Watcher(self._router, tasks, queues, self._committed)
        self._grants = Grants(run, self._router, self._hosts, tasks, self._emit)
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
            await self._hosts.close()

    def submit(self, spec: JobSpec) -> None:
        self._take(spec, None)

    def adopt(self, jobs: Iterable[KnownJob]) -> None:
        """Carry on with the unfinished jobs of an earlier scheduler, sent or not."""
        for known in jobs:
            self._take(known.spec, known)

    def poll(self, jobs: Iterable[JobId], request: str | None = None) -> None:
        for job_id in jobs:
            job = self._jobs.get(job_id)
            if job is None:
                self._emit(Polled(job_id, "finished", "", request))
            elif job.accepted:
                job.polls.append(request)
                job.wake()
            else:
                self._emit(Polled(job_id, "preparing", job.note, request))

    def kill(self, jobs: Iterable[JobId], request: str | None = None) -> None:
        for job_id in jobs:
            if job := self._jobs.get(job_id):
                job.kills.append(request)
                job.doomed = True
                job.wake()
            else:
                self._emit(Killed(job_id, "", request))

    def never_sent(self, job: JobId) -> None:
        """Its `wind_up` then runs no epilog: the nodes may be another job's by now."""
        self._grants.never_ran(job)

    def wind_up(self, job: JobId, grant: Grant) -> None:
        """For a job that has ended: clear its nodes and run its epilog. Answered by Vacated."""
        self._grants.wind_up(job, grant)

    def reconfigure(self, run: RunInfo | None = None) -> None:
        """After a reload: look platforms up afresh, and install the workflow's files again."""
        self._run = run or self._run
        self._router.forget()
        self._hosts.reload(self._run)

    def _take(self, spec: JobSpec, known: KnownJob | None) -> None:
        if spec.job not in self._jobs:
            job = self._jobs[spec.job] = Job(spec, self._emit)
            job.accepted = bool(known and known.accepted)
            self._tasks.start(self._see_through(job, known))

    async def _see_through(self, job: Job, known: KnownJob | None) -> None:
        try:
            await self._submit_and_follow(job, known)
        except Exception as error:
            # A site's own runner can raise anything, and no job may be left without an outcome.
            self._tasks.log(error)
            problem = f"internal error: {error!r}"
            job.answer_kills(problem)
            job.emit(Lost(job.id, "lost", problem) if job.accepted else Refused(job.id, problem))
        del self._jobs[job.id]
        job.answer_polls("finished")
        job.answer_kills()

    async def _submit_and_follow(self, job: Job, known: KnownJob | None) -> None:
        if removal := self._work_dirs.keep(job.id):
            await asyncio.wait([removal])
        submitter = self._submitter
        placed = await (submitter.resume(job, known) if known else submitter.submit(job))
        if placed is None:
            if job.spec.grant and not (known and known.accepted):
                self._grants.never_ran(job.id)
            return
        if job.spec.grant and not (known and known.started_at is not None):
            self._grants.run_prolog(job, job.spec.grant)
        end = await self._watcher.follow(job, placed, known.lines_read if known else 0)
        job.withdraw_remarks()
        job.emit(self._grants.explain(end))
        if isinstance(job.host, Host):
            self._retrieval.fetch(job.host, placed.route.platform, end)
            if isinstance(end, Exited) and not end.exit_code and not job.spec.work_subdirectory:
                self._work_dirs.discard(job.host, job.id)

    def _emit(self, report: Report) -> None:
        record_activity(self._run.run_dir, report)
        self._deliver(report)

    def _on_ring(self, host: Host, bell: str, status: bytes | None = None) -> None:
        if bell.startswith("@"):
            self._relay.serve(host, bell[1:])
            return
        try:
            job = self._jobs.get(JobId.parse(bell.replace(",", "/")))
        except ValueError:
            return
        if job:
            job.ring(status)

    def _on_stir(self, host: Host) -> None:
        for job in self._jobs.values():
            if job.host is host:
                job.ring()

    def _on_reaped(self, job_id: JobId) -> None:
        if job := self._jobs.get(job_id):
            job.suspect = True
            job.wake()
