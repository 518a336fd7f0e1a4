"""From the head of a queue to a job: ask for resources, take a submit number, freeze the spec."""

from dataclasses import dataclass
from functools import lru_cache

from platforms.model import Cause, Grant, JobId, JobSpec
from workflow.base.contexts import FinishContext, PrepareContext
from workflow.base.events import EventName
from workflow.base.states import JobState, RunMode, TaskState
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.admission.grants import Grants
from workflow.pool.admission.queues import Queues
from workflow.pool.graph.fan_out import FanOut
from workflow.pool.graph.lifecycle import TaskLifecycle, TaskMove
from workflow.pool.graph.outputs import Outputs
from workflow.pool.jobs import simulation
from workflow.pool.jobs.lifecycle import JobLifecycle
from workflow.pool.jobs.messages import JobMessages
from workflow.pool.jobs.spec import describe_resources, spec_for
from workflow.pool.model.codec import encode
from workflow.pool.model.gate import Prerequisite
from workflow.pool.model.graph import Graph
from workflow.pool.model.job import Job, JobEnd, Mark
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import RunContext, Submit, TriggeredOff
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.record import Flows, flows_text
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.concerns import Concerns
from workflow.pool.run.notices import Notices
from workflow.pool.run.status import RunStatus

_SKIPPED = {
    TaskState(state): (state, encode(FinishContext(state=state, exit_code=None)))
    for state in (JobState.SUCCEEDED, JobState.FAILED)
}


