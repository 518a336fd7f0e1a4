"""Which tasks have a `late offset` or a `deadline offset`, and when each falls due."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from workflow.base.deadlines import DeadlineEvent
from workflow.cycling.model import Point, Sequence
from workflow.cycling.timetable import timetable_of
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.model.graph import Graph
from workflow.pool.run.broadcasts import OFFSETS, Broadcast, Broadcasts
from workflow.pool.run.status import RunStatus

TIMED_EVENTS = (DeadlineEvent.LATE, DeadlineEvent.OVERDUE)


class Series(NamedTuple):
    """Tasks that share these fall due together, at each of their points."""

    event: DeadlineEvent
    offset_seconds: float
    sequences: tuple[Sequence, ...]
    # Set if the offset was broadcast to one point.
    only_point: Point | None = None


class Change(NamedTuple):
    """What is new in the schedule."""

    series: Mapping[Series, list[str]]
    # Whether these take the place of all earlier series.
    is_whole: bool
    # If not, the tasks that may have lost an offset. None is every point.
    cleared: Iterable[tuple[DeadlineEvent, Point | None, str]] = ()


class Schedule:
    """A series may be out of date, and name tasks that it no longer times. `due` is exact."""

    def __init__(self, graph: Graph, status: RunStatus, broadcasts: Broadcasts) -> None:
        self._graph = graph
        self._status = status
        self._broadcasts = broadcasts
        self.series: dict[Series, list[str]] = {}
        self.names: set[str] = set()
        self.events: set[DeadlineEvent] = set()
        self._made_from: object = None
        # How many broadcast offsets the series have been made from, cleared ones included.
        self._taken = 0

    def follow(self) -> Change | None:
        """Take in any reload, broadcast or new stop point."""
        sources = (self._graph.version, self._status.last_point)
        changed = self._broadcasts.take_changed_offsets()
        if sources == self._made_from and not changed:
            return None
        self._taken += len(changed)
        standing = sum(map(self._broadcasts.count_of, OFFSETS))
        cleared = [found for found in changed if found.value is None]
        # What a cleared offset uncovers may differ from item to item.
        is_unclear = cleared and self._graph.definition.items
        if sources != self._made_from or is_unclear or self._taken > 2 * standing:
            self._made_from, self._taken = sources, standing
            self.series, self.names, self.events = {}, set(), set()
            everything = chain(self._own_offsets(), self._of(self._broadcasts.of_paths(OFFSETS)))
            return Change(self._add(everything), True)
        tasks = [(OFFSETS[f.path], f.point, name) for f in cleared for name in self._named_by(f)]
        return Change(self._add(chain(self._of(changed), self._uncovered(tasks))), False, tasks)

    def has(self, name: str) -> bool:
        return name in self.names or self._graph.written_name(name) in self.names

    def due(self, event: DeadlineEvent, point: Point, name: str) -> float | None:
        """A template falls due itself until its list is known, and from then on its items do."""
        taskdef = self._graph.get(name)
        template = taskdef.template if taskdef else None
        if template and self._graph.lists.of_any_flow(template.parameter, point):
            return None
        return self.time_set(event, point, name)

    def time_set(self, event: DeadlineEvent, point: Point, name: str) -> float | None:
        """By the task's settings, even for a template whose items have come."""
        if not self.has(name) or (taskdef := self._graph.get(name, point)) is None:
            return None
        offset = _offset(event, self._broadcasts.settings_at(taskdef, point))
        return None if offset is None else self.wall_time(point) + offset

    def wall_time(self, point: Point) -> float:
        return self._graph.definition.cycling.wall_time(point)

    def points(self, series: Series, first: Point) -> Iterator[Point]:
        """Up to the stop point. There may be no end to them."""
        last, only = self._status.last_point, series.only_point
        if only is not None:
            first, last = max(first, only), only if last is None else min(last, only)
        return timetable_of(series.sequences).points(first, last)

    def _add(self, offsets: Iterable[tuple[Series, str]]) -> dict[Series, list[str]]:
        added = defaultdict(list)
        # Only these points are times of day.
        if self._graph.definition.cycling.mode == "gregorian":
            for series, name in offsets:
                added[series].append(name)
        for series, names in added.items():
            self.series.setdefault(series, []).extend(names)
            self.names.update(names)
            self.events.add(series.event)
        return added

    def _own_offsets(self) -> Iterator[tuple[Series, str]]:
        graph = self._graph
        for name in graph.task_names():
            taskdef = graph[name]
            events = taskdef.settings.events
            if events.late_offset is None and events.deadline_offset is None:
                continue
            for event in TIMED_EVENTS:
                if (offset := _offset(event, taskdef.settings)) is not None:
                    yield Series(event, offset, taskdef.sequences), name

    def _of(self, broadcasts: Iterable[Broadcast]) -> Iterator[tuple[Series, str]]:
        for found in broadcasts:
            if isinstance(found.value, int | float):
                for name in self._named_by(found):
                    sequences = self._graph[name].sequences
                    yield Series(OFFSETS[found.path], found.value, sequences, found.point), name

    def _uncovered(
        self, tasks: Iterable[tuple[DeadlineEvent, Point | None, str]]
    ) -> Iterator[tuple[Series, str]]:
        """The offset that now applies has a series already, but that may have passed them."""
        for event, point, name in tasks:
            taskdef = self._graph[name]
            if (offset := _offset(event, self._broadcasts.settings_at(taskdef, point))) is not None:
                yield Series(event, offset, taskdef.sequences, point), name

    def _named_by(self, found: Broadcast) -> Iterable[str]:
        namespace = self._graph.written_name(found.namespace)
        return (namespace,) if namespace in self._graph else self._graph.members(namespace)


def _offset(event: DeadlineEvent, settings: TaskSettings) -> float | None:
    events = settings.events
    return events.late_offset if event is DeadlineEvent.LATE else events.deadline_offset
