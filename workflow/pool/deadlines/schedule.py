"""Which tasks have a `late offset` or a `deadline offset`, and when each falls due."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from workflow.base.deadlines import DeadlineEvent
from workflow.cycling.model import Point, Sequence
from workflow.cycling.timetable import timetable_of
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.model.graph import Graph
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.status import RunStatus

TIMED_EVENTS = (DeadlineEvent.LATE, DeadlineEvent.OVERDUE)
_SETTINGS: Mapping[tuple[str, ...], DeadlineEvent] = {
    ("events", "late offset"): DeadlineEvent.LATE,
    ("events", "deadline offset"): DeadlineEvent.OVERDUE,
}


class Series(NamedTuple):
    """Tasks that share these fall due together, at each of their points."""

    event: DeadlineEvent
    offset_seconds: float
    sequences: tuple[Sequence, ...]
    # Set if the offset was broadcast to one point.
    only_point: Point | None = None


class Schedule:
    def __init__(self, graph: Graph, status: RunStatus, broadcasts: Broadcasts) -> None:
        self._graph = graph
        self._status = status
        self._broadcasts = broadcasts
        self.series: dict[Series, list[str]] = {}
        self.names: set[str] = set()
        self._made_from: object = None

    def follow(self) -> bool:
        """Take in any reload, broadcast or new stop point. False if there has been none."""
        sources = (self._graph.version, self._status.last_point, self._broadcasts.events_revision)
        if sources == self._made_from:
            return False
        self._made_from = sources
        series = defaultdict(list)
        # Only these points are times of day.
        if self._graph.definition.cycling.mode == "gregorian":
            for each, name in self._offsets():
                series[each].append(name)
        self.series = dict(series)
        self.names = {name for names in series.values() for name in names}
        return True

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

    def _offsets(self) -> Iterator[tuple[Series, str]]:
        graph = self._graph
        for name in graph.task_names():
            taskdef = graph[name]
            events = taskdef.settings.events
            if events.late_offset is None and events.deadline_offset is None:
                continue
            for event in TIMED_EVENTS:
                if (offset := _offset(event, taskdef.settings)) is not None:
                    yield Series(event, offset, taskdef.sequences), name
        for found in self._broadcasts.of_paths(_SETTINGS):
            if isinstance(found.value, int | float):
                namespace, event = graph.written_name(found.namespace), _SETTINGS[found.path]
                for name in (namespace,) if namespace in graph else graph.members(namespace):
                    yield Series(event, found.value, graph[name].sequences, found.point), name


def _offset(event: DeadlineEvent, settings: TaskSettings) -> float | None:
    events = settings.events
    return events.late_offset if event is DeadlineEvent.LATE else events.deadline_offset
