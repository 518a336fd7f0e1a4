"""Whether a task tries again after its job has failed, and when."""

from dataclasses import dataclass

from platforms.model import Cause, Platform
from workflow.base.contexts import RetryContext
from workflow.base.events import EventName
from workflow.base.states import JobState
from workflow.pool.model.graph import Graph
from workflow.pool.model.job import Job, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.notices import Notices


def _is_free(job: Job) -> bool:
    """None of these is the task's fault, so it goes again at once and uses no retry."""
    return job.cause in (Cause.VOIDED, Cause.EVICTED) or Mark.DISPLACED in job.marks


@dataclass(eq=False)
class Retries:
    _journal: Journal
    _graph: Graph
    _timers: Timers
    _broadcasts: Broadcasts
    _notices: Notices

    def __post_init__(self) -> None:
        self._timers.on(Timer.RETRY, self.end_delay)

    def allow(self, task: Task, job: Job) -> bool:
        if self._graph.is_orphan(task):
            return False
        return _is_free(job) or bool(self._delays_left(task, job))

    def begin(self, task: Task, job: Job) -> None:
        """Use up one of the retries that `allow` has found."""
        now, delay = self._journal.now, 0.0
        if _is_free(job):
            task.credit(job.request)
            if Mark.TRIGGERED in job.marks:
                task.trigger(job.request)
        else:
            delay = self._delays_left(task, job)[0]
            task.retry_at = now + delay
            self.set_timer(task)
            if job.state is JobState.SUBMIT_FAILED:
                task.submit_tries += 1
                event, what = "submission retry", "submission failed"
            else:
                task.tries += 1
                event, what = "retry", "failed"
            self._notices.of_task(task, event, f"job {what}, retrying in {delay:g} s", job)
        self._journal.log_job(EventName.RETRY, job, RetryContext(delay=delay, at=now + delay))

    def carry_over(self, task: Task, tries: int, submit_tries: int, due: float | None) -> None:
        """For a task that is imported. Its timer is set when the run starts."""
        task.tries, task.submit_tries, task.retry_at = tries, submit_tries, due

    def job_started(self, task: Task) -> None:
        task.submit_tries = 0

    def set_timer(self, task: Task) -> None:
        if task.retry_at is not None:
            self._timers.set(Timer.RETRY, task, task.retry_at)

    def end_delay(self, task: Task) -> None:
        if task.retry_at is not None:
            task.retry_at = None
            self._timers.cancel(Timer.RETRY, task)

    def follow_timers(self) -> None:
        """After they have been shifted with the clock."""
        for task, when in self._timers.all_of(Timer.RETRY):
            task.retry_at = when

    def _delays_left(self, task: Task, job: Job) -> tuple[float, ...]:
        settings = self._broadcasts.settings_of(task)
        if job.state is not JobState.SUBMIT_FAILED:
            return settings.execution_retry_delays[task.tries :]
        return (settings.submission_retry_delays or self._platform_delays(job))[task.submit_tries :]

    def _platform_delays(self, job: Job) -> tuple[float, ...]:
        name = job.platform or (job.spec.platform if job.spec else "")
        found = self._graph.definition.site.platform(name)
        return found.config.submission_retry_delays if isinstance(found, Platform) else ()
