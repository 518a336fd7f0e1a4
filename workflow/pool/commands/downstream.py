"""The tasks that have run after some others, and that `trigger --downstream` runs again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import takewhile

from workflow.base.errors import WeirError
from workflow.cycling.model import Offset, Point, points_of
from workflow.cycling.offsets import downstream
from workflow.definition.items.stand_ins import is_list
from workflow.definition.model import Dependency
from workflow.pool.graph.matching import MOST_TASKS_IN_RANGE, Match
from workflow.pool.model.gate import item_key
from workflow.pool.model.record import NO_FLOWS, Departure, Record
from workflow.pool.parts import Parts

Key = tuple[Point, str]


def has_run(record: Record | None) -> bool:
    """A task that a suicide trigger removed counts, since the next run may go its way."""
    if record is None or not record.flows:
        return False
    return bool(record.submit or record.outputs or record.departure is Departure.SUICIDE)


def following(pool: Parts, first: Iterable[Match]) -> list[Match]:
    """Without `first` themselves. What has yet to run will do so in its turn, and is left out."""
    pending = list(first)
    seen, found = {each.key for each in pending}, []
    search = _Search(pool)
    while pending:
        for each in search.children_of(pending.pop()):
            if each.key not in seen:
                seen.add(each.key)
                found.append(each)
                pending.append(each)
        if len(found) > MOST_TASKS_IN_RANGE:
            raise WeirError(
                f"--downstream may run {MOST_TASKS_IN_RANGE:,} tasks again, and more follow these"
                "\n  use --flow=new, which reaches them a few cycles at a time"
            )
    return sorted(found, key=lambda each: each.key)


class _Search:
    """Reads each dependency once at each point, so that N parents of M tasks cost N + M."""

    def __init__(self, pool: Parts) -> None:
        self._pool = pool
        self._last = max(pool.history.points_from(pool.graph.first_point), default=None)
        self._targets: dict[tuple[Dependency, Point], list[Match]] = {}
        self._followed: set[tuple[Dependency, Point, bool]] = set()
        # Of dependencies that name items: by parent, the groups of tasks that wait for it.
        self._waiting: dict[tuple[Dependency, Point, Key], list[list[Match]]] = defaultdict(list)

    def children_of(self, parent: Match) -> Iterator[Match]:
        taskdef = self._pool.graph.at(*parent.key)
        had = parent.record.outputs if parent.record else frozenset()
        for output, dependencies in taskdef.children.items():
            # A branch that it did not take, and need not take, led to nothing that ran.
            is_taken = output in had or output in taskdef.required_outputs or is_list(output)
            is_taken |= output == "succeeded"
            near = self._pool.graph.timetables.children(dependencies, parent.cycle.point)
            for dependency, offset in near:
                for point in () if dependency.suicide else self._points(dependency, offset, parent):
                    for child in self._children(dependency, point, parent.key, is_taken):
                        record = child.record
                        if is_taken or (record and record.departure is Departure.SUICIDE):
                            yield child

    def _points(self, dependency: Dependency, offset: Offset | None, parent: Match) -> list[Point]:
        point, sequence, last = parent.cycle.point, dependency.sequence, self._last
        points: Iterable[Point] = ()
        if offset is None:
            points = (point,) if parent.cycle.is_on(sequence) else ()
        elif offset.absolute is None:
            points = downstream(offset, point, sequence)
        elif offset.absolute == point and last is not None:
            points = takewhile(last.__ge__, points_of(sequence, self._pool.graph.first_point))
        return [each for each in points if not self._pool.history.is_pruned(each)]

    def _children(
        self, dependency: Dependency, point: Point, parent: Key, is_taken: bool
    ) -> Iterator[Match]:
        if (dependency, point) not in self._targets:
            self._read(dependency, point)
        if dependency.items is None:
            if (dependency, point, is_taken) not in self._followed:
                self._followed.add((dependency, point, is_taken))
                yield from self._targets[dependency, point]
            return
        for group in self._waiting.get((dependency, point, parent), ()):
            yield from group
            if is_taken:
                group.clear()

    def _read(self, dependency: Dependency, point: Point) -> None:
        graph, cycle = self._pool.graph, self._pool.history.cycle(point)
        wanted = set(dependency.targets)
        names = dependency.targets if dependency.items is None else cycle.records
        targets = self._targets[dependency, point] = []
        by_item: dict[str | None, list[Match]] = defaultdict(list)
        for name in names:
            taskdef = graph.get(name, point)
            is_target = taskdef and taskdef.written_name in wanted and graph.has(taskdef, cycle)
            if taskdef and is_target and has_run(cycle.records.get(name)):
                targets.append(Match(cycle, name, exact=False))
                by_item[item_key(dependency, taskdef)].append(targets[-1])
        for item, group in by_item.items() if dependency.items else ():
            for found, _ in self._pool.gates.view(dependency, point, NO_FLOWS, item=item).inputs():
                self._waiting[dependency, point, found[:2]].append(group)
