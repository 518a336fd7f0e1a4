"""A task that is not in the pool: it has finished, was removed, or has not been spawned."""

from functools import partial

from workflow.base.ids import TaskId
from workflow.definition.model import TaskDef
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import item_key
from workflow.pool.model.record import Departure, Record
from workflow.pool.model.task import Task
from workflow.pool.queries.why import items, jobs, limits, prerequisites, waiting
from workflow.pool.queries.why.model import Finding, Kind, Rank, Subject, Wanted, Wording
from workflow.pool.queries.why.phrases import some
from workflow.pool.queries.why.question import Question


def findings(question: Question, cycle: Cycle, subject: Subject) -> list[Finding]:
    pool = question.pool
    record = cycle.records.get(subject.name)
    run = record and (record.run_in(subject.flows) if subject.flows else record)
    if pool.history.is_pruned(subject.point):
        return [Finding(Kind.REMOVED, Rank.NEVER, partial(_pruned, question, subject))]
    if record and run and run.departure in (Departure.COMPLETE, Departure.SET):
        return [jobs.ended(question, record, run)]
    taskdef = pool.graph.get(subject.name, subject.point)
    if taskdef and (unlisted := items.unlisted(question, cycle, subject, taskdef)):
        return [unlisted]
    if taskdef is None or not pool.graph.has(taskdef, cycle):
        return [Finding(Kind.PREREQUISITE, Rank.NEVER, partial(_off_graph, question, subject))]
    if run and run.departure is Departure.SUICIDE:
        return [Finding(Kind.REMOVED, Rank.NEVER, partial(_suicide, question, subject, taskdef))]
    if record and not record.flows and record.departure in (Departure.REMOVED, Departure.ORPHANED):
        return [Finding(Kind.REMOVED, Rank.BROKEN, partial(_removed, question, record))]
    if subject.point < pool.graph.first_point and 1 in subject.flows:
        return [Finding(Kind.STOP_POINT, Rank.NEVER, partial(_before_start, question, subject))]
    return _unspawned(question, cycle, subject, taskdef, record.since if record else 0)


def _unspawned(
    question: Question, cycle: Cycle, subject: Subject, taskdef: TaskDef, since: int
) -> list[Finding]:
    pool = question.pool
    if stop := limits.beyond_stop(question, subject):
        return [stop]
    gates = prerequisites.gates_outside_pool(question, cycle, taskdef, subject.flows, since)
    found = [
        prerequisites.finding(question, subject, gates) or _unreached(question, subject, taskdef)
    ]
    if subject[:2] in pool.holds.future or pool.holds.is_after_hold_point(subject.point):
        found.append(waiting.held(question, subject))
    return found


def _unreached(question: Question, subject: Subject, taskdef: TaskDef) -> Finding:
    """It needs nothing of other tasks, so what it lacks is something to spawn it."""
    pool = question.pool
    earlier = (
        _latest_instance(question, subject)
        if pool.parents.is_parentless(taskdef, subject.point)
        else None
    )
    if earlier is None and not pool.walks:
        if version := pool.additions.version_after(subject.name, subject.point):
            return Finding(Kind.REMOVED, Rank.BROKEN, partial(_added, question, subject, version))
        return Finding(Kind.REMOVED, Rank.BROKEN, partial(_no_flow, question, subject))
    if earlier and not earlier.runahead and pool.xtriggers.waits_in_sequence(earlier):
        lead = Subject(earlier.point, earlier.name, earlier.flows)
        message = (
            f"{question.id_of(subject)} has not spawned: its xtrigger is sequential,"
            f" so {earlier.id} comes first"
        )
        return Finding(Kind.XTRIGGER, Rank.OUTSIDE, lambda _: Wording(message), [lead])
    soon = Wording(f"{question.id_of(subject)} is about to spawn")
    return (
        limits.runahead(question, subject)
        or limits.halt(question, question.id_of(subject))
        or Finding(Kind.PREREQUISITE, Rank.MOVING, lambda _: soon)
    )


def _latest_instance(question: Question, subject: Subject) -> Task | None:
    """The one in the pool that would pass its flow on to this one."""
    active = question.pool.history.active
    question.cost += len(active)
    # An item's flow comes through its stand-in, which may be at its own point.
    name = question.pool.graph.written_name(subject.name)
    last = subject.point - (name == subject.name)
    tasks = (cycle.tasks.get(name) for point, cycle in active.items() if point <= last)
    carriers = (
        task for task in tasks if task and not task.passed_on and task.flows & subject.flows
    )
    return max(carriers, key=lambda task: task.point, default=None)


def _run_it(question: Question, task_id: TaskId, message: str, wanted: Wanted | None) -> Wording:
    advice = [question.advise(f"run {task_id}", "trigger", task_id)]
    return Wording(
        message, [*advice, jobs.skip_advice(question, task_id, wanted)] if wanted else advice
    )


def _pruned(question: Question, subject: Subject, wanted: Wanted | None) -> Wording:
    task_id, history = question.id_of(subject), question.pool.history
    message = f"{task_id} can no longer run, since {history.describe_pruned(subject.point)}"
    return Wording(message, [jobs.skip_advice(question, task_id, wanted)] if wanted else [])


def _off_graph(question: Question, subject: Subject, wanted: Wanted | None) -> Wording:
    task_id, final = question.id_of(subject), question.pool.graph.definition.final_point
    if final is not None and subject.point > final:
        message = f"{task_id} is after the final cycle point, {question.label(final)}"
    else:
        message = f"the graph does not have {task_id}"
    advice = [jobs.skip_advice(question, task_id, wanted)] if wanted else []
    return Wording(f"{message}, so it will never run", advice)


def _suicide(
    question: Question, subject: Subject, taskdef: TaskDef, wanted: Wanted | None
) -> Wording:
    pool, task_id = question.pool, question.id_of(subject)
    causes = [
        f"{question.label(point)}/{name}:{output}"
        for dependency in taskdef.dependencies
        if dependency.suicide and subject.point in dependency.sequence
        for (point, name, output), met in pool.gates.view(
            dependency, subject.point, subject.flows, item=item_key(dependency, taskdef)
        ).inputs()
        if met
    ]
    message = f"{task_id} was removed by a suicide trigger"
    if causes:
        message += f", set off by {some(causes, len(causes))}"
    # Triggering it would only set that off again.
    return Wording(message, [jobs.skip_advice(question, task_id, wanted)] if wanted else [])


def _removed(question: Question, record: Record, wanted: Wanted | None) -> Wording:
    how = "by a reload" if record.departure is Departure.ORPHANED else "with `weir remove`"
    return _run_it(question, record.id, f"{record.id} was removed {how}", wanted)


def _before_start(question: Question, subject: Subject, wanted: Wanted | None) -> Wording:
    task_id, start = (question.id_of(subject), question.label(question.pool.graph.first_point))
    return _run_it(question, task_id, f"{task_id} is before the start point, {start}", wanted)


def _added(question: Question, subject: Subject, version: int, wanted: Wanted | None) -> Wording:
    task_id = question.id_of(subject)
    message = (
        f"{task_id} got its place in the graph with the reload to version {version},"
        " after its cycle had begun, so nothing will spawn it"
    )
    return _run_it(question, task_id, message, wanted)


def _no_flow(question: Question, subject: Subject, wanted: Wanted | None) -> Wording:
    task_id = question.id_of(subject)
    message = (
        f"no flow will reach {task_id}: the run began elsewhere in the graph,"
        " or what led to it was removed or stopped"
    )
    return _run_it(question, task_id, message, wanted)
