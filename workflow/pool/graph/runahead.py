"""The runahead limit: how far beyond the oldest active point tasks may run."""

from collections import deque
from itertools import islice

from workflow.base.contexts import BroadcastContext
from workflow.base.events import EventName
from workflow.base.states import TaskState
from workflow.cycling.model import Point, points_of
from workflow.pool.admission.xtriggers import Xtriggers
from workflow.pool.graph.gates import Gates
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.ordered import OrderedCounter
from workflow.pool.model.task import Task
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.status import RunStatus


class Runahead(StoredFields):
    # The oldest active point, or the last that there was.
    base_point: Point | None = stored()

    def __init__(
        self,
        journal: Journal,
        graph: Graph,
        history: History,
        status: RunStatus,
        broadcasts: Broadcasts,
        xtriggers: Xtriggers,
        gates: Gates,
    ) -> None:
        super().__init__(journal)
        self._graph = graph
        self._history = history
        self._status = status
        self._broadcasts = broadcasts
        self._xtriggers = xtriggers
        self._gates = gates
        # The latest point whose tasks may run.
        self.limit: Point | None = None
        # The tasks that have yet to be let through, by point.
        self.waiting: dict[Point, dict[Task, None]] = {}
        self._waiting_points = OrderedCounter()
        # What `limit` was worked out from.
        self._revisions = (-1, -1)
        self._bounds = (status.last_point, graph.definition.runahead_limit)
        # A definition's version and a base point, and the cycles from there to the limit.
        self._counted_from: tuple[int, Point] | None = None
        self._counted: deque[Point] = deque()
        # A definition's version, and the longest first step of its recurrences.
        self._longest_step: tuple[int, int] | None = None

    @property
    def is_current(self) -> bool:
        return self._revisions == (self._history.revision, self._gates.revision)

    def add(self, task: Task) -> None:
        if task.runahead:
            if task.point not in self.waiting:
                self.waiting[task.point] = {}
                self._waiting_points.add(task.point)
            self.waiting[task.point][task] = None

    def remove(self, task: Task) -> None:
        if task.runahead:
            task.runahead = False
            del self.waiting[task.point][task]
            if not self.waiting[task.point]:
                del self.waiting[task.point]
                self._waiting_points.remove(task.point)

    def let_through(self, task: Task) -> None:
        if task.runahead:
            self.remove(task)
            self._xtriggers.watch(task)

    def release(self, most: int) -> int:
        """Let up to `most` tasks through. Returns how many."""
        if not self.is_current:
            self._advance()
        if not self.waiting or (limit := self.limit) is None:
            return 0
        released, points = 0, self._waiting_points.ordered
        while released < most and points and points[0] <= limit:
            for task in list(islice(self.waiting[points[0]], most - released)):
                released += 1
                self.let_through(task)
        return released

    def follow_bounds(self) -> None:
        """If the stop point or the setting has changed, put tasks back behind the new limit."""
        bounds = (self._status.last_point, self._graph.definition.runahead_limit)
        if bounds == self._bounds:
            return
        self._bounds = bounds
        self._advance()
        for task in self._history.tasks():
            beyond = self.limit is not None and task.point > self.limit
            if beyond and task.state is TaskState.WAITING and not (task.runahead or task.manual):
                self._xtriggers.unwatch(task)
                task.runahead = True
                self.add(task)

    def work_out_limit(self) -> None:
        """Changes nothing that is stored, so it also serves a pool that is only read."""
        base, stop = self._history.active_points.least, self._status.last_point
        if base is None:
            self.limit = None
            return
        # A task that waits for a later point must not keep that point from running.
        reaches = self._gates.reaches.ordered
        limit = self._own_limit(base) + (reaches[-1] if reaches else 0)
        self.limit = limit if stop is None else min(limit, stop)

    def _advance(self) -> None:
        self._revisions = (self._history.revision, self._gates.revision)
        base = self._history.active_points.least
        if base is not None and base != self.base_point:
            self.base_point = base
            self._expire_broadcasts(base)
        self.work_out_limit()

    def _own_limit(self, base: Point) -> Point:
        setting, cycles = self._graph.definition.runahead_limit, self._graph.timetables.cycles
        if not isinstance(setting, int):
            latest = cycles.previous_before(setting.after(base) + 1)
            return base if latest is None else max(base, latest)
        source, counted = (self._graph.version, base), self._counted
        if (before := self._counted_from) != source:
            if before is None or before[0] != source[0]:
                counted.clear()
            # As the base moves, only the cycles at either end change.
            while counted and counted[0] < base:
                counted.popleft()
            if before and counted and base < before[1]:
                missing = list(islice(cycles.points(base, counted[0] - 1), setting + 1))
                counted.extendleft(reversed(missing))
                while len(counted) > setting + 1:
                    counted.pop()
            later = cycles.points(counted[-1] + 1 if counted else base)
            counted.extend(islice(later, setting + 1 - len(counted)))
            self._counted_from = source
        return counted[-1] if counted else base

    def _expire_broadcasts(self, base: Point) -> None:
        """Drop them once the longest recurrence has moved past them."""
        if self._status.paused or not self._broadcasts:
            return
        if self._longest_step is None or self._longest_step[0] != self._graph.version:
            definition, longest = self._graph.definition, 0
            for sequence in definition.sequences:
                pair = list(islice(points_of(sequence, definition.initial_point), 2))
                longest = max(longest, pair[-1] - pair[0] if pair else 0)
            self._longest_step = self._graph.version, longest
        if expired := self._broadcasts.expire(base - self._longest_step[1]):
            cycles = {self._graph.label(each.point) for each in expired if each.point is not None}
            self._journal.log(EventName.BROADCAST, BroadcastContext(expired=sorted(cycles)))