@dataclass(eq=False)
class Launcher:
    _journal: Journal
    _context: RunContext
    _graph: Graph
    _timers: Timers
    _jobs: OpenJobs
    _status: RunStatus
    _broadcasts: Broadcasts
    _concerns: Concerns
    _notices: Notices
    _queues: Queues
    _grants: Grants
    _outputs: Outputs
    _tasks: TaskLifecycle
    _fan_out: FanOut
    _lifecycle: JobLifecycle
    _messages: JobMessages

    def __post_init__(self) -> None:
        self._timers.on(Timer.SIMULATED_END, self._end_simulated)

    def release(self, most: int) -> int:
        """Launch up to `most` of the tasks that their queues have room for. Returns how many."""
        if not self._status.starts_jobs:
            return 0
        tasks = self._queues.release(most, self._status.paused)
        skipped = []
        for task in tasks:
            task.credit(self._journal.request)
            settings = self._broadcasts.settings_of(task)
            if task.taskdef.template and task.taskdef.stands_in:
                self._pass_through(task)
            elif settings.run_mode == RunMode.SKIP and self._context.mode == RunMode.LIVE:
                self._skip(task, settings)
                skipped.append(task)
            elif not self._grants.ask(task):
                self.prepare(task, None)
        if skipped:
            self._concerns.tasks_skipped(len(skipped), skipped[-1].id)
        return len(tasks)

    def prepare(self, task: Task, grant: Grant | None) -> None:
        """The task has a slot in its queue."""
        mode, settings = self._context.mode, self._broadcasts.settings_of(task)
        task.take_submit_number()
        job = self._new_job(task, mode, spec_for(task, settings, grant, self._graph, self._context))
        if task.manual:
            job.mark(Mark.TRIGGERED)
        if not self._tasks.move(TaskMove.PREPARE, task, job):
            raise AssertionError(f"{job.id} would start beside a live job")
        if job.spec and job.real:
            if grant and grant.allocation is not None:
                # It is sent with no further commit, and `weir clean` goes by this.
                job.set_platform(grant.platform)
            self._journal.emit(Submit(job.spec))
        else:
            job.set_platform(grant.platform if grant else str(mode))
            self._lifecycle.start(job, self._journal.now)
            self.set_simulated_end(job)

    def set_simulated_end(self, job: Job) -> None:
        task = self._jobs.task_of(job)
        length = simulation.run_length(self._broadcasts.settings_of(task)) if task else 0.0
        self._timers.set(Timer.SIMULATED_END, job, (job.started_at or self._journal.now) + length)

    def _end_simulated(self, job: Job) -> None:
        task, now, cycling = (
            self._jobs.task_of(job),
            self._journal.now,
            self._graph.definition.cycling,
        )
        for message in task.taskdef.outputs.values() if task else ():
            self._messages.record(job, task, "INFO", message)
        if task and simulation.fails(task, self._broadcasts.settings_of(task), cycling):
            self._lifecycle.fail(job, JobEnd(now, 1, Cause.SIMULATED, "it is set to fail here"))
        else:
            self._lifecycle.succeed(job, JobEnd(now, 0))

    def _new_job(self, task: Task, mode: RunMode, spec: JobSpec | None) -> Job:
        journal, try_number = self._journal, task.tries + 1
        job = Job(
            JobId(task.cycle, task.name, task.submit),
            task.point,
            mode,
            try_number,
            flows_text(task.flows),
            journal.now,
            task.request,
            spec,
            describe_resources(spec),
            unsaved=journal.unsaved_jobs,
        )
        job.save()
        journal.log_job(EventName.PREPARE, job, _prepare_context(mode, try_number, task.flows))
        if self._context.reference_log:
            journal.emit(TriggeredOff(_triggered_off(task, self._graph)))
        return job

    def _skip(self, task: Task, settings: TaskSettings) -> None:
        """The whole life of a job that does nothing, without the states in between."""
        taskdef, log = task.taskdef, self._journal.log
        custom, outcome = simulation.skip_outputs(taskdef, settings)
        state, finish_context = _SKIPPED[outcome]
        task.take_submit_number()
        job = self._new_job(task, RunMode.SKIP, None)
        job.skip_to(state)
        about = str(task.id), task.submit, job.request
        log(EventName.SUBMIT, None, *about)
        self._outputs.complete(task, taskdef, "submitted")
        log(EventName.START, None, *about)
        self._outputs.complete(task, taskdef, "started")
        if not settings.skip.disable_task_event_handlers:
            for event in ("submitted", "started", str(outcome)):
                self._notices.of_task(task, event, f"job {event}", job)
        for output in custom:
            self._messages.record(job, task, "INFO", taskdef.outputs[output])
        due = self._graph.lists_due(task.name, task.point)
        if due and outcome is TaskState.SUCCEEDED:
            self._fan_out.commit(task, {parameter: {} for parameter in due})
        log(EventName.FINISH, finish_context, *about)
        self._tasks.set_state(task, outcome)
        log(EventName.CLEAN, None, *about)

    def _pass_through(self, stand_in: Task) -> None:
        """Its list is empty, so all of its items have done whatever the graph expects of them."""
        taskdef = stand_in.taskdef
        for output in ("submitted", "started", *taskdef.outputs):
            self._outputs.complete(stand_in, taskdef, output)
        must_fail = TaskState.FAILED in taskdef.required_outputs
        self._tasks.set_state(stand_in, TaskState.FAILED if must_fail else TaskState.SUCCEEDED)


@lru_cache(maxsize=256)
def _prepare_context(mode: RunMode, try_number: int, flows: Flows) -> str:
    return encode(PrepareContext({"mode": mode, "try": try_number, "flows": sorted(flows)}))


def _triggered_off(task: Task, graph: Graph) -> str:
    """Cylc names a parent once for each output, and again for each `|` or family that has it."""
    conditions: set[frozenset[Prerequisite]] = set()
    for gate in task.gates:
        if not gate.dependency.suicide:
            met = [found for found, satisfied in gate.inputs() if satisfied]
            plain = gate.shape.needs == [len(gate.shape.leaves)] and not gate.dependency.label
            conditions.update([frozenset([each]) for each in met] if plain else [frozenset(met)])
    parents = [f"{graph.label(point)}/{name}" for met in conditions for point, name, _ in met]
    return f"{task.id} -triggered off {sorted(parents)} in flow {flows_text(task.flows) or 'none'}"
