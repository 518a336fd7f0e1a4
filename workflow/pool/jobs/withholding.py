"""A job that waits for a submit limit has not been sent, so a pause, a hold or a stop keeps it."""

from platforms.model import Remark, RemarkKind, Report
from workflow.base.states import JobState
from workflow.pool.model.job import Job, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import Withhold
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.run.status import RunStatus


class Withholding:
    def __init__(self, journal: Journal, jobs: OpenJobs, status: RunStatus) -> None:
        self._journal = journal
        self._jobs = jobs
        self._status = status
        # The jobs that wait, and whether the dispatcher has been told to withhold each.
        self._waiting: dict[Job, bool] = {}
        # Those that have begun to wait in this step.
        self._new: list[Job] = []
        self._left_last_time = 0
        # Those that may have been waiting under the last scheduler, and have not said so again.
        self._inherited: set[Job] = set()
        self._due = False

    @property
    def count(self) -> int:
        """How many jobs a stop need not wait for. The next scheduler sends them."""
        return sum(self.is_withheld(job) for job in self._waiting if job not in self._inherited)

    def resume(self) -> None:
        """The new dispatcher knows of no limit, and would send them at once.

        Remarks are not stored by kind, so this takes each unsent job that had any.
        """
        live = self._jobs.live()
        inherited = [job for job in live if job.state is JobState.PREPARING and job.note]
        self._inherited, self._waiting = set(inherited), dict.fromkeys(inherited, False)
        self._due = True

    def follow(self, report: Report) -> None:
        is_news = isinstance(report, Remark) and report.kind == RemarkKind.SUBMIT_LIMIT
        if is_news and (job := self._jobs.get(report.job)):
            self._waiting.setdefault(job, False)
            self._new.append(job)
            self._inherited.discard(job)

    def reconsider(self) -> None:
        self._due = True

    def review(self) -> None:
        """At the end of each step."""
        due, self._due = self._due or not self._status.starts_jobs, False
        new, self._new = self._new, []
        wanted = {job: self.is_withheld(job) for job in (self._waiting if due else new)}
        if not wanted:
            return
        changed = [job for job, withheld in wanted.items() if self._waiting[job] != withheld]
        for withheld in (True, False):
            if jobs := tuple(job.id for job in changed if wanted[job] == withheld):
                self._journal.emit(Withhold(jobs, withheld))
        self._waiting |= wanted
        # Those that have been sent go once they may be half of all.
        if due or len(self._waiting) > 2 * self._left_last_time:
            self._waiting = {job: each for job, each in self._waiting.items() if self._waits(job)}
            self._left_last_time = len(self._waiting)
            self._inherited.intersection_update(self._waiting)

    def is_withheld(self, job: Job) -> bool:
        if not self._waits(job) or Mark.KILLED in job.marks:
            return False
        task, status = self._jobs.task_of(job), self._status
        kept_back = status.paused or (task is not None and task.held)
        return not status.starts_jobs or (kept_back and Mark.TRIGGERED not in job.marks)

    def _waits(self, job: Job) -> bool:
        if job in self._inherited:
            return job.state is JobState.PREPARING
        return RemarkKind.SUBMIT_LIMIT in job.remarks
