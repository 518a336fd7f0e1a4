"""Where a task has parents whose outputs will spawn it, and where it has none."""

from collections.abc import Collection, Iterable
from itertools import islice

from workflow.cycling.model import Point
from workflow.cycling.offsets import looking_before
from workflow.cycling.timetable import FEW
from workflow.definition.model import Dependency, TaskDef
from workflow.pool.graph.gates import Gates
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.graph import Graph

# Of a task with many recurrences, this many points for each are tried before a search.
_TRIES_PER_SEQUENCE = 8


class Parents:
    def __init__(self, graph: Graph, gates: Gates) -> None:
        self._graph = graph
        self._gates = gates
        self._version = graph.version
        self._turns: dict[Dependency, set[Point]] = {}
        # By the ids of a task's sequences and dependencies: the last search's start and result.
        self._found: dict[tuple[int, int], tuple[Point, Point | None]] = {}

    def is_parentless(self, taskdef: TaskDef, point: Point) -> bool:
        """No output will spawn it: its parents, if any, are absolute or from before the start."""
        return not any(
            point in dependency.sequence and self._has_parent(dependency, point)
            for dependency in _spawning(self._graph.timetables.dependencies(taskdef, point))
        )

    def first_parentless(self, taskdef: TaskDef, earliest: Point) -> Point | None:
        """However far off it is. None only if the task has parents at all of its later points."""
        final = self._graph.definition.final_point
        if final is not None and earliest > final:
            return None
        if self._version != self._graph.version:
            self._version, self._turns, self._found = self._graph.version, {}, {}
        if len(taskdef.sequences) <= FEW:
            return self._search(taskdef, earliest)
        # Every instance asks, and each would otherwise go over all the points that are left.
        key = (id(taskdef.sequences), id(taskdef.dependencies))
        if key in self._found:
            start, found = self._found[key]
            if start <= earliest and (found is None or earliest <= found):
                return found
        self._found[key] = earliest, (found := self._try_in_turn(taskdef, earliest))
        return found

    def _try_in_turn(self, taskdef: TaskDef, earliest: Point) -> Point | None:
        table = self._graph.timetables.of_task(taskdef)
        assert table
        points = table.points(earliest)
        for point in islice(points, _TRIES_PER_SEQUENCE * len(taskdef.sequences)):
            if self.is_parentless(taskdef, point):
                return point
        rest = next(points, None)
        return None if rest is None else self._search(taskdef, rest)

    def _search(self, taskdef: TaskDef, earliest: Point) -> Point | None:
        spawning = _spawning(taskdef.dependencies)
        # From one of these ends to the next, each dependency has a parent everywhere or nowhere.
        ends = sorted(
            {t - 1 for each in spawning for t in self._turning_points(each) if t > earliest}
        )
        first = earliest
        for last in (*ends, None):
            covers = {each.sequence for each in spawning if self._has_parent(each, first)}
            found = None
            for sequence in taskdef.sequences:
                point = sequence.first_outside(covers, first, last)
                if point is not None and (found is None or point < found):
                    found = point
            if found is not None or last is None:
                break
            first = last + 1
        return found

    def any_after(self, last: Point, taskdef: TaskDef, cycle: Cycle) -> bool:
        """Whether the task has a prerequisite after the last point that will run."""
        return any(
            (upstream := offset.upstream(cycle.point)) is not None and upstream > last
            for dependency in self._graph.prerequisites(taskdef, cycle)
            for offset in self._gates.shape(dependency).offsets
            if offset is not None and offset.absolute is None
        )

    def _has_parent(self, dependency: Dependency, point: Point) -> bool:
        """Whether an output could spawn the dependency's targets, were this one of its points."""
        for offset in self._gates.shape(dependency).offsets:
            if offset is None:
                return True
            upstream = offset.upstream(point) if offset.absolute is None else None
            if upstream is not None and upstream >= self._gates.horizon(point):
                return True
        return False

    def _turning_points(self, dependency: Dependency) -> Collection[Point]:
        """The only points at which `_has_parent` can differ from the point before."""
        graph, offsets = self._graph, self._gates.shape(dependency).offsets
        if None in offsets:
            return ()
        if dependency not in self._turns:
            spans = [
                span
                for offset in filter(None, offsets)
                for horizon in {graph.definition.initial_point, graph.first_point}
                for span in looking_before(offset, horizon)
            ]
            edges = (*(span.first for span in spans), *(span.last + 1 for span in spans))
            self._turns[dependency] = {graph.first_point, *edges}
        return self._turns[dependency]


def _spawning(dependencies: Iterable[Dependency]) -> list[Dependency]:
    # A sequential task's previous instance holds it back, but is not needed to spawn it.
    return [each for each in dependencies if not (each.suicide or each.implicit)]
