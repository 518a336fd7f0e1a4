"""A task that lacks outputs of other tasks."""

from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache, partial
from itertools import groupby
from operator import attrgetter

from workflow.base.ids import TaskId
from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.definition.items.stand_ins import is_list
from workflow.definition.model import AllOf, Condition, TaskDef, TaskTrigger
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import NO_OVERRIDES, Gate, item_key
from workflow.pool.model.record import Departure, Flows, Record
from workflow.pool.model.task import Task
from workflow.pool.queries.why import items
from workflow.pool.queries.why.folding import folded
from workflow.pool.queries.why.model import Finding, Kind, Rank, Subject, Wanted, Wording
from workflow.pool.queries.why.phrases import MOST_NAMED, some, tally
from workflow.pool.queries.why.question import Question

# A condition with more inputs than this is counted, not spelt out.
_MOST_SPELT = 6


def gates_outside_pool(
    question: Question, cycle: Cycle, taskdef: TaskDef, flows: Flows, since: int
) -> list[Gate]:
    """The gates that the task would have if it spawned now."""
    gates = []
    for dependency in question.pool.graph.prerequisites(taskdef, cycle):
        item = item_key(dependency, taskdef)
        key = (dependency, flows, NO_OVERRIDES, since, item)
        gate = cycle.gates.get(key) or question.views.get((cycle.point, key))
        if gate is None:
            gate = question.pool.gates.view(dependency, cycle.point, flows, since=since, item=item)
            question.views[cycle.point, key] = gate
            question.cost += len(gate.shape.leaves) // 2
        gates.append(gate)
    return gates


def finding(question: Question, subject: Subject, gates: Sequence[Gate]) -> Finding | None:
    question.cost += len(gates)
    closed = [gate for gate in gates if not gate.open and not gate.dependency.suicide]
    if not closed:
        return None
    kind = Kind.ITEMS if any(map(items.is_about_a_list, closed)) else Kind.PREREQUISITE
    return Finding(kind, Rank.UNEXPLORED, partial(_explain, question, subject, gates), closed)


def lacking(gate: Gate) -> list[TaskTrigger]:
    """The inputs that would bring it nearer to opening: none of a part that is already met."""
    shape = gate.shape
    met: list[bool] = []
    for missing, parent in zip(gate.missing, shape.parents, strict=True):
        met.append(missing <= 0 or (parent >= 0 and met[parent]))
    unseen = [leaf for leaf in shape.leaves if leaf not in gate.seen]
    if not any(met):
        return unseen
    return [leaf for leaf in unseen if not all(met[node] for node in shape.leaves[leaf])]


def source_of(gate: Gate, leaf: TaskTrigger) -> Subject:
    point = gate.points[leaf.offset]
    assert point is not None, "an input that leads nowhere counts as seen"
    return Subject(point, leaf.task, gate.flows)


def _explain(
    question: Question, subject: Subject, gates: Sequence[Gate], wanted: Wanted | None
) -> Wording:
    gates = [gate for gate in gates if not gate.dependency.suicide]
    of_lists = [gate for gate in gates if not gate.open and items.is_about_a_list(gate)]
    gates = [
        gate for gate in gates if gate not in of_lists and not (gate.open and gate.shape.lists)
    ]
    closed = [gate for gate in gates if not gate.open]
    plain = [gate for gate in gates if not gate.dependency.label]
    parts = [
        f"{gate.dependency.label} ({_progress(question, [gate])})"
        for gate in closed[:MOST_NAMED]
        if gate.dependency.label
    ]
    label = cache(question.label)
    unmet = [
        (TaskId(label(source_of(gate, leaf).point), leaf.task), f":{leaf.output}")
        for gate in plain
        for leaf in lacking(gate)
    ]
    names = folded(question.pool.graph, unmet)
    # A list would hide any `|`.
    folds = len(names) < len(set(unmet)) and all(map(_needs_all, plain))
    if sum(len(gate.shape.leaves) for gate in plain) <= _MOST_SPELT and not folds:
        bracket = len(closed) > 1
        parts += [_spell(question, g, g.shape.condition, bracket) for g in plain if not g.open]
    elif unmet:
        parts.append(f"{some(names, len(names))} ({_progress(question, plain)})")
    if (untold := sum(bool(gate.dependency.label) for gate in closed[MOST_NAMED:])) > 0:
        parts.append(f"{untold:,} more")
    for gate in of_lists[:MOST_NAMED]:
        awaited = items.lists_awaited(question, gate)
        parts += awaited or [
            f"{items.keys_lacking(gate, lacking(gate))} ({_progress(question, [gate])})"
        ]
    task_id = question.id_of(subject)
    verb = (
        "waits for" if isinstance(question.record(subject), Task) else "has not spawned: it needs"
    )
    message = f"{task_id} {verb} {' & '.join(dict.fromkeys(parts))}"
    if any(gate.dependency.implicit for gate in closed):
        message += ", being sequential"
    if "<" in subject.name:
        return Wording(message)
    advice = question.advise(f"run {task_id} without waiting", "set", task_id, "--pre=all")
    return Wording(message, [advice])


def _needs_all(gate: Gate) -> bool:
    return gate.shape.needs == [len(gate.shape.leaves)]


def _spell(question: Question, gate: Gate, condition: Condition, bracket: bool) -> str:
    """What is left of a small condition; empty if it is met."""
    if isinstance(condition, TaskTrigger):
        point = gate.points[condition.offset]
        if point is None or condition in gate.seen:
            return ""
        return f"{question.label(point)}/{condition.task}:{condition.output}"
    terms = [_spell(question, gate, term, True) for term in condition.terms]
    if isinstance(condition, AllOf):
        terms = list(filter(None, terms))
    elif not all(terms):
        return ""
    text = f" {condition.symbol} ".join(terms)
    return f"({text})" if bracket and len(terms) > 1 else text


def _progress(question: Question, gates: Sequence[Gate]) -> str:
    """As in `412 of 1,000 succeeded; the rest: 3 failed, 585 running`."""
    # By point, since a family's members share one.
    names: dict[Point, set[str]] = {}
    done: dict[Point, set[str]] = {}
    outputs: set[str] = set()
    for gate in gates:
        inputs: Collection[TaskTrigger] = gate.shape.leaves
        seen: Collection[TaskTrigger] = gate.seen
        if gate.shape.lists:
            inputs = [leaf for leaf in inputs if not is_list(leaf.output)]
            seen = [leaf for leaf in seen if not is_list(leaf.output)]
        outputs.update(leaf.output for leaf in inputs)
        for leaves, found in ((inputs, names), (seen, done)):
            for offset, group in groupby(leaves, attrgetter("offset")):
                if (point := gate.points[offset]) is not None:
                    found.setdefault(point, set()).update(leaf.task for leaf in group)
    if outputs == {"succeeded", "failed"}:
        verb = "finished"
    else:
        verb = outputs.pop() if len(outputs) == 1 else "done"
    rest: Counter[str] = Counter()
    for point, here in names.items():
        records = map(question.pool.history.cycle(point).records.get, here - done.get(point, set()))
        rest.update(map(_state_of, records))
    text = f"{sum(map(len, done.values())):,} of {sum(map(len, names.values())):,} {verb}"
    commonest = sorted(rest.items(), key=lambda each: (-each[1], each[0]))
    return f"{text}; the rest: {tally(dict(commonest))}" if rest else text


def _state_of(record: Record | None) -> str:
    if record and record.departure in (Departure.REMOVED, Departure.SUICIDE, Departure.ORPHANED):
        return "removed"
    return record.state if record and record.flows else TaskState.WAITING
