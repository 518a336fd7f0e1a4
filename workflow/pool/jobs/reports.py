"""What hosts say about jobs. A report names a job by ID, and only ever moves it forward."""

from dataclasses import dataclass

from platforms.model import (
    Accepted,
    Cause,
    Exited,
    Hook,
    HookFinished,
    HookStarted,
    JobId,
    Lost,
    Message,
    Refused,
    Remark,
    RemarkKind,
    Report,
    Requeued,
    Routed,
    Started,
    Uncertain,
    Vacated,
    Voided,
)
from workflow.base.contexts import HookContext, RemarkContext, Severity
from workflow.base.events import EventName, ExceptionType
from workflow.base.states import JobState
from workflow.cycling.model import CyclingError
from workflow.pool.jobs.lifecycle import JobLifecycle
from workflow.pool.jobs.messages import JobMessages
from workflow.pool.model.graph import Graph
from workflow.pool.model.job import Job, JobEnd, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import Drain, RunContext
from workflow.pool.model.open_jobs import OpenJobs

# Each of these causes is also a type of exception.
_NOTES: dict[str, str] = {
    Cause.TIME_LIMIT: "it ran past its time limit",
    Cause.OUT_OF_MEMORY: "it ran out of memory",
    Cause.LOST: "it ended without a word",
    Cause.CANCEL: "it was cancelled from outside Weir",
    Cause.PROLOG: "its prolog failed",
}


@dataclass(eq=False)
class Reports:
    _journal: Journal
    _context: RunContext
    _graph: Graph
    _jobs: OpenJobs
    _lifecycle: JobLifecycle
    _messages: JobMessages

    def receive(self, report: Report) -> None:
        job = self._jobs.get(report.job) or self._find_closed(report.job)
        if job and job.live:
            self._about_live_job(job, report)
        elif job:
            self._about_ended_job(job, report)

    def _find_closed(self, job_id: JobId) -> Job | None:
        try:
            return self._jobs.find(self._graph.definition.cycling.parse_point(job_id.cycle), job_id)
        except CyclingError:
            return None

    def _about_live_job(self, job: Job, report: Report) -> None:
        journal, lifecycle = self._journal, self._lifecycle
        match report:
            case Started(_, line, time) if job.read_line(line):
                if job.grant and job.grant.prolog:
                    # The script waits for its prolog, whose report a crash may have lost.
                    lifecycle.submit(job)
                    self._hook(job, HookFinished(job.id, "prolog"))
                lifecycle.start(job, time)
            case Exited():
                job.read_line(report.line)
                if report.vacated:
                    job.vacate()
                self._exited(job, report)
            case Accepted():
                job.locate(report)
                lifecycle.submit(job)
            case Message(_, line, time, severity, text) if job.read_line(line):
                lifecycle.start(job, time)
                self._messages.receive(job, severity, text, time)
            case Routed():
                job.locate(report)
            case Refused(_, reason, platform):
                if platform:
                    job.set_platform(platform)
                if Mark.KILLED not in job.marks:
                    journal.exception(job, ExceptionType.SUBMIT, Severity.ERROR, reason)
                self._never_ran(job, Cause.SUBMIT, reason)
            case Voided():
                note = "its submission was in doubt, and has been made void"
                journal.exception(job, ExceptionType.SUBMIT, Severity.WARNING, note)
                self._never_ran(job, Cause.VOIDED, note)
            case Uncertain(_, reason) if job.state is JobState.PREPARING:
                self._remark(job, RemarkKind.RUNNER, f"its submission is in doubt: {reason}")
            case Remark(_, kind, text):
                self._remark(job, kind, text)
            case Lost(_, cause, note, displaced):
                note = note or _NOTES.get(cause, cause)
                if displaced and Mark.KILLED not in job.marks:
                    job.mark(Mark.DISPLACED)
                    journal.exception(job, ExceptionType.EVICTED, Severity.WARNING, note)
                else:
                    self._explain_end(job, cause, note)
                end = JobEnd(journal.now, None, cause, note)
                lifecycle.fail(job, end, started=job.started_at is not None)
            case Requeued(_, note):
                note = note or "the batch system requeued the job"
                journal.exception(job, ExceptionType.REQUEUE, Severity.WARNING, note)
                lifecycle.requeue(job)
            case HookStarted() | HookFinished():
                lifecycle.submit(job)
                self._hook(job, report)

    def _about_ended_job(self, job: Job, report: Report) -> None:
        match report:
            case Accepted() if job.runner_id is None or job.open:
                job.locate(report)
            case HookStarted() | HookFinished() if job.open:
                self._hook(job, report)
            case Remark(_, kind, text) if job.open:
                self._remark(job, kind, text)
            case Vacated() if job.open and job.vacate():
                self._lifecycle.wind_up(job)
            case Message(_, line, _, severity, text) if job.read_line(line):
                self._messages.record(job, None, severity, text)
            case Exited(_, line, _, exit_code, _) if job.read_line(line):
                note = f"after it was recorded as {job.state}, it reported exit code {exit_code}"
                self._journal.exception(job, ExceptionType.LATE_REPORT, Severity.INFO, note)

    def _never_ran(self, job: Job, cause: Cause, note: str) -> None:
        """Nothing more will be heard of the job, so this ends it whatever state it has."""
        end = JobEnd(self._journal.now, None, cause, note)
        self._lifecycle.fail(job, end, started=job.state is JobState.RUNNING)

    def _exited(self, job: Job, report: Exited) -> None:
        time, code, cause = report.time, report.exit_code, report.cause
        if code == 0:
            self._lifecycle.succeed(job, JobEnd(time, 0), report.lists)
            return
        self._lifecycle.start(job, time)
        if note := _NOTES.get(cause):
            self._explain_end(job, cause, note)
        note = note or f"it exited with code {code}" + (
            f" ({cause})" if cause != Cause.ERROR else ""
        )
        self._lifecycle.fail(job, JobEnd(time, code, cause or Cause.ERROR, note))

    def _explain_end(self, job: Job, cause: str, note: str) -> None:
        if Mark.KILLED not in job.marks and Mark.EVICTED not in job.marks:
            kind = ExceptionType(cause) if cause in _NOTES else ExceptionType.LOST
            self._journal.exception(job, kind, Severity.ERROR, note)

    def _remark(self, job: Job, kind: str, text: str) -> None:
        if job.remark(kind, text):
            self._journal.log_job(EventName.REMARK, job, RemarkContext(kind=kind, note=text))

    def _hook(self, job: Job, report: HookStarted | HookFinished) -> None:
        start, finish = EventName(f"{report.hook}-start"), EventName(f"{report.hook}-finish")
        if job.mark(start):
            self._journal.log_job(start, job)
        if isinstance(report, HookStarted):
            return
        failed = report.failed_nodes
        if job.mark(finish):
            self._journal.log_job(finish, job, HookContext(failed=failed) if failed else None)
        if report.hook == Hook.PROLOG and not failed:
            job.mark(Mark.PROLOG_PASSED)
        if failed and job.grant:
            reason = f"the {report.hook} of {self._context.workflow_id}//{job.id} failed"
            self._journal.emit(Drain(job.grant.platform, failed, reason, job.grant.ticket))
