"""Which items an output leads to, and which a list calls for once it is known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from workflow.cycling.model import Offset, Point
from workflow.definition.graph.gathers import gathers_in, keyed_triggers
from workflow.definition.items.stand_ins import is_list
from workflow.definition.model import Dependency, TaskDef, TaskTrigger, triggers_of
from workflow.definition.text.item_names import Template, mark_in, unshifted
from workflow.pool.graph.gates import Gates
from workflow.pool.model.gate import Gate, item_key
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.record import Departure, Flows


class Source(NamedTuple):
    """An output, and the offset through which a dependency names it."""

    taskdef: TaskDef
    point: Point
    output: str
    offset: Offset | None


class ItemTargets:
    """Its iterators give None for a key that they pass over, so that a step can count it."""

    def __init__(self, graph: Graph, history: History, gates: Gates) -> None:
        self._graph = graph
        self._history = history
        self._gates = gates
        self._version = graph.version
        self._shifts: dict[Dependency, dict[TaskTrigger, list[int]]] = {}

    def shifts(self, dependency: Dependency, source: Source) -> list[int] | None:
        """How far along the list from the source's key its targets are. None if they are all."""
        if self._version != self._graph.version:
            self._version, self._shifts = self._graph.version, {}
        if dependency not in self._shifts:
            self._shifts[dependency] = _shifts_by_trigger(dependency)
        trigger = TaskTrigger(source.taskdef.written_name, source.output, source.offset)
        return self._shifts[dependency].get(trigger)

    def led_to(
        self, dependency: Dependency, source: Source, point: Point, flows: Flows
    ) -> Iterator[TaskDef | None]:
        graph, shifts = self._graph, self.shifts(dependency, source)
        for name in dependency.targets:
            template = graph[name].template
            items = graph.lists.own(template.parameter, point, flows) if template else None
            if template is None or items is None:
                yield graph[name]
                continue
            key = source.taskdef.key
            keys = items.keys
            if shifts is not None:
                near = (items.neighbour(key, -shift) for shift in shifts if shift)
                keys = [*filter(None, near), *([key] if 0 in shifts else ())]
            for each in keys:
                is_listed = self._is_listed(template, point, flows, each)
                yield graph.item(name, each) if is_listed else None
            if self._needs_stand_in(template, source, point, flows, items.stamp):
                yield graph[name]

    def called_for(self, stand_in: TaskDef, point: Point, flows: Flows) -> Iterator[TaskDef | None]:
        """The items that fixed values would have spawned by now, unless they were removed."""
        template = stand_in.template
        assert template
        items = self._graph.lists.own(template.parameter, point, flows)
        shared: dict[tuple[Dependency, int], bool | None] = {}
        for key in items.keys if items else ():
            record = self._history.record(point, template.name_of(key))
            removed = record and record.departure is Departure.REMOVED
            if removed or not self._is_listed(template, point, flows, key):
                yield None
                continue
            taskdef = self._graph.item(template.name, key)
            found = set(
                self._verdicts(taskdef, point, flows, record.since if record else 0, shared)
            )
            yield taskdef if True in found or False not in found else None

    def _is_listed(self, template: Template, point: Point, flows: Flows, key: str | None) -> bool:
        """The list may have changed since the walk began."""
        items = self._graph.lists.own(template.parameter, point, flows)
        return items is not None and key in items

    def _needs_stand_in(
        self, template: Template, source: Source, point: Point, flows: Flows, stamp: int
    ) -> bool:
        """With one list for the run, some items have no parent. Their stand-in spawns those."""
        parameter, offset = template.parameter, source.offset
        if not (parameter.offset and offset):
            return False
        if offset.absolute is None:
            before = self._graph.lists.own(parameter, source.point, flows)
            if before is None or before.stamp == stamp:
                return False
        walked = self._history.visits(point)
        is_first = (template, flows) not in walked
        walked.add((template, flows))
        return is_first

    def _verdicts(
        self,
        taskdef: TaskDef,
        point: Point,
        flows: Flows,
        since: int,
        shared: dict[tuple[Dependency, int], bool | None],
    ) -> Iterable[bool | None]:
        for dependency in self._graph.dependencies(taskdef, self._history.cycle(point)):
            item = item_key(dependency, taskdef)
            if item is not None or (dependency, since) not in shared:
                gate = self._gates.view(dependency, point, flows, since=since, item=item)
                shared[dependency, since] = self._verdict(gate)
            yield shared[dependency, since]

    def _verdict(self, gate: Gate) -> bool | None:
        """True if an input has spawned the task, False if one yet may, and None if none can."""
        dependency, gates = gate.dependency, self._gates
        if gates.has_spawning_input(gate):
            return True
        is_first = dependency.sequence.first_from(self._graph.first_point) == gate.point
        horizon, may_spawn = gates.horizon(gate.point), False
        for leaf in gate.shape.leaves:
            point = gate.points[leaf.offset]
            if point is None or point < horizon:
                continue
            if leaf.offset is None or leaf.offset.absolute is None:
                may_spawn |= not (is_list(leaf.output) and leaf in gate.seen)
            elif is_first and leaf in gate.seen and not is_list(leaf.output):
                return True
        return False if may_spawn and not (dependency.suicide or dependency.implicit) else None


def _shifts_by_trigger(dependency: Dependency) -> dict[TaskTrigger, list[int]]:
    found: dict[TaskTrigger, list[int]] = {}
    for trigger in keyed_triggers(dependency.condition):
        if mark := mark_in(trigger.task):
            found.setdefault(trigger._replace(task=mark.template), []).append(mark.shift)
    for gather in gathers_in(dependency.condition):
        for trigger in triggers_of(gather):
            found.pop(trigger._replace(task=unshifted(trigger.task)), None)
    return found
