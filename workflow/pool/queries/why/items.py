"""What lists have to do with a wait: one that is not known, and the keys that a gather lacks."""

from __future__ import annotations

from collections.abc import Sequence

from workflow.base.ids import TaskId
from workflow.definition.model import TaskDef, TaskTrigger, describe
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import Gate, ListInput
from workflow.pool.model.lists import origin_of
from workflow.pool.model.record import Departure, Record
from workflow.pool.queries.why.model import Advice, Finding, Kind, Rank, Subject, Wording
from workflow.pool.queries.why.phrases import some
from workflow.pool.queries.why.question import Question


def is_about_a_list(gate: Gate) -> bool:
    use = gate.dependency.items
    return bool(use and (use.gathers or _unknown(gate)))


def lists_awaited(question: Question, gate: Gate) -> list[str]:
    return [_awaited(question, each, gate) for each in _unknown(gate)]


def keys_lacking(gate: Gate, lacking: Sequence[TaskTrigger]) -> str:
    """As in `nest<storm>:succeeded for 2 of 3 keys: alma and bert`."""
    written = gate.dependency.label or describe(gate.dependency.condition)
    key_of = gate.shape.keys or {}
    keys = {key_of[leaf]: None for leaf in lacking if leaf in key_of}
    if not keys:
        names = {leaf.task: None for leaf in lacking}
        empty = "" if key_of else ", whose list is empty"
        return f"{written}{empty}, and so for {some(names, len(names))}"
    total = len(set(key_of.values()))
    return (
        f"{written} for {len(keys):,} of {total:,} key{'s' * (total > 1)}: {some(keys, len(keys))}"
    )


def unlisted(
    question: Question, cycle: Cycle, subject: Subject, taskdef: TaskDef
) -> Finding | None:
    """For an item outside the pool that has no place in its flows' list, or has no list."""
    pool, template, task_id = question.pool, taskdef.template, question.id_of(subject)
    if (
        template is None
        or taskdef.key is None
        or not pool.graph.has(pool.graph[template.name], cycle)
    ):
        return None
    parameter = template.parameter
    items = pool.graph.lists.in_force(parameter, cycle.point, subject.flows)
    if items is None:
        waits = pool.graph.prerequisites(pool.graph[template.name], cycle)
        wait = next(each for each in waits if each.items and each.items.awaits_list)
        gate = pool.gates.view(wait, cycle.point, subject.flows)
        message = f"{task_id} has not spawned: it needs {lists_awaited(question, gate)[0]}"
        return Finding(Kind.ITEMS, Rank.UNEXPLORED, lambda _: Wording(message), [gate])
    if taskdef.key in items:
        return None
    record = question.record(subject)
    how = "no longer has" if record and record.departure is Departure.DROPPED else "does not have"
    producer = _producer(question, parameter, cycle.point)
    wording = Wording(
        f'{task_id} will not run: the list of "{parameter.name}" that {producer} made {how}'
        f' the key "{taskdef.key}"',
        [give_list(question, producer, parameter)],
    )
    return Finding(Kind.ITEMS, Rank.NEVER, lambda _: wording)


def missing_lists(question: Question, record: Record) -> list[ItemParameter]:
    """Those without which `set` cannot make this task succeed."""
    graph = question.pool.graph
    due = graph.lists_due(record.name, record.point)
    return [each for each in due if not graph.lists.nearest(each, record.point, record.flows)]


def items_option(question: Question, producer: TaskId, parameter: ItemParameter) -> str:
    several = len(question.pool.graph.items.made_by[producer.name]) > 1
    return f"--items={parameter.name}=FILE" if several else "--items=FILE"


def give_list(question: Question, producer: TaskId, parameter: ItemParameter) -> Advice:
    purpose = f'give the list of "{parameter.name}" yourself, in FILE'
    return question.advise(purpose, "set", producer, items_option(question, producer, parameter))


def _unknown(gate: Gate) -> list[ListInput]:
    return [each for each in gate.shape.lists if each.leaf and each.leaf not in gate.seen]


def _producer(question: Question, parameter: ItemParameter, point: int) -> TaskId:
    return TaskId(question.label(origin_of(parameter, point)), parameter.producer)


def _awaited(question: Question, awaited: ListInput, gate: Gate) -> str:
    parameter, point, _ = awaited
    producer = _producer(question, parameter, point)
    if question.pool.graph.lists.is_dropping(parameter, point):
        return f'the list of "{parameter.name}", whose dropped items are still being taken out'
    if question.pool.graph.lists.in_force(parameter, point, gate.flows):
        return f'the list of "{parameter.name}", which {producer} has to make again'
    return f'the list of "{parameter.name}", which is not known yet: {producer} makes it'
