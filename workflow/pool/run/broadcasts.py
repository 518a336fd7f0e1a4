"""Overrides of `[runtime]` settings, by cycle point and namespace."""

import json
from collections.abc import Callable, Iterator
from typing import NamedTuple

from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.definition.overrides import apply_override, parse_stored_setting
from workflow.definition.runtime.platform_choice import CYLC7_PATHS, PLATFORM
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.model.codec import encode
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.task import Task

Path = tuple[str, ...]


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
        self._count = 0
        # Goes up whenever a setting under `[events]` is broadcast or cleared.
        self.events_revision = 0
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

    def put(
        self, point: Point | None, namespace: str, path: Path, text: str, literal: bool = False
    ) -> Broadcast:
        """`text` is read as in a definition, unless it is `literal`."""
        self._count += 1
        added = self._add(point, namespace, path, text, literal, self._count)
        self._journal.save_fact(FactKind.BROADCAST, _key(added), [added.order, text, literal])
        return added

    def clear(self, matches: Callable[[Broadcast], bool]) -> list[Broadcast]:
        cleared = list(filter(matches, self))
        for broadcast in cleared:
            self.events_revision += broadcast.path[0] == "events"
            namespaces = self._settings[broadcast.point]
            del namespaces[broadcast.namespace][broadcast.path]
            self._by_hand.pop((broadcast.point, broadcast.namespace, broadcast.path), None)
            if not namespaces[broadcast.namespace]:
                del namespaces[broadcast.namespace]
            if not namespaces:
                del self._settings[broadcast.point]
            self._journal.save_fact(FactKind.BROADCAST, _key(broadcast), None)
        return cleared

    def expire(self, before: Point) -> list[Broadcast]:
        if all(point is None or point >= before for point in self._settings):
            return []
        return self.clear(lambda found: found.point is not None and found.point < before)

    def settings_of(self, task: Task) -> TaskSettings:
        if not self._settings:
            return task.taskdef.settings
        return self.settings_at(task.taskdef, task.point)

    def settings_at(self, taskdef: TaskDef, point: Point) -> TaskSettings:
        settings = taskdef.settings
        for found in self.applying(taskdef, point):
            settings = apply_override(settings, found.path, found.value)
            # A reload may have given the task a `platform` since this was broadcast.
            if found.path in CYLC7_PATHS and found.value:
                settings = apply_override(settings, PLATFORM, None)
        return settings

    def applying(self, taskdef: TaskDef, point: Point) -> Iterator[Broadcast]:
        """The winner is last: one point beats all points, and then the nearer namespace wins."""
        for key in (None, point):
            if namespaces := self._settings.get(key):
                for namespace in taskdef.namespaces():
                    yield from namespaces.get(namespace, {}).values()

    def _add(
        self, point: Point | None, namespace: str, path: Path, text: str, literal: bool, order: int
    ) -> Broadcast:
        value = text if literal else parse_stored_setting(path, text)
        self.events_revision += path[0] == "events"
        settings = self._settings.setdefault(point, {}).setdefault(namespace, {})
        if path in settings:
            order = settings[path].order
        settings[path] = added = Broadcast(point, namespace, path, text, value, order, literal)
        if literal:
            self._by_hand.pop((point, namespace, path), None)
        else:
            self._by_hand[point, namespace, path] = added
        return added


def _key(broadcast: Broadcast) -> str:
    return encode([broadcast.point, broadcast.namespace, *broadcast.path])
