"""The children that outputs have yet to spawn. A step takes only so many, and stores the rest."""

from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from workflow.cycling.model import Offset, Point, points_of
from workflow.cycling.offsets import downstream
from workflow.cycling.timetable import FEW
from workflow.definition.model import Dependency, TaskDef
from workflow.pool.graph.item_targets import ItemTargets, Source
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.gate import Prerequisite
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Flows

# In place of an output, for a walk through the items that a list calls for.
_EXPANSION = ""

# At each point in turn, the tasks to reach. None is one that has been passed over.
_Stops = Iterator[tuple[Point, Iterator[TaskDef | None]]]


@dataclass(slots=True)
class _Walk:
    """The targets of one dependency, at the points where an output leads some flows to them."""

    # The output that led here, which is what a restart needs in order to walk again.
    source: Prerequisite
    flows: Flows
    # Taken one at a time, since one output of `a[--0101] => b` has a year of children.
    later_stops: _Stops
    point: Point = field(init=False)
    targets: Iterator[TaskDef | None] = field(init=False)

    def advance(self) -> bool:
        """Move on to the next point whose targets it must visit. False if there is none."""
        stop = next(self.later_stops, None)
        if stop:
            self.point, self.targets = stop
        return stop is not None


class Walks(StoredFields):
    # The source and flows of each that is unfinished.
    walks: list[tuple[Point, str, str, list[int]]] | None = stored()

    def __init__(
        self, journal: Journal, graph: Graph, history: History, items: ItemTargets
    ) -> None:
        super().__init__(journal)
        self._graph = graph
        self._history = history
        self._items = items
        self._pending: deque[_Walk] = deque()

    def __bool__(self) -> bool:
        return bool(self._pending)

    def plan(self, taskdef: TaskDef, point: Point, output: str, flows: Flows) -> None:
        for dependency, offset, points in self._children(taskdef, point, output):
            fans_out = dependency.items and dependency.items.fans_out
            source = Source(taskdef, point, output, offset) if fans_out else None
            stops = self._stops(dependency, points, flows, source)
            self._begin(_Walk((point, taskdef.name, output), flows, stops))

    def plan_expansion(self, stand_in: TaskDef, point: Point, flows: Flows) -> None:
        stop = (point, self._items.called_for(stand_in, point, flows))
        self._begin(_Walk((point, stand_in.name, _EXPANSION), flows, iter((stop,))))

    def targets(self) -> Iterator[tuple[Cycle, TaskDef | None, Flows]]:
        """Each is given once. The caller may stop at any of them, or plan more meanwhile."""
        while self._pending:
            walk = self._pending[0]
            cycle = self._history.cycle(walk.point)
            for taskdef in walk.targets:
                yield cycle, taskdef, walk.flows
            if not walk.advance():
                self._pending.popleft()

    def save(self) -> None:
        unfinished = {(walk.source, walk.flows): None for walk in self._pending}
        self.walks = [(*source, sorted(flows)) for source, flows in unfinished] or None

    def resume(self) -> None:
        for point, name, output, flows in self.walks or ():
            if output == _EXPANSION:
                self.plan_expansion(self._graph[name], point, frozenset(flows))
            else:
                self.plan(self._graph.at(point, name), point, output, frozenset(flows))

    def cancel(self, point: Point, names: Collection[str], flows: Flows) -> None:
        """These tasks' outputs no longer count in these flows."""
        self._pending = deque(
            walk
            for walk in self._pending
            if walk.source[0] != point
            or walk.source[1] not in names
            or walk.source[2] == _EXPANSION
            or not walk.flows <= flows
        )

    def forget_visits(self) -> None:
        """Before a change that may make a task able to spawn again."""
        self._history.forget_visits()

    def _begin(self, walk: _Walk) -> None:
        if walk.advance():
            self._pending.append(walk)

    def _stops(
        self, dependency: Dependency, points: Iterable[Point], flows: Flows, source: Source | None
    ) -> _Stops:
        """`source` is given if any target is a template."""
        if source is None:
            is_wide = len(dependency.targets) > 1
        else:
            is_wide = self._items.shifts(dependency, source) is None
        for point in points:
            if is_wide:
                # Of the N outputs that lead to M targets, only the first need visit them.
                walked = self._history.visits(point)
                if (dependency, flows) in walked:
                    continue
                walked.add((dependency, flows))
            if source is None:
                yield point, map(self._graph.__getitem__, dependency.targets)
            else:
                yield point, self._items.led_to(dependency, source, point, flows)

    def _children(
        self, taskdef: TaskDef, point: Point, output: str
    ) -> Iterator[tuple[Dependency, Offset | None, Iterable[Point]]]:
        """The dependencies that this output spawns the targets of, and at which points."""
        links = taskdef.children.get(output, ())
        near = self._graph.timetables.children(links, point) if len(links) > FEW else links
        for dependency, offset in near:
            sequence = dependency.sequence
            if offset is None:
                if self._history.cycle(point).is_on(sequence):
                    yield dependency, offset, (point,)
            elif offset.absolute is None:
                yield dependency, offset, downstream(offset, point, sequence)
            elif offset.absolute == point:
                # Later instances spawn as parentless tasks do.
                yield dependency, offset, islice(points_of(sequence, self._graph.first_point), 1)
