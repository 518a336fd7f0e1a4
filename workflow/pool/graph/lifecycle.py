"""A task's states, the moves between them, and what each move brings about.

Held, queued and runahead are flags beside the states. The table is at the foot of this file.
"""

from dataclasses import dataclass
from enum import StrEnum

from workflow.base.contexts import Severity
from workflow.base.events import EventName, ExceptionType
from workflow.base.states import FINAL_STATES, JobState, TaskState
from workflow.pool.admission.holds import Holds
from workflow.pool.admission.retries import Retries
from workflow.pool.graph.gates import is_doomed
from workflow.pool.graph.members import Members
from workflow.pool.graph.outputs import Outputs, is_complete, missing_outputs
from workflow.pool.model.graph import Graph
from workflow.pool.model.job import Job, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.machine import Move, StateMachine
from workflow.pool.model.messages import RunContext
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.record import Departure, Record
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.notices import Notices
from workflow.pool.run.status import RunStatus


class TaskMove(StrEnum):
    # These follow the task's job, which they are given.
    PREPARE = "prepare"
    SUBMIT = "submit"
    START = "start"
    REQUEUE = "requeue"
    SUCCEED = "succeed"
    FAIL = "fail"
    SUBMIT_FAIL = "submit-fail"

    EXPIRE = "expire"
    SUICIDE = "suicide"
    RERUN = "rerun"
    SET_SUCCEEDED = "set succeeded"
    SET_FAILED = "set failed"
    SET_SUBMIT_FAILED = "set submit-failed"
    SET_EXPIRED = "set expired"


_SET_MOVES = {state: TaskMove(f"set {state}") for state in FINAL_STATES}


@dataclass(eq=False)
class TaskLifecycle:
    _journal: Journal
    _context: RunContext
    _graph: Graph
    _timers: Timers
    _jobs: OpenJobs
    _status: RunStatus
    _notices: Notices
    _holds: Holds
    _retries: Retries
    _outputs: Outputs
    _members: Members

    def __post_init__(self) -> None:
        self._machine = MACHINE
        self._timers.on(Timer.EXPIRE, lambda task: self.move(TaskMove.EXPIRE, task))

    def move(self, name: TaskMove, record: Record, *job: Job) -> bool:
        return self._machine.move(name, self, record, *job)

    def set_state(self, record: Record, state: TaskState) -> None:
        """`weir set` and skip mode need no job to reach a final state."""
        self._machine.move(_SET_MOVES[state], self, record)

    def commit_suicide(self, task: Task) -> None:
        if task.departure or not is_doomed(task):
            return
        if not self._graph.definition.scheduler.experimental.expires_on_suicide:
            self._members.dismiss(task, Departure.SUICIDE)
        elif task.state is not TaskState.EXPIRED:
            self.move(TaskMove.SUICIDE, task)

    def leave_if_complete(self, task: Task) -> bool:
        if is_complete(task, task.taskdef):
            self._members.dismiss(task, Departure.COMPLETE)
        elif task.state in FINAL_STATES and self._graph.is_orphan(task):
            self._members.dismiss(task, Departure.ORPHANED)
        return task.departure is not None

    def report_incomplete(self, task: Task) -> None:
        missing = ", ".join(missing_outputs(task)) or task.taskdef.completion.text
        note = f"it ended as {task.state}, without: {missing}"
        self._journal.exception(task.id, ExceptionType.INCOMPLETE, Severity.WARNING, note)

    def _has_no_live_job(self, task: Task, job: Job) -> bool:
        return not self._jobs.leftovers(task)

    def _has_a_retry_left(self, task: Task, job: Job) -> bool:
        return self._retries.allow(task, job)

    def _is_not_triggered(self, task: Task) -> bool:
        return not task.manual

    def _prepared(self, task: Task, job: Job) -> None:
        self._members.stop_waiting(task)
        self._jobs.add(job, task)

    def _submitted(self, task: Task, job: Job) -> None:
        self._outputs.complete(task, task.taskdef, "submitted")
        self._notices.of_task(task, "submitted", "job submitted", job)

    def _started(self, task: Task, job: Job) -> None:
        self._retries.job_started(task)
        self._outputs.complete(task, task.taskdef, "started")
        self._notices.of_task(task, "started", "job started", job)

    def _retrying(self, task: Task, job: Job) -> None:
        self._jobs.detach(task)
        self._retries.begin(task, job)
        if Mark.KILLED in job.marks:
            self._holds.hold(task)
        self._members.start_waiting(task)

    def _job_ended(self, task: Task, job: Job) -> None:
        killed_while = job.marks.get(Mark.KILLED)
        if killed_while == JobState.PREPARING and task.state is not TaskState.SUCCEEDED:
            self._holds.hold(task)
        event = handler_event(task.state)
        self._notices.of_task(task, event, f"job {event}", job)
        self._ended(task)

    def _expired(self, task: Task) -> None:
        self._journal.log_task(EventName.EXPIRE, task)
        self._notices.of_task(task, "expired", "Task expired: will not submit job")
        self._ended(task)

    def _rerunning(self, task: Task) -> None:
        if not task.manual:
            self._members.start_waiting(task)

    def _ended(self, record: Record) -> None:
        if not isinstance(task := record, Task):
            return
        self._jobs.detach(task)
        self._members.stop_waiting(task)
        self._outputs.complete(task, task.taskdef, str(task.state))
        if task.state is TaskState.SUCCEEDED:
            self._status.task_succeeded(task)
        elif task.state is TaskState.FAILED and self._context.abort_on_failure:
            expected = self._graph.definition.scheduler.events.expected_task_failures
            if str(task.id) not in expected:
                self._status.abort(
                    f"{task.id} has failed, and the run was told to abort if any does"
                )
        if not self.leave_if_complete(task):
            self.report_incomplete(task)


