"""The jobs that still need looking after, and which task each belongs to."""

from collections.abc import Iterator, Sequence

from platforms.model import JobId
from workflow.base.events import EventName
from workflow.base.ids import TaskId
from workflow.cycling.model import Point
from workflow.pool.model.codec import job_from
from workflow.pool.model.history import History
from workflow.pool.model.job import Job
from workflow.pool.model.journal import Journal
from workflow.pool.model.ordered import OrderedCounter
from workflow.pool.model.record import Record, wake
from workflow.pool.model.task import Task


class OpenJobs:
    """A job outlives its task's interest in it. One that is still live is then a leftover."""

    def __init__(self, journal: Journal, history: History) -> None:
        self._journal = journal
        self._history = history
        self._by_id: dict[JobId, Job] = {}
        self._leftovers: dict[TaskId, list[Job]] = {}
        self.by_ticket: dict[str, Job] = {}
        self.points = OrderedCounter()
        # By point and name.
        self.by_task: dict[Point, dict[str, list[Job]]] = {}

    def __iter__(self) -> Iterator[Job]:
        return iter(self._by_id.values())

    def __len__(self) -> int:
        return len(self._by_id)

    def live(self) -> list[Job]:
        return [job for job in self if job.live]

    def get(self, job_id: JobId) -> Job | None:
        return self._by_id.get(job_id)

    def find(self, point: Point, job_id: JobId) -> Job | None:
        """Any job of the run, open or closed."""
        job = self._by_id.get(job_id) or self._journal.unsaved_jobs.get(job_id)
        if job is None and (row := self._history.archive.job(point, job_id.task, job_id.submit)):
            job = job_from(row)
            job.unsaved = self._journal.unsaved_jobs
        return job

    def latest_of(self, record: Record) -> Job | None:
        return self.find(record.point, JobId(record.cycle, record.name, record.submit))

    def task_of(self, job: Job) -> Task | None:
        """None once the task has moved on."""
        task = self._history.task(job.point, job.id.task)
        return task if task and task.job is job else None

    def leftovers(self, record: Record) -> Sequence[Job]:
        """No job of the task may start while there are any."""
        return self._leftovers.get(record.id, ()) if self._leftovers else ()

    def add(self, job: Job, task: Task | None) -> None:
        job.unsaved = self._journal.unsaved_jobs
        self._by_id[job.id] = job
        self.points.add(job.point)
        self.by_task.setdefault(job.point, {}).setdefault(job.id.task, []).append(job)
        if job.grant:
            self.by_ticket[job.grant.ticket] = job
        if task:
            task.job = job
        elif job.live:
            self._leftovers.setdefault(job.task_id, []).append(job)

    def detach(self, task: Task) -> None:
        """The task has no more use for its job."""
        job, task.job = task.job, None
        if job and job.live:
            self._leftovers.setdefault(job.task_id, []).append(job)

    def leftover_ended(self, job: Job) -> None:
        leftovers = self._leftovers[job.task_id]
        leftovers.remove(job)
        if not leftovers:
            del self._leftovers[job.task_id]
        if task := self._history.task(job.point, job.id.task):
            wake(task)

    def close(self, job: Job) -> None:
        job.close()
        del self._by_id[job.id]
        self.points.remove(job.point)
        by_name = self.by_task[job.point]
        by_name[job.id.task].remove(job)
        if not by_name[job.id.task]:
            del by_name[job.id.task]
        if not by_name:
            del self.by_task[job.point]
        if job.grant:
            del self.by_ticket[job.grant.ticket]
        self._journal.log_job(EventName.CLEAN, job)
