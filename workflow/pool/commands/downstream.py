"""The tasks that have run after some others, and that `trigger --downstream` runs again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile

from workflow.base.errors import WeirError
from workflow.cycling.model import Offset, Point, points_of
from workflow.cycling.offsets import downstream
from workflow.definition.items.stand_ins import is_list
from workflow.definition.model import Dependency
from workflow.pool.graph.matching import MOST_TASKS_IN_RANGE, Match
from workflow.pool.model.gate import item_key
from workflow.pool.model.record import NO_FLOWS, Departure, Flows, Record
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts

Key = tuple[Point, str]
# With the key, for a dependency that differs by item.
Link = tuple[Dependency, Point, str | None]


def flows_run_in(record: Record | None) -> Flows:
    """A task that a suicide trigger removed counts, since the next run may go its way."""
    flows = record.flows if isinstance(record, Task) and record.job else NO_FLOWS
    for run in record.runs() if record else ():
        if run.outputs or run.departure is Departure.SUICIDE:
            flows |= run.flows
    return flows


def following(
    pool: Parts, first: Iterable[Match], *, required_only: bool = False
) -> dict[Key, Match]:
    """One of `first` is among them if it follows another.

    What has yet to run will do so in its turn, and is left out. What has run beyond it is not.
    """
    pending = list(first)
    seen = {each.key for each in pending}
    found: dict[Key, Match] = {}
    search = _Search(pool, required_only)
    while pending:
        for each in search.children_of(pending.pop()):
            found[each.key] = each
            if each.key not in seen:
                seen.add(each.key)
                pending.append(each)
        if len(found) > MOST_TASKS_IN_RANGE:
            raise WeirError(
                f"--downstream may run {MOST_TASKS_IN_RANGE:,} tasks again, and more follow these"
                "\n  use --flow=new, which reaches them a few cycles at a time"
            )
    return {key: found[key] for key in sorted(found) if flows_run_in(found[key].record)}


class _Search:
    """Reads each dependency once at each point, so that N parents of M tasks cost N + M."""

    def __init__(self, pool: Parts, required_only: bool) -> None:
        self._pool = pool
        self._required_only = required_only
        first = pool.graph.first_point
        self._last = max(pool.history.points_from(first), default=first)
        self._read: set[tuple[Dependency, Point]] = set()
        self._targets: dict[Link, list[Match]] = defaultdict(list)
        self._followed: set[tuple[Dependency, Point, str | None, tuple[bool, bool]]] = set()
        # Of dependencies that name items: by parent, the keys of the tasks that wait for it.
        self._waiting: dict[tuple[Dependency, Point, Key], list[str | None]] = defaultdict(list)
        self._is_open = cache(self._read_gate)

    def children_of(self, parent: Match) -> Iterator[Match]:
        taskdef = self._pool.graph.at(*parent.key)
        runs = [run for run in parent.record.runs() if run.flows] if parent.record else []
        had = {output for run in runs for output in run.outputs}
        for output, dependencies in taskdef.children.items():
            is_required = output in taskdef.required_outputs or is_list(output)
            if self._required_only and not is_required:
                continue
            # A branch that it did not take, and need not take, led to nothing that ran.
            is_taken = is_required or output in had or output == "succeeded"
            near = self._pool.graph.timetables.children(dependencies, parent.cycle.point)
            for dependency, offset in near:
                for point in () if dependency.suicide else self._points(dependency, offset, parent):
                    way = (is_taken, bool(had))
                    for child in self._children(dependency, point, parent.key, way):
                        if self._follows(child, dependency, *way):
                            yield child

    def _follows(self, child: Match, dependency: Dependency, is_taken: bool, has_run: bool) -> bool:
        if not is_taken:
            return child.record is not None and child.record.departure is Departure.SUICIDE
        if has_run or not (flows := flows_run_in(child.record)):
            return True
        # It ran, and this parent did not. Either an edit or a person came between, or it has a `|`.
        item = item_key(dependency, self._pool.graph.at(*child.key))
        return not self._is_open(dependency, child.cycle.point, flows, item)

    def _read_gate(
        self, dependency: Dependency, point: Point, flows: Flows, item: str | None
    ) -> bool:
        return self._pool.gates.view(dependency, point, flows, item=item).open

    def _points(self, dependency: Dependency, offset: Offset | None, parent: Match) -> list[Point]:
        point, sequence, last = parent.cycle.point, dependency.sequence, self._last
        points: Iterable[Point] = ()
        if offset is None:
            points = (point,) if parent.cycle.is_on(sequence) else ()
        elif offset.absolute is None:
            points = downstream(offset, point, sequence)
        elif offset.absolute == point:
            points = takewhile(last.__ge__, points_of(sequence, self._pool.graph.first_point))
        return [each for each in points if each <= last and not self._pool.history.is_pruned(each)]

    def _children(
        self, dependency: Dependency, point: Point, parent: Key, way: tuple[bool, bool]
    ) -> Iterator[Match]:
        """Each group of tasks that share a gate is given once for each `way` of reaching it."""
        if (dependency, point) not in self._read:
            self._read.add((dependency, point))
            self._find_targets(dependency, point)
        keys = self._waiting.get((dependency, point, parent), ()) if dependency.items else (None,)
        for key in keys:
            if (dependency, point, key, way) not in self._followed:
                self._followed.add((dependency, point, key, way))
                yield from self._targets.get((dependency, point, key), ())

    def _find_targets(self, dependency: Dependency, point: Point) -> None:
        graph, cycle = self._pool.graph, self._pool.history.cycle(point)
        wanted = set(dependency.targets)
        names = dict.fromkeys(name for name in dependency.targets if not graph[name].template)
        if dependency.items and dependency.items.fans_out:
            names |= dict.fromkeys(name for name, each in cycle.records.items() if each.flows)
        keys: dict[str | None, None] = {}
        for name in names:
            taskdef = graph.get(name, point)
            if not (taskdef and taskdef.written_name in wanted and graph.has(taskdef, cycle)):
                continue
            # Before the start point, no output spawns a task.
            if point >= graph.first_point or flows_run_in(cycle.records.get(name)):
                keys[key := item_key(dependency, taskdef)] = None
                self._targets[dependency, point, key].append(Match(cycle, name, exact=False))
        for key in keys if dependency.items else ():
            for found, _ in self._pool.gates.view(dependency, point, NO_FLOWS, item=key).inputs():
                self._waiting[dependency, point, found[:2]].append(key)
