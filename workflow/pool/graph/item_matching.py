"""The items that a name or a glob means at one point.

A template means all of its items or, while it has none, its stand-in. Until a list is known, any
name that an item could have is taken, so that it can be held or asked about.
"""

from __future__ import annotations

import fnmatch
from collections.abc import Iterable, Iterator

from workflow.definition.errors import suggestion
from workflow.definition.items.lists import shown
from workflow.definition.model import TaskDef
from workflow.definition.text.item_names import ItemParameter, Template
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.graph import Graph
from workflow.pool.model.lists import origin_of
from workflow.pool.model.record import NO_FLOWS

# A glob that fits both of these in place of a key fits any key.
_PROBES = ("\0", "\0" * 300)
# Finding the nearest of more keys than this would hold up the scheduler.
_MOST_SUGGESTED_FROM = 2_000


def with_items(graph: Graph, cycle: Cycle, text: str, is_glob: bool, names: set[str]) -> set[str]:
    """`names` are those of the definition that the text means here."""
    found: set[str] = set()
    for name in names:
        template = graph[name].template
        found.update(map(template.name_of, _keys(graph, cycle, template)) if template else [name])
    if is_glob:
        found.update(_globbed(graph, cycle, text, names))
    elif text not in graph.definition.namespaces:
        for template, key in _readings(graph, text):
            name = template.name_of(key)
            lists = graph.lists.of_any_flow(template.parameter, cycle.point)
            is_possible = not lists or any(key in each for each in lists)
            if name in cycle.records or (is_possible and graph.has(graph[template.name], cycle)):
                found.add(name)
    return found


def item_hint(graph: Graph, cycle: Cycle, text: str) -> str:
    """For a name that an item could have, and that matched nothing."""
    for template, key in _readings(graph, text):
        if not graph.has(graph[template.name], cycle):
            return f'the graph does not have "{template.name}" at {cycle.label}'
        lists = graph.lists.of_any_flow(template.parameter, cycle.point)
        keys = [each for items in lists for each in items.values]
        nearest = suggestion(key, keys) if len(keys) <= _MOST_SUGGESTED_FROM else ""
        return _not_listed(cycle, template.parameter, key) + (nearest and f"; {nearest}")
    return ""


def why_unlisted(graph: Graph, cycle: Cycle, taskdef: TaskDef) -> str:
    """Why the task cannot be triggered or set, if that is for want of a place in a list."""
    if taskdef.template is None:
        return ""
    parameter, task = taskdef.template.parameter, cycle.tasks.get(taskdef.name)
    items = graph.lists.nearest(parameter, cycle.point, task.flows if task else NO_FLOWS)
    if items is None:
        return not_known(graph, cycle, parameter)
    if taskdef.key is None:
        return "it stands for items, so name those" if items.values else ""
    return "" if graph.has(taskdef, cycle) else _not_listed(cycle, parameter, taskdef.key)


def not_known(graph: Graph, cycle: Cycle, parameter: ItemParameter) -> str:
    producer = f"{graph.label(origin_of(parameter, cycle.point))}/{parameter.producer}"
    return f'the list of "{parameter.name}" is not known yet; {producer} makes it'


def _not_listed(cycle: Cycle, parameter: ItemParameter, key: str) -> str:
    return f'the list of "{parameter.name}" at {cycle.label} has no key {shown(key)}'


def _keys(graph: Graph, cycle: Cycle, template: Template) -> Iterable[str | None]:
    lists = graph.lists.of_any_flow(template.parameter, cycle.point)
    return {key: None for items in lists for key in items.keys} or (None,)


def _readings(graph: Graph, text: str) -> Iterator[tuple[Template, str]]:
    """The templates of tasks that the name of an item, or of an item's family, could stand for."""
    yield from graph.items.task_index.readings(text)
    for family, key in graph.items.family_index.readings(text):
        yield from ((template, key) for template in _members(graph, family))


def _members(graph: Graph, group: Template) -> list[Template]:
    names = [group.name] if group.name in graph else graph.members(group.name)
    return [template for name in names if (template := graph[name].template)]


def _globbed(graph: Graph, cycle: Cycle, glob: str, whole: set[str]) -> Iterator[str]:
    groups = (*graph.items.tasks.values(), *graph.items.families.values())
    for group in (each for templates in groups for each in templates):
        members = [
            each
            for each in _members(graph, group)
            if each.name not in whole and graph.has(graph[each.name], cycle)
        ]
        keys = _keys(graph, cycle, group) if members else ()
        if not all(fnmatch.fnmatchcase(group.name_of(probe), glob) for probe in _PROBES):
            by_name = {group.name_of(key): key for key in keys if key is not None}
            keys = [by_name[name] for name in fnmatch.filter(by_name, glob)]
        yield from (member.name_of(key) for member in members for key in keys)
