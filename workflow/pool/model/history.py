"""Every task that the run has touched, by cycle point.

Points with tasks in the pool are in memory, and so are the few others that were used last. The
rest are read from the archive when something asks, so memory does not grow with the run.
"""

from collections import Counter, OrderedDict
from collections.abc import Collection, Hashable, Iterator, Mapping

from workflow.base.contexts import Severity
from workflow.base.events import ExceptionType
from workflow.base.ids import TaskId
from workflow.cycling.model import Cycling, Point
from workflow.pool.model.codec import record_from
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.journal import Journal
from workflow.pool.model.ordered import OrderedCounter
from workflow.pool.model.record import Flows, Record, save_and_wake
from workflow.pool.model.rows import Archive
from workflow.pool.model.task import Task

IDLE_CYCLES_KEPT = 16


class History(StoredFields):
    # The latest event before which outputs count for nothing towards some task.
    last_removal: int = stored(0)
    # No task before this point can be named or spawned, and its record may be gone.
    pruned_to: Point | None = stored()

    def __init__(self, journal: Journal, archive: Archive, cycling: Cycling) -> None:
        super().__init__(journal)
        self.archive = archive
        self.active: dict[Point, Cycle] = {}
        self.active_points = OrderedCounter()
        # How many tasks of the pool have each set of flows.
        self.flows_in_pool: Counter[Flows] = Counter()
        # Goes up whenever the active points change.
        self.revision = 0
        self._idle: OrderedDict[Point, Cycle] = OrderedDict()
        self._visited: set[Cycle] = set()
        self._cycling = cycling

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
                record = cycle.records[row.name] = record_from(row)
                record.tracker = self._journal.records
        return cycle

    def record(self, point: Point, name: str) -> Record | None:
        return self.cycle(point).records.get(name)

    def task(self, point: Point, name: str) -> Task | None:
        cycle = self.active.get(point)
        return cycle.tasks.get(name) if cycle else None

    def tasks(self) -> Iterator[Task]:
        """The pool, oldest cycle first."""
        for point in tuple(self.active_points.ordered):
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
            if name in cycle.tasks:
                self.count_flows(previous.flows, -1)
            previous.tracker = None
            self._journal.records.unsaved.pop(previous, None)
        record.tracker = self._journal.records
        save_and_wake(record)
        cycle.records[name] = record
        if isinstance(record, Task):
            if not cycle.tasks:
                self.active[point] = self._idle.pop(point)
                self.active_points.add(point)
                self.revision += 1
            cycle.tasks[name] = record
            self.flows_in_pool[record.flows] += 1
        elif cycle.tasks.pop(name, None) is not None and not cycle.tasks:
            self._idle[point] = self.active.pop(point)
            self.active_points.remove(point)
            self.revision += 1

    def count_flows(self, flows: Flows, change: int) -> None:
        self.flows_in_pool[flows] += change
        if not self.flows_in_pool[flows]:
            self.flows_in_pool.pop(flows)

    def visits(self, point: Point) -> set[Hashable]:
        """The cycle's `walked`, to add to."""
        self._visited.add(cycle := self.cycle(point))
        return cycle.walked

    def forget_visits(self) -> None:
        while self._visited:
            self._visited.pop().walked.clear()

    def mark_removal(self) -> int:
        """A value for a record's `since`, so that only outputs from now on count towards it."""
        self.last_removal = self._journal.seq
        return self.last_removal

    def is_pruned(self, point: Point) -> bool:
        return self.pruned_to is not None and point < self.pruned_to

    def describe_pruned(self, point: Point) -> str:
        assert self.pruned_to is not None
        cycle, first = map(self._cycling.format_point, (point, self.pruned_to))
        return f"cycle {cycle} has been pruned: the run's history begins at {first}"

    def refuse_to_spawn(self, cycle: Cycle, name: str) -> None:
        note = f"it is not spawned, since {self.describe_pruned(cycle.point)}"
        task = TaskId(cycle.label, name)
        self._journal.exception(None, ExceptionType.PRUNED, Severity.WARNING, f"{task}: {note}")

    def drop(self, before: Point, kept: Mapping[Point, Collection[str]]) -> None:
        """Forget the records whose rows this step deletes."""
        for point, cycle in self._idle.items():
            if point < before:
                cycle.records = {n: r for n, r in cycle.records.items() if n in kept.get(point, ())}
                if point not in kept:
                    cycle.lists = {}

    def evict(self) -> list[Cycle]:
        """Call only between steps, when all that is in memory has been committed."""
        surplus = len(self._idle) - IDLE_CYCLES_KEPT
        evicted = [self._idle.popitem(last=False)[1] for _ in range(surplus)]
        self._visited.difference_update(evicted)
        return evicted
