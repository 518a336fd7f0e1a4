"""Ending jobs early. The wish is stored with the job, so a restart carries it out."""

from collections.abc import Iterable
from dataclasses import dataclass

from platforms.model import Cause
from workflow.base.contexts import Severity
from workflow.base.events import ExceptionType
from workflow.pool.jobs.lifecycle import JobLifecycle
from workflow.pool.jobs.reachability import Reachability
from workflow.pool.model.job import Job, JobEnd, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import Abandon, KillJobs


@dataclass(eq=False)
class Killer:
    _journal: Journal
    _lifecycle: JobLifecycle
    _reachability: Reachability

    def kill(self, jobs: list[Job], note: str, request: str | None = None) -> None:
        for job in jobs:
            if job.mark(Mark.KILLED, job.state):
                self._journal.exception(job, ExceptionType.CANCEL, Severity.ERROR, note)
        self.end(jobs, request)

    def evict(self, job: Job, reason: str) -> None:
        if job.mark(Mark.EVICTED, reason):
            self._journal.exception(job, ExceptionType.EVICTED, Severity.WARNING, reason)
            self.end([job])

    def abandon(self, job: Job) -> None:
        """Close a job on a person's word. Its grant is freed with no epilog."""
        note = "it was closed on request, while it may still have been running"
        job.mark(Mark.KILLED, job.state)
        job.vacate()
        self._reachability.forget(job)
        self._journal.exception(job, ExceptionType.CANCEL, Severity.ERROR, note)
        self._journal.emit(Abandon(job.id))
        if job.live:
            end = JobEnd(self._journal.now, None, Cause.ABANDONED, note)
            self._lifecycle.fail(job, end, started=job.started_at is not None)
        else:
            self._lifecycle.wind_up(job)

    def end(self, jobs: Iterable[Job], request: str | None = None) -> None:
        """For jobs that are marked as killed or evicted. Hosts answer the request, if given one."""
        real = []
        for job in jobs:
            if job.real:
                real.append(job.id)
            else:
                self._lifecycle.fail(job, JobEnd(self._journal.now))
        if real:
            self._journal.emit(KillJobs(tuple(real), request))
