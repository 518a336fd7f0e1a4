"""A task of Cylc's pool joins Weir's, with what it had gathered and what it still waits for."""

from collections.abc import Callable
from dataclasses import dataclass

from workflow.base.ids import TaskId
from workflow.base.states import ACTIVE_STATES, FAILED_STATES, JobState, TaskState
from workflow.pool.admission.signatures import needs_of
from workflow.pool.imported.state import CylcJob, CylcRetries, CylcState
from workflow.pool.model.gate import Prerequisite
from workflow.pool.model.job import Job
from workflow.pool.model.messages import RunContext
from workflow.pool.model.record import Departure, Record
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts


@dataclass(eq=False)
class Arrivals:
    _pool: Parts
    _state: CylcState
    # With Cylc's ID and folder, which its xtriggers' signatures may hold.
    _old_context: RunContext
    _relocate: Callable[[str], str]

    def admit(self, record: Record, last_job: CylcJob | None, job: Job | None) -> Task:
        """`job` is the one that it waits for. Every record must be in the history by now."""
        pool, old = self._pool, self._state.pool[record.id]
        cycle = pool.history.cycle(record.point)
        task = Task(record.point, record.cycle, pool.graph[record.name], record.flows)
        was_preparing = record.state in ACTIVE_STATES and job is None
        state = TaskState(job.state) if job else record.state
        run = record.as_past_run()._replace(state=TaskState.WAITING if was_preparing else state)
        record.copy_run(run)
        task.replace(record, record)
        task.late = record.id in self._state.late
        has_run = False
        if last_job and (last_job.flows == task.flows or last_job.flows & task.flows):
            has_run = True
            self._count_retries(task, last_job)
        if old.held:
            task.hold()
        if task.state is TaskState.WAITING and self._was_triggered(task) and task.retry_at is None:
            task.trigger(None)
        pool.history.put(cycle, task)
        if job:
            pool.jobs.add(job, task)
            pool.queues.occupy(task)
        pool.members.connect(cycle, task)
        self._match_prerequisites(task)
        if task.manual or was_preparing or task.retry_at or task.state is not TaskState.WAITING:
            pool.xtriggers.satisfy_all(task)
            pool.runahead.let_through(task)
        elif has_run:
            pool.xtriggers.satisfy_all(task)
        else:
            self._match_xtriggers(task)
        return task

    def keep_removals(self, task: Task) -> None:
        """Do not let it spawn its next instance again, if a person has removed that."""
        pool = self._pool
        point = pool.parents.first_parentless(task.taskdef, task.point + 1)
        following = None if point is None else pool.history.record(point, task.name)
        if following and following.departure is Departure.REMOVED:
            task.end_chain()

    def _was_triggered(self, task: Task) -> bool:
        return any(e.manual and e.flows == task.flows for e in self._state.passages[task.id])

    def _count_retries(self, task: Task, job: CylcJob) -> None:
        is_due = task.state is TaskState.WAITING and TaskState(job.state) in FAILED_STATES
        is_submission = job.state is JobState.SUBMIT_FAILED
        # In simulation mode Cylc stores no timers.
        untimed = CylcRetries(job.try_number - 1 + (is_due and not is_submission))
        execution = self._state.execution_retries.get(task.id, untimed)
        submission = self._state.submission_retries.get(task.id, CylcRetries())
        retries = submission if is_submission else execution
        due = (retries.due or job.finished_at) if is_due and retries.used else None
        self._pool.retries.carry_over(task, execution.used, submission.used, due)

    def _match_prerequisites(self, task: Task) -> None:
        """Gates are built from the history, which lacks what was set or removed by hand."""
        pool, stored = self._pool, self._state.pool[task.id].prerequisites
        satisfied: set[Prerequisite] = set()
        forced: set[Prerequisite] = set()
        has_lost_one = False
        for gate in task.gates:
            for each, has_come in () if gate.dependency.suicide else gate.inputs():
                point, name, output = each
                parent = pool.graph.get(name)
                message = parent.outputs.get(output, output) if parent else output
                in_cylc = stored.get((TaskId(pool.graph.label(point), name), message))
                if in_cylc:
                    (satisfied if has_come else forced).add(each)
                elif has_come and in_cylc is not None:
                    has_lost_one = True
        if has_lost_one and task.state is TaskState.WAITING:
            pool.members.ignore_past_outputs(task)
            forced |= satisfied
        if forced:
            pool.members.set_overrides(task, frozenset(forced))

    def _match_xtriggers(self, task: Task) -> None:
        pool, state = self._pool, self._state
        cycle = pool.history.cycle(task.point)
        olds = needs_of(task.taskdef, cycle, self._old_context, pool.graph)
        for need, old in zip(pool.xtriggers.needs(task.taskdef, task.point), olds, strict=True):
            if need.signature not in task.unsatisfied:
                continue
            if need.label in state.pool[task.id].xtriggers:
                # Its results are among the broadcasts.
                pool.xtriggers.satisfy(task, need.signature)
            elif (results := state.xtrigger_results.get(old.signature)) is not None:
                texts = {key: self._relocate(str(value)) for key, value in results.items()}
                pool.xtriggers.satisfy(task, need.signature, texts)
