"""The runahead limit: how far beyond the oldest active point tasks may run."""

from heapq import merge
from itertools import groupby, islice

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
        # What `limit` was worked out from.
        self._revisions = (-1, -1)
        self._bounds = (status.last_point, graph.definition.runahead_limit)
        # A definition's version, a base point, and the limit that counting cycles from it gave.
        self._counted: tuple[int, Point, Point] | None = None

    @property
    def is_current(self) -> bool:
        return self._revisions == (self._history.revision, self._gates.revision)

    def add(self, task: Task) -> None:
        if task.runahead:
            self.waiting.setdefault(task.point, {})[task] = None

    def remove(self, task: Task) -> None:
        if task.runahead:
            task.runahead = False
            del self.waiting[task.point][task]
            if not self.waiting[task.point]:
                del self.waiting[task.point]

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
        released = 0
        for point in sorted(point for point in self.waiting if point <= limit):
            for task in list(islice(self.waiting[point], most - released)):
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
        active, stop = self._history.active, self._status.last_point
        if not active:
            self.limit = None
            return
        # A task that waits for a later point must not keep that point from running.
        ahead = (reach for cycle in active.values() for reach in cycle.looking_ahead)
        limit = self._own_limit(min(active)) + max(ahead, default=0)
        self.limit = limit if stop is None else min(limit, stop)

    def _advance(self) -> None:
        self._revisions = (self._history.revision, self._gates.revision)
        if self._history.active and (base := min(self._history.active)) != self.base_point:
            self.base_point = base
            self._expire_broadcasts(base)
        self.work_out_limit()

    def _own_limit(self, base: Point) -> Point:
        definition, version = self._graph.definition, self._graph.version
        setting, sequences = definition.runahead_limit, definition.sequences
        if isinstance(setting, int):
            if self._counted is None or self._counted[:2] != (version, base):
                points = groupby(merge(*(points_of(sequence, base) for sequence in sequences)))
                last = max((point for point, _ in islice(points, setting + 1)), default=base)
                self._counted = (version, base, last)
            return self._counted[2]
        beyond = setting.after(base) + 1
        latest = (sequence.previous_before(beyond) for sequence in sequences)
        return max([base, *(point for point in latest if point is not None)])

    def _expire_broadcasts(self, base: Point) -> None:
        """Drop them once the longest recurrence has moved past them."""
        if self._status.paused or not self._broadcasts:
            return
        definition, longest = self._graph.definition, 0
        for sequence in definition.sequences:
            pair = list(islice(points_of(sequence, definition.initial_point), 2))
            longest = max(longest, pair[-1] - pair[0] if pair else 0)
        if expired := self._broadcasts.expire(base - longest):
            cycles = {self._graph.label(each.point) for each in expired if each.point is not None}
            self._journal.log(EventName.BROADCAST, BroadcastContext(expired=sorted(cycles)))