def handler_event(output: str) -> str:
    """What handlers and mail call the completion of an output."""
    return "submission failed" if output == TaskState.SUBMIT_FAILED else str(output)


_M, _S, _L = TaskMove, TaskState, TaskLifecycle
_UNSTARTED = [_S.PREPARING, _S.SUBMITTED]

MACHINE: StateMachine[TaskMove] = StateMachine(
    TaskState,
    [
        Move(_M.PREPARE, [_S.WAITING], _S.PREPARING, _L._prepared, _L._has_no_live_job),
        Move(_M.SUBMIT, [_S.PREPARING], _S.SUBMITTED, _L._submitted),
        Move(_M.START, [_S.SUBMITTED], _S.RUNNING, _L._started),
        Move(_M.REQUEUE, [_S.RUNNING], _S.SUBMITTED),
        Move(_M.SUCCEED, [_S.RUNNING], _S.SUCCEEDED, _L._job_ended),
        Move(_M.FAIL, [_S.RUNNING], _S.WAITING, _L._retrying, _L._has_a_retry_left),
        Move(_M.FAIL, [_S.RUNNING], _S.FAILED, _L._job_ended),
        Move(_M.SUBMIT_FAIL, _UNSTARTED, _S.WAITING, _L._retrying, _L._has_a_retry_left),
        Move(_M.SUBMIT_FAIL, _UNSTARTED, _S.SUBMIT_FAILED, _L._job_ended),
        Move(_M.EXPIRE, [_S.WAITING], _S.EXPIRED, _L._expired, _L._is_not_triggered),
        # An incomplete task stays in the pool, where a trigger or another flow may find it.
        Move(_M.RERUN, FINAL_STATES, _S.WAITING, _L._rerunning),
        # With `[experimental]expire triggers`; otherwise a suicide leaves in the state it has.
        Move(_M.SUICIDE, TaskState, _S.EXPIRED, _L._expired),
        *(Move(name, TaskState, state, _L._ended) for state, name in _SET_MOVES.items()),
    ],
)
