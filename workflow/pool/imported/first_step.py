"""The one step that an import commits. It leaves a stopped run, which `play` then restarts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from platforms.wording import first_few
from workflow.base.errors import WeirError
from workflow.base.ids import TaskId
from workflow.base.states import Ending, TaskState
from workflow.cycling.model import CyclingError, Point
from workflow.definition.model import Definition
from workflow.pool.admission.xtriggers import EVENT_ID
from workflow.pool.imported import controls
from workflow.pool.imported.jobs import Sequels, add_jobs, follow_to_end
from workflow.pool.imported.records import record_of
from workflow.pool.imported.state import CylcJob, CylcState
from workflow.pool.imported.tasks import Arrivals
from workflow.pool.model.journal import Journal
from workflow.pool.model.messages import RunContext
from workflow.pool.model.record import Departure, Record
from workflow.pool.model.rows import Changes, JobRow, ListRow, TaskRow
from workflow.pool.parts import Parts
from workflow.pool.settle import BUDGET


class FirstStep(NamedTuple):
    changes: Changes
    # What does not carry over.
    warnings: list[str]


class _NoArchive:
    def tasks_at(self, point: int) -> Sequence[TaskRow]:
        return ()

    def lists_at(self, point: int) -> Sequence[ListRow]:
        return ()

    def points_from(self, first: int) -> Sequence[int]:
        return ()

    def job(self, point: int, name: str, submit: int) -> JobRow | None:
        return None


def first_step(
    state: CylcState,
    sequels: Sequels,
    definition: Definition,
    contexts: tuple[RunContext, RunContext],
    relocate: Callable[[str], str],
    now: float,
) -> FirstStep:
    """`contexts` are Cylc's run's and Weir's. `relocate` turns the one's paths into the other's."""
    old_context, context = contexts
    journal = Journal(0, ())
    pool = Parts(journal, definition, context, _NoArchive())
    points = {cycle: _point(pool, cycle) for cycle in {task.cycle for task in state.passages}}
    journal.now = state.began_at or now
    pool.status.start(False, context.mode)
    controls.set_points(pool, state)
    awaited = add_jobs(pool, state, points, sequels)
    controls.start_flows(pool, state)
    controls.hold_future_tasks(pool, state)
    warnings = list(controls.put_broadcasts(pool, state, relocate))

    jobs: dict[TaskId, list[CylcJob]] = defaultdict(list)
    for each in sorted(state.jobs, key=lambda job: job.id.submit):
        jobs[each.task].append(each)
    records = {task: _remember(pool, state, task, points, jobs[task]) for task in state.passages}
    arrivals = Arrivals(pool, state, old_context, relocate)
    tasks = []
    for task in state.pool:
        if not records[task].departure:
            last_job = jobs[task][-1] if jobs[task] else None
            tasks.append(arrivals.admit(records[task], last_job, awaited.get(task)))
        elif task in awaited:
            pool.jobs.add(awaited[task], None)
    for member in tasks:
        arrivals.keep_removals(member)
        pool.task_lifecycle.leave_if_complete(member)
    for job in awaited.values():
        if job.real:
            follow_to_end(pool, job, sequels)

    journal.now = max(journal.now, now)
    # Cylc does not store which tasks its runahead limit had let through.
    pool.settler.finish_walks()
    while pool.runahead.release(BUDGET):
        pool.settler.finish_walks()
    pool.status.shut_down(Ending.STOPPED, f"it was imported from Cylc's {old_context.workflow_id}")
    if state.parameters.paused:
        pool.status.pause()
    warnings += _losses(pool, state, records)
    return FirstStep(journal.take().changes, warnings)


def _point(pool: Parts, cycle: str) -> Point:
    """Folders are named after cycles, so Weir must write each as Cylc did."""
    try:
        point = pool.graph.definition.cycling.parse_point(cycle)
        problem = f'Weir would write it as "{pool.graph.label(point)}"'
        if pool.graph.label(point) == cycle:
            return point
    except CyclingError as error:
        problem = str(error)
    raise WeirError(
        f'Cylc ran the cycle "{cycle}", which does not suit the installed definition: {problem}'
        "\n  put back the cycling mode, point format and time zone that the run was started with"
    )


def _remember(
    pool: Parts, state: CylcState, task: TaskId, points: dict[str, Point], jobs: list[CylcJob]
) -> Record:
    cycle, taskdef = pool.history.cycle(points[task.cycle]), pool.graph.get(task.name)
    in_pool = state.pool.get(task)
    if taskdef and in_pool and not pool.graph.has(taskdef, cycle):
        taskdef = None
    record = record_of(cycle.point, *task, taskdef, state.passages[task], jobs, in_pool)
    pool.history.put(cycle, record)
    if record.departure is Departure.REMOVED and not record.outputs:
        # As `remove` does, so that its next parent does not run it after all.
        pool.members.ignore_past_outputs(record)
    return record


def _losses(pool: Parts, state: CylcState, records: dict[TaskId, Record]) -> Iterator[str]:
    if gone := [str(task) for task in state.pool if records[task].departure is Departure.ORPHANED]:
        yield f"the installed graph no longer has {first_few(gone)}, which leave the pool"
    if tasks := list(map(str, state.unfinished_actions)):
        yield f"Cylc's unfinished handlers, mail or log retrieval are dropped: {first_few(tasks)}"
    told = {each.cycle for each in state.broadcasts if each.path == EVENT_ID}
    if unsure := [
        str(task.id)
        for task in pool.history.tasks()
        if task.state is TaskState.WAITING and task.cycle in told
        if any(need.message is not None for need in pool.xtriggers.unmet(task))
    ]:
        yield (
            f"Cylc does not store which external triggers have come, so {first_few(unsure)} will"
            " wait for theirs; send again any that had"
        )
    if not pool.history.active:
        yield "Cylc had finished this run, so nothing is left to play"
