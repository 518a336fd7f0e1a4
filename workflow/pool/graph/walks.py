"""The children that outputs have yet to spawn. A step takes only so many, and stores the rest."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from workflow.cycling.model import Point, points_of
from workflow.cycling.offsets import downstream
from workflow.definition.model import Dependency, TaskDef
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.gate import Prerequisite
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Flows


@dataclass(slots=True)
class _Walk:
    """The targets of one dependency, at the points where an output leads some flows to them."""

    # The output that led here, which is what a restart needs in order to walk again.
    source: Prerequisite
    flows: Flows
    dependency: Dependency
    # Taken one at a time, since one output of `a[--0101] => b` has a year of children.
    later_points: Iterator[Point]
    point: Point = field(init=False)
    targets: Iterator[str] = field(init=False)


class Walks(StoredFields):
    # The source and flows of each that is unfinished.
    walks: list[tuple[Point, str, str, list[int]]] | None = stored()

    def __init__(self, journal: Journal, graph: Graph, history: History) -> None:
        super().__init__(journal)
        self._graph = graph
        self._history = history
        self._pending: deque[_Walk] = deque()

    def __bool__(self) -> bool:
        return bool(self._pending)

    def plan(self, taskdef: TaskDef, point: Point, output: str, flows: Flows) -> None:
        for dependency, points in self._children(taskdef, point, output):
            walk = _Walk((point, taskdef.name, output), flows, dependency, points)
            if self._advance(walk):
                self._pending.append(walk)

    def targets(self) -> Iterator[tuple[Cycle, str, Flows]]:
        """Each is given once. The caller may stop at any of them, or plan more meanwhile."""
        while self._pending:
            walk = self._pending[0]
            cycle = self._history.cycle(walk.point)
            for name in walk.targets:
                yield cycle, name, walk.flows
            if not self._advance(walk):
                self._pending.popleft()

    def save(self) -> None:
        unfinished = {(walk.source, walk.flows): None for walk in self._pending}
        self.walks = [(*source, sorted(flows)) for source, flows in unfinished] or None

    def resume(self) -> None:
        for point, name, output, flows in self.walks or ():
            self.plan(self._graph[name], point, output, frozenset(flows))

    def forget_visits(self) -> None:
        """Before a command that may make a task able to spawn again."""
        for cycle in self._history.loaded():
            cycle.walked.clear()

    def _advance(self, walk: _Walk) -> bool:
        """Move a walk on to the next point whose targets it must visit. False if there is none."""
        dependency = walk.dependency
        for point in walk.later_points:
            if len(dependency.targets) > 1:
                # Of the N outputs that lead to M targets, only the first need visit them.
                walked = self._history.cycle(point).walked
                if (dependency, walk.flows) in walked:
                    continue
                walked.add((dependency, walk.flows))
            walk.point, walk.targets = point, iter(dependency.targets)
            return True
        return False

    def _children(
        self, taskdef: TaskDef, point: Point, output: str
    ) -> Iterator[tuple[Dependency, Iterator[Point]]]:
        """The dependencies that this output spawns the targets of, and at which points."""
        for dependency, offset in taskdef.children.get(output, ()):
            sequence = dependency.sequence
            if offset is None:
                if self._history.cycle(point).is_on(sequence):
                    yield dependency, iter((point,))
            elif offset.absolute is None:
                yield dependency, downstream(offset, point, sequence)
            elif offset.absolute == point:
                # Later instances spawn as parentless tasks do.
                yield dependency, islice(points_of(sequence, self._graph.first_point), 1)
