"""A job's states, and what each move brings about. Its task, if it still has one, follows.

A move that was never reported is implied first. The table is at the foot of this file.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from platforms.model import Cause, FreeGrant, ListFile
from workflow.base.contexts import FinishContext, Severity, SubmitContext
from workflow.base.events import EventName, ExceptionType
from workflow.base.states import JobState
from workflow.definition.items.lists import BadList
from workflow.pool.graph.fan_out import FanOut
from workflow.pool.graph.lifecycle import TaskLifecycle, TaskMove
from workflow.pool.jobs.lists import text_made
from workflow.pool.model.graph import Graph
from workflow.pool.model.job import Job, JobEnd, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.machine import Move, StateMachine
from workflow.pool.model.messages import WindUp
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.notices import Notices


class JobMove(StrEnum):
    SUBMIT = "submit"
    START = "start"
    REQUEUE = "requeue"
    SUCCEED = "succeed"
    FAIL = "fail"
    SUBMIT_FAIL = "submit-fail"


_TASK_FOLLOWS = {
    JobState.SUCCEEDED: TaskMove.SUCCEED,
    JobState.FAILED: TaskMove.FAIL,
    JobState.SUBMIT_FAILED: TaskMove.SUBMIT_FAIL,
}
_TIMEOUTS = (Timer.SUBMISSION_TIMEOUT, Timer.EXECUTION_TIMEOUT)


@dataclass(eq=False)
class JobLifecycle:
    _journal: Journal
    _graph: Graph
    _timers: Timers
    _jobs: OpenJobs
    _broadcasts: Broadcasts
    _notices: Notices
    _tasks: TaskLifecycle
    _fan_out: FanOut

    def __post_init__(self) -> None:
        for kind in _TIMEOUTS:
            self._timers.on(kind, partial(self._time_out, kind))

    def submit(self, job: Job) -> None:
        if job.state is JobState.PREPARING:
            MACHINE.move(JobMove.SUBMIT, self, job)

    def start(self, job: Job, time: float) -> None:
        self.submit(job)
        if job.state is JobState.SUBMITTED:
            MACHINE.move(JobMove.START, self, job, time)

    def requeue(self, job: Job) -> None:
        if job.state is JobState.RUNNING:
            MACHINE.move(JobMove.REQUEUE, self, job)

    def succeed(self, job: Job, end: JobEnd, files: Sequence[ListFile] = ()) -> None:
        """Its script has. A producer's job fails after all, unless each of its lists is good."""
        self.start(job, end.time)
        due = self._graph.lists_due(job.id.task, job.point)
        if due and (task := self._jobs.task_of(job)):
            try:
                texts = {parameter: text_made(job, parameter, files) for parameter in due}
                lists = self._fan_out.read(task.point, task.flows, texts)
            except BadList as error:
                self._journal.exception(job, ExceptionType.ITEMS, Severity.ERROR, str(error))
                self.fail(job, end._replace(cause=Cause.ITEMS, note=str(error)))
                return
            self._fan_out.commit(task, lists)
        MACHINE.move(JobMove.SUCCEED, self, job, end)

    def fail(self, job: Job, end: JobEnd, started: bool = True) -> None:
        if started:
            self.start(job, end.time)
        if end.cause != Cause.ABANDONED:
            if Mark.KILLED in job.marks:
                end = end._replace(cause=Cause.CANCEL, note="it was killed")
            elif Mark.EVICTED in job.marks:
                end = end._replace(cause=Cause.EVICTED, note=job.marks[Mark.EVICTED])
        MACHINE.move(JobMove.FAIL if started else JobMove.SUBMIT_FAIL, self, job, end)

    def take_at_its_word(self, job: Job, message: str, time: float) -> None:
        """It says that it has ended. Its task moves on, but it is live until it really has."""
        if job.real and message == "succeeded" and self._graph.lists_due(job.id.task, job.point):
            # Its list is read only once it has ended.
            return
        job.mark(Mark.REPORTED, message)
        if not job.real:
            self.succeed(job, JobEnd(time))
        elif task := self._jobs.task_of(job):
            self._cancel_timers(job)
            self._tasks.move(
                TaskMove.FAIL if self._has_said_failed(job) else TaskMove.SUCCEED, task, job
            )

    def wind_up(self, job: Job) -> None:
        """Take the next step towards `clean`. A grant is freed only once its nodes are vacated."""
        grant = job.grant
        if grant is None:
            self._jobs.close(job)
        elif job.real and Mark.VACATED not in job.marks:
            self._journal.emit(WindUp(job.id, grant, job.whereabouts))
        else:
            self._journal.emit(FreeGrant(grant.ticket, job.id))

    def set_timeout(self, job: Job) -> None:
        for kind in _TIMEOUTS if self._timers else ():
            self._timers.cancel(kind, job)
        running = job.state is JobState.RUNNING
        kind = Timer.EXECUTION_TIMEOUT if running else Timer.SUBMISSION_TIMEOUT
        since = job.started_at if running else job.submitted_at
        task = self._jobs.task_of(job)
        seconds = task and self._timeout_seconds(kind, task)
        if seconds and since is not None and kind not in job.marks:
            self._timers.set(kind, job, since + seconds)

    def _has_said_failed(self, job: Job, end: JobEnd | None = None) -> bool:
        return job.marks.get(Mark.REPORTED, JobState.SUCCEEDED) != JobState.SUCCEEDED

    def _submitted(self, job: Job) -> None:
        job.record_submission(self._journal.now)
        where = SubmitContext(platform=job.platform, host=job.host, runner_id=job.runner_id)
        self._journal.log_job(EventName.SUBMIT, job, where)
        self._move_task(TaskMove.SUBMIT, job)

    def _started(self, job: Job, time: float) -> None:
        job.record_start(time)
        self._journal.log_job(EventName.START, job)
        self._move_task(TaskMove.START, job)

    def _requeued(self, job: Job) -> None:
        self._move_task(TaskMove.REQUEUE, job)

    def _failed_as_it_said(self, job: Job, end: JobEnd) -> None:
        note = f'it reported "{job.marks[Mark.REPORTED]}"'
        self._ended(job, end._replace(cause=Cause.MESSAGE, note=note))

    def _ended(self, job: Job, end: JobEnd) -> None:
        job.record_end(end)
        self._cancel_timers(job)
        context = FinishContext(state=job.state, exit_code=end.exit_code)
        if end.cause:
            context["cause"] = end.cause
        self._journal.log_job(EventName.FINISH, job, context)
        if task := self._jobs.task_of(job):
            self._tasks.move(_TASK_FOLLOWS[job.state], task, job)
        else:
            self._jobs.leftover_ended(job)
        self.wind_up(job)

    def _move_task(self, move: TaskMove, job: Job) -> None:
        if task := self._jobs.task_of(job):
            self._tasks.move(move, task, job)
            self.set_timeout(job)

    def _timeout_seconds(self, kind: Timer, task: Task) -> float | None:
        events = self._broadcasts.settings_of(task).events
        running = kind is Timer.EXECUTION_TIMEOUT
        return events.execution_timeout if running else events.submission_timeout

    def _time_out(self, kind: Timer, job: Job) -> None:
        if task := self._jobs.task_of(job):
            job.mark(kind)
            note = f"{kind} after {self._timeout_seconds(kind, task) or 0:g} s"
            self._journal.exception(job, ExceptionType.TIMEOUT, Severity.WARNING, note)
            self._notices.of_task(task, str(kind), note, job)

    def _cancel_timers(self, job: Job) -> None:
        for kind in (*_TIMEOUTS, Timer.SIMULATED_END) if self._timers else ():
            self._timers.cancel(kind, job)


_M, _S, _L = JobMove, JobState, JobLifecycle

MACHINE: StateMachine[JobMove] = StateMachine(
    JobState,
    [
        Move(_M.SUBMIT, [_S.PREPARING], _S.SUBMITTED, _L._submitted),
        Move(_M.START, [_S.SUBMITTED], _S.RUNNING, _L._started),
        Move(_M.REQUEUE, [_S.RUNNING], _S.SUBMITTED, _L._requeued),
        Move(_M.SUCCEED, [_S.RUNNING], _S.FAILED, _L._failed_as_it_said, _L._has_said_failed),
        Move(_M.SUCCEED, [_S.RUNNING], _S.SUCCEEDED, _L._ended),
        Move(_M.FAIL, [_S.RUNNING], _S.FAILED, _L._ended),
        Move(_M.SUBMIT_FAIL, [_S.PREPARING, _S.SUBMITTED], _S.SUBMIT_FAILED, _L._ended),
    ],
)
