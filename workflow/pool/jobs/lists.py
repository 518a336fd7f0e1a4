"""The lists that a job makes, and those that it is given."""

from __future__ import annotations

from collections.abc import Iterable

from platforms.model import ListFile
from workflow.base.states import RunMode
from workflow.cycling.model import Point
from workflow.definition.items.lists import BadList, decode
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.model.graph import Graph
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.job import Job
from workflow.pool.model.task import Task


def made_up_keys(parameter: ItemParameter) -> tuple[str, ...]:
    return ("item1", "item2", "item3")[: parameter.limit]


def text_made(job: Job, parameter: ItemParameter, files: Iterable[ListFile]) -> str:
    """By a job whose script has succeeded. Raises BadList."""
    if job.mode != RunMode.LIVE:
        return "\n".join(made_up_keys(parameter))
    name = parameter.name
    file = next((each for each in files if each.parameter == name), None)
    if file and not file.problem:
        return decode(file.data)
    if file:
        problem = file.problem
    elif job.spec and name not in job.spec.makes_lists:
        problem = "the job began before a reload asked for it; run the task again"
    else:
        problem = f'the job wrote no file "$WEIR_ITEMS_{name}"; for no items, write an empty one'
    raise BadList(f'the list of "{name}": {problem}')


def lists_given(task: Task, graph: Graph) -> dict[str, str]:
    """The text of each list that the task gathers. That of its own cycle goes before another's."""
    gathered = [
        gather
        for gate in task.gates
        if gate.dependency.items
        for gather in gate.dependency.items.gathers
    ]
    given: dict[str, str] = {}
    for name, offset in sorted(gathered, key=lambda gather: gather[1] is not None):
        point = task.point if offset is None else offset.upstream(task.point)
        if name not in given and (text := _text_at(graph, name, point, task)) is not None:
            given[name] = text
    return given


def value_of(task: Task, parameter: ItemParameter, key: str, graph: Graph) -> str:
    """From its flows' list or, if it was triggered though that lacks it, from the newest other."""
    nearest = graph.lists.nearest(parameter, task.point, task.flows)
    others = sorted(graph.lists.of_any_flow(parameter, task.point), key=lambda each: -each.stamp)
    lists: list[ItemList | None] = [nearest, *others]
    return next(each.values[key] for each in lists if each and key in each)


def _text_at(graph: Graph, name: str, point: Point | None, task: Task) -> str | None:
    if point is None:
        return ""
    items = graph.lists.nearest(graph.items.parameters[name], point, task.flows)
    if items is None and point < graph.first_point:
        return ""
    return items.text if items else None
