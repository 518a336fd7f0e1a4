"""Every task that the run has touched, by cycle point.

Points with tasks in the pool are in memory, and so are the few others that were used last. The
rest are read from the archive when something asks, so memory does not grow with the run.
"""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING

from workflow.cycling.model import Cycling, Point, Sequence
from workflow.pool.journal import Journal
from workflow.pool.model.codec import record_from
from workflow.pool.model.rows import Archive
from workflow.pool.task import Record, Task

if TYPE_CHECKING:
    from workflow.pool.gates import Gate

IDLE_CYCLES_KEPT = 16


class Cycle:
    __slots__ = ("_on", "gates", "label", "looking_ahead", "point", "records", "tasks", "walked")

    def __init__(self, point: Point, label: str) -> None:
        self.point = point
        self.label = label
        # `tasks` are those of `records` that are in the pool.
        self.records: dict[str, Record] = {}
        self.tasks: dict[str, Task] = {}
        self.gates: dict[Hashable, Gate] = {}
        # The dependencies whose targets have been spawned here, each with the flows that did it.
        self.walked: set[Hashable] = set()
        # The tasks in the pool that have future triggers, by how far ahead those lead.
        self.looking_ahead: dict[int, set[Task]] = {}
        self._on: dict[int, tuple[bool, Sequence]] = {}

    def is_on(self, sequence: Sequence) -> bool:
        known = self._on.get(id(sequence))
        if known is None:
            # Holding the sequence keeps its id from being used again.
            known = self._on[id(sequence)] = (self.point in sequence, sequence)
        return known[0]

    def forget_definition(self) -> None:
        self.gates, self.walked, self.looking_ahead, self._on = {}, set(), {}, {}


class History:
    def __init__(self, archive: Archive, cycling: Cycling, journal: Journal) -> None:
        self.archive = archive
        self.active: dict[Point, Cycle] = {}
        # Whether the active points, or their reach, have changed since the runahead limit was set.
        self.moved = True
        self._idle: OrderedDict[Point, Cycle] = OrderedDict()
        self._cycling = cycling
        self._journal = journal

    def cycle(self, point: Point) -> Cycle:
        cycle = self.active.get(point)
        if cycle is not None:
            return cycle
        cycle = self._idle.get(point)
        if cycle is not None:
            self._idle.move_to_end(point)
            return cycle
        cycle = self._idle[point] = Cycle(point, self._cycling.format_point(point))
        for row in self.archive.tasks_at(point):
            if not row.in_pool:
                cycle.records[row.name] = record_from(row)
        return cycle

    def record(self, point: Point, name: str) -> Record | None:
        return self.cycle(point).records.get(name)

    def task(self, point: Point, name: str) -> Task | None:
        cycle = self.active.get(point)
        return cycle.tasks.get(name) if cycle else None

    def tasks(self) -> Iterator[Task]:
        """The pool, oldest cycle first."""
        for point in sorted(self.active):
            yield from self.active[point].tasks.values()

    def loaded(self) -> list[Cycle]:
        return [*self.active.values(), *self._idle.values()]

    def points_from(self, first: Point) -> list[Point]:
        """In order, the points from this one on at which the run has touched any task."""
        uncommitted = (cycle.point for cycle in self.loaded() if cycle.records)
        return sorted({*self.archive.points_from(first), *(p for p in uncommitted if p >= first)})

    def put(self, cycle: Cycle, record: Record) -> None:
        """Make this the task's record, in the pool if it is a Task, and have it stored."""
        name, point = record.name, cycle.point
        previous = cycle.records.get(name)
        if previous is not None:
            self._journal.tasks.pop(previous, None)
        self._journal.tasks[record] = None
        cycle.records[name] = record
        if isinstance(record, Task):
            if not cycle.tasks:
                self.active[point] = self._idle.pop(point)
                self.moved = True
            cycle.tasks[name] = record
        elif cycle.tasks.pop(name, None) is not None and not cycle.tasks:
            self._idle[point] = self.active.pop(point)
            self.moved = True

    def evict(self) -> list[Cycle]:
        """Call only between steps, when all that is in memory has been committed."""
        surplus = len(self._idle) - IDLE_CYCLES_KEPT
        return [self._idle.popitem(last=False)[1] for _ in range(surplus)]
