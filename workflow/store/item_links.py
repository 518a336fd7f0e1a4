"""Which tasks a dependency joins, with templates spelt out from the lists that a run has stored."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from workflow.cycling.model import Point
from workflow.definition.graph.gathers import keyed_triggers
from workflow.definition.items.lists import from_text
from workflow.definition.model import Definition, Dependency, TaskDef, triggers_of
from workflow.definition.text.item_names import Template, mark_in
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.lists import origin_of
from workflow.store.reader import Reader

_POINTS_KEPT = 64


class ItemLinks:
    """It goes by the latest list of each point. A template that has no items stands for itself."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._lists: dict[Point, dict[str, ItemList]] = {}

    def inputs(
        self, definition: Definition, task: TaskDef, dependency: Dependency, point: Point
    ) -> Iterator[tuple[Point, str, str]]:
        """The point, task and output of each that this task waits for."""
        keyed = set(keyed_triggers(dependency.condition)) if dependency.items else ()
        for trigger in triggers_of(dependency.condition):
            at = point if trigger.offset is None else trigger.offset.upstream(point)
            if at is None:
                continue
            names: Iterable[str] = (trigger.task,)
            if mark := mark_in(trigger.task):
                shifts = [mark.shift] if trigger in keyed else []
                names = self._names(definition.tasks[mark.template], at, task.key, shifts)
            yield from ((at, name, trigger.output) for name in names)

    def targets(
        self, definition: Definition, task: TaskDef, dependency: Dependency, point: Point
    ) -> Iterable[str]:
        """Those at the point that wait for this task."""
        if not dependency.items:
            return dependency.targets
        marks = (mark_in(each.task) for each in keyed_triggers(dependency.condition))
        shifts = [-mark.shift for mark in marks if mark and mark.template == task.written_name]
        return [
            name
            for target in dependency.targets
            for name in self._names(definition.tasks[target], point, task.key, shifts)
        ]

    def _names(self, task: TaskDef, point: Point, key: str | None, shifts: list[int]) -> list[str]:
        """Of its items that are this far along the list from the key, or else of all."""
        if not task.template or not (items := self._list(task.template, point)):
            return [task.name]
        keys = items.keys
        if key is not None and shifts:
            keys = filter(None, [items.neighbour(key, shift) for shift in shifts])
        return list(map(task.template.name_of, keys))

    def _list(self, template: Template, point: Point) -> ItemList | None:
        name, origin = template.parameter.name, origin_of(template.parameter, point)
        return self._at(point).get(name) or self._at(origin).get(name)

    def _at(self, point: Point) -> dict[str, ItemList]:
        if point not in self._lists:
            if len(self._lists) >= _POINTS_KEPT:
                del self._lists[next(iter(self._lists))]
            rows = sorted(self._reader.lists_at(point), key=lambda row: row.stamp)
            self._lists[point] = {r.parameter: ItemList(from_text(r.items), r.stamp) for r in rows}
        return self._lists[point]
