"""Overrides of `[runtime]` settings, by cycle point and namespace."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import takewhile
from typing import NamedTuple

from workflow.base.deadlines import DeadlineEvent
from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.definition.overrides import apply_overrides, parse_stored_setting
from workflow.definition.runtime.platform_choice import CYLC7_PATHS, PLATFORM
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.model.codec import encode
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.ordered import OrderedCounter
from workflow.pool.model.task import Task

Path = tuple[str, ...]
# Cylc's spellings.
ALL_POINTS = ("*", "all-cycle-points", "all-cycles")
OFFSETS: Mapping[Path, DeadlineEvent] = {
    ("events", "late offset"): DeadlineEvent.LATE,
    ("events", "deadline offset"): DeadlineEvent.OVERDUE,
}
_RESULTS_KEPT = 256


class Broadcast(NamedTuple):
    # None is every point.
    point: Point | None
    namespace: str
    path: Path
    text: str
    value: object
    # When it was first broadcast, which decides the order of a job's variables.
    order: int
    # Made by Weir itself, to pass on what an xtrigger or an external trigger has said.
    literal: bool = False


class Broadcasts:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._settings: dict[Point | None, dict[str, dict[Path, Broadcast]]] = {}
        self._by_hand: dict[tuple[Point | None, str, Path], Broadcast] = {}
        self._by_path: dict[Path, dict[tuple[Point | None, str], Broadcast]] = {}
        self._points = OrderedCounter()
        # By the ids of a task's own settings and of each namespace's broadcasts that apply.
        # Holding the former keeps its id from being used again.
        self._results: dict[tuple[int, ...], tuple[TaskSettings, TaskSettings]] = {}
        self._count = 0
        # The offsets of deadlines that have been broadcast or cleared, until they are taken.
        self._changed_offsets: list[Broadcast] = []
        facts = journal.restored[FactKind.BROADCAST]
        for key, (order, text, literal) in sorted(facts.items(), key=lambda item: item[1][0]):
            point, namespace, *path = json.loads(key)
            self._add(point, namespace, tuple(path), text, literal, order)
            self._count = order

    def __bool__(self) -> bool:
        return bool(self._settings)

    def __iter__(self) -> Iterator[Broadcast]:
        for namespaces in self._settings.values():
            for settings in namespaces.values():
                yield from settings.values()

    def by_hand(self) -> Iterator[Broadcast]:
        return iter(self._by_hand.values())

    def of_paths(self, paths: Iterable[Path]) -> list[Broadcast]:
        return [found for path in paths for found in self._by_path.get(path, {}).values()]

    def count_of(self, path: Path) -> int:
        return len(self._by_path.get(path, ()))

    def take_changed_offsets(self) -> list[Broadcast]:
        """One that was cleared has no value."""
        changed, self._changed_offsets = self._changed_offsets, []
        return changed

    def put(
        self, point: Point | None, namespace: str, path: Path, text: str, literal: bool = False
    ) -> Broadcast:
        """`text` is read as in a definition, unless it is `literal`."""
        self._count += 1
        added = self._add(point, namespace, path, text, literal, self._count)
        self._journal.save_fact(FactKind.BROADCAST, _key(added), [added.order, text, literal])
        return added

    def find(
        self,
        points: Collection[Point | None] = (),
        names: Collection[str] = (),
        paths: Collection[Path] = (),
    ) -> list[Broadcast]:
        """An empty argument matches everything. A path may be that of a section."""
        if paths and not (points or names) and all(path in self._by_path for path in paths):
            return self.of_paths(paths)
        return [
            found
            for point in points or self._settings
            if (namespaces := self._settings.get(point))
            for name in names or namespaces
            for found in namespaces.get(name, {}).values()
            if not paths or any(found.path[:end] in paths for end in range(len(found.path) + 1))
        ]

    def clear(self, cleared: list[Broadcast]) -> list[Broadcast]:
        for broadcast in cleared:
            self._results.clear()
            del self._by_path[broadcast.path][broadcast.point, broadcast.namespace]
            if not self._by_path[broadcast.path]:
                del self._by_path[broadcast.path]
            if broadcast.path in OFFSETS:
                self._changed_offsets.append(broadcast._replace(value=None))
            namespaces = self._settings[broadcast.point]
            del namespaces[broadcast.namespace][broadcast.path]
            self._by_hand.pop((broadcast.point, broadcast.namespace, broadcast.path), None)
            if not namespaces[broadcast.namespace]:
                del namespaces[broadcast.namespace]
            if not namespaces:
                del self._settings[broadcast.point]
                if broadcast.point is not None:
                    self._points.remove(broadcast.point)
            self._journal.save_fact(FactKind.BROADCAST, _key(broadcast), None)
        return cleared

    def expire(self, before: Point) -> list[Broadcast]:
        points = list(takewhile(lambda point: point < before, self._points.ordered))
        return self.clear(self.find(points)) if points else []

    def settings_of(self, task: Task) -> TaskSettings:
        if not self._settings:
            return task.taskdef.settings
        return self.settings_at(task.taskdef, task.point)

    def settings_at(self, taskdef: TaskDef, point: Point | None) -> TaskSettings:
        own, layers = taskdef.settings, self._layers(taskdef, point)
        if not layers:
            return own
        key = (id(own), *map(id, layers))
        if key not in self._results:
            if len(self._results) >= _RESULTS_KEPT:
                self._results.clear()
            self._results[key] = own, apply_overrides(own, _overrides(layers))
        return self._results[key][1]

    def applying(self, taskdef: TaskDef, point: Point) -> Iterator[Broadcast]:
        """The winner is last."""
        for layer in self._layers(taskdef, point):
            yield from layer.values()

    def _layers(self, taskdef: TaskDef, point: Point | None) -> list[dict[Path, Broadcast]]:
        """One point beats all points, and then the nearer namespace wins."""
        return [
            namespaces[name]
            for key in (None, point)
            if (namespaces := self._settings.get(key))
            for name in taskdef.namespaces()
            if name in namespaces
        ]

    def _add(
        self, point: Point | None, namespace: str, path: Path, text: str, literal: bool, order: int
    ) -> Broadcast:
        value = text if literal else parse_stored_setting(path, text)
        self._results.clear()
        if point is not None and point not in self._settings:
            self._points.add(point)
        settings = self._settings.setdefault(point, {}).setdefault(namespace, {})
        if path in settings:
            order = settings[path].order
        settings[path] = added = Broadcast(point, namespace, path, text, value, order, literal)
        self._by_path.setdefault(path, {})[point, namespace] = added
        if path in OFFSETS:
            self._changed_offsets.append(added)
        if literal:
            self._by_hand.pop((point, namespace, path), None)
        else:
            self._by_hand[point, namespace, path] = added
        return added


def _overrides(layers: list[dict[Path, Broadcast]]) -> Iterator[tuple[Path, object]]:
    for layer in layers:
        for path, found in layer.items():
            yield path, found.value
            # A reload may have given the task a `platform` since this was broadcast.
            if path in CYLC7_PATHS and found.value:
                yield PLATFORM, None


def _key(broadcast: Broadcast) -> str:
    return encode([broadcast.point, broadcast.namespace, *broadcast.path])
