"""After a reload: spawn the tasks that the new graph would have spawned by now.

A task with parents spawns wherever one of them has completed the output that it needs, from the
oldest active point on. A task with none starts in the first cycle that has not begun, since nothing
says that it is wanted in those under way. Behind the oldest active point, only a task that a future
trigger had yet to spawn is looked at.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator

from workflow.base.ids import TaskId
from workflow.cycling.model import Point, Sequence, points_of
from workflow.cycling.offsets import ExactOffset, downstream, looking_ahead, looking_before
from workflow.definition.model import Definition, Dependency, TaskDef, triggers_of
from workflow.definition.text.item_names import Template
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.record import Departure, Flows
from workflow.pool.parts import Parts


def catch_up(
    pool: Parts,
    old: Definition,
    names: Iterable[str],
    points: list[Point],
    flows: Flows,
    reply: ReplyBuilder,
) -> None:
    """`points` and `flows` are those that were active before the reload."""
    last = pool.runahead.base_point
    points = points or [pool.graph.first_point if last is None else last]
    judge = _Judge(pool, flows, points[0])

    def spawn(taskdef: TaskDef, cycle: Cycle, arriving: Flows) -> None:
        pool.spawner.reach(cycle, taskdef, arriving)
        if taskdef.name in cycle.tasks:
            reply.changed(TaskId(cycle.label, taskdef.name), "spawned")

    for name in names:
        taskdef, was = pool.graph[name], old.tasks.get(name)
        written = taskdef.written or taskdef
        is_renamed = was and was.template and was.naming != written.naming
        if was and not is_renamed and judge.wired_alike(was, written):
            continue
        pool.additions.note(name, pool.graph.version, max(points[-1:] + judge.touched[-1:]))
        if taskdef.template:
            _expand_again(pool, taskdef, taskdef.template, judge.touched, flows)
        for cycle in map(pool.history.cycle, judge.left_behind(was) if was else ()):
            if name not in cycle.records and pool.graph.has(taskdef, cycle):
                is_parentless = pool.parents.is_parentless(taskdef, cycle.point)
                if arriving := flows if is_parentless else judge.arriving(taskdef, cycle):
                    spawn(taskdef, cycle, arriving)
        for cycle in map(pool.history.cycle, judge.child_points(taskdef)):
            wanted = judge.is_missing(name, cycle) and not pool.parents.is_parentless(
                taskdef, cycle.point
            )
            if wanted and (arriving := judge.arriving(taskdef, cycle)):
                spawn(taskdef, cycle, arriving)
        for cycle in _parentless_cycles(pool, taskdef, judge.touched, points[0]):
            if not judge.is_missing(name, cycle):
                continue
            under_way = cycle.point <= points[-1] and judge.has_begun(cycle)
            if under_way and not (was and _had_place(pool, was, cycle)):
                why = "its cycle has begun; trigger it to run it there"
                reply.unchanged(TaskId(cycle.label, name), why)
            else:
                spawn(taskdef, cycle, flows)


def _expand_again(
    pool: Parts, stand_in: TaskDef, template: Template, points: list[Point], flows: Flows
) -> None:
    """Where its list is known and it has parents. Elsewhere its stand-in spawns as any task."""
    for point in points:
        listed = flows.intersection(pool.graph.lists.by_flow(template.parameter, point))
        if not pool.parents.is_parentless(stand_in, point):
            for flow in sorted(listed):
                pool.walks.plan_expansion(stand_in, point, frozenset({flow}))


def _had_place(pool: Parts, taskdef: TaskDef, cycle: Cycle) -> bool:
    return any(map(cycle.is_on, pool.graph.timetables.sequences(taskdef, cycle.point)))


def _children_of(parents: list[Point], distance: int, sequence: Sequence) -> Iterator[Point]:
    """The sequence's points that are this far from one of these. Each side skips to the other."""
    index = 0
    while index < len(parents):
        point = sequence.first_from(parents[index] - distance)
        if point is None:
            return
        if point + distance == parents[index]:
            yield point
        index = bisect_left(parents, point + distance, index + 1)


def _parentless_cycles(
    pool: Parts, taskdef: TaskDef, touched: list[Point], first: Point
) -> Iterator[Cycle]:
    """Where the task has no parents, but for the instances that one in the pool will spawn."""
    name, history = taskdef.name, pool.history
    later = iter(touched)
    point = pool.parents.first_parentless(taskdef, first)
    while point is not None:
        cycle = history.cycle(point)
        yield cycle
        task = cycle.tasks.get(name)
        earliest: Point | None = point + 1
        if task and not task.passed_on:
            # Each instance spawns the next, until one of them has been spawned already.
            earliest = next((p for p in later if p > point and history.record(p, name)), None)
        point = None if earliest is None else pool.parents.first_parentless(taskdef, earliest)


class _Judge:
    """Remembers its answers, which the members of a family share."""

    def __init__(self, pool: Parts, flows: Flows, first: Point) -> None:
        self._pool = pool
        self._flows = flows
        self._first = first
        # Cycles that ran ahead and finished are among these, though they are not active.
        self.touched = pool.history.points_from(first)
        self._child_points: dict[Dependency, set[Point]] = {}
        self._left_behind: dict[Dependency, set[Point]] = {}
        self._numbers: dict[Dependency, int] = {}
        self._kinds: dict[object, int] = {}
        self._alike: dict[Hashable, bool] = {}
        self._heard: dict[tuple[Dependency, Point], Flows] = {}
        self._begun: dict[Point, bool] = {}

    def wired_alike(self, old: TaskDef, new: TaskDef) -> bool:
        """Whether the two have the same points and prerequisites."""
        key = (old.dependencies, new.dependencies, id(old.sequences), id(new.sequences))
        if key not in self._alike:
            self._alike[key] = self._wiring(old) == self._wiring(new)
        return self._alike[key]

    def _wiring(self, taskdef: TaskDef) -> Hashable:
        for dependency in taskdef.dependencies:
            if dependency not in self._numbers:
                kind = (dependency.condition, dependency.sequence, dependency.suicide)
                self._numbers[dependency] = self._kinds.setdefault(kind, len(self._kinds))
        numbers = frozenset(self._numbers[dependency] for dependency in taskdef.dependencies)
        return frozenset(taskdef.sequences), numbers

    def is_missing(self, name: str, cycle: Cycle) -> bool:
        """Whether the task is in no flow there, has not run and was not taken out."""
        known = cycle.records.get(name)
        if known is None or known.departure == Departure.ORPHANED:
            return True
        gone = known.since or known.departure == Departure.REMOVED
        is_flowing = name in cycle.tasks and known.flows
        return not (is_flowing or gone or known.run_in(self._flows))

    def left_behind(self, was: TaskDef) -> list[Point]:
        """The points before the first active one at which the task had a parent from it on."""
        for dependency in was.dependencies:
            if dependency not in self._left_behind:
                self._left_behind[dependency] = set(self._find_left_behind(dependency))
        found = {point for each in was.dependencies for point in self._left_behind[each]}
        return sorted(point for point in found if not self._pool.history.is_pruned(point))

    def _find_left_behind(self, dependency: Dependency) -> Iterator[Point]:
        offsets = {trigger.offset for trigger in triggers_of(dependency.condition)}
        start = self._pool.graph.first_point
        for offset in () if dependency.suicide else offsets:
            if offset is not None and offset.absolute is None:
                for first, last in looking_ahead(offset, self._first):
                    yield from points_of(dependency.sequence, max(first, start), last)

    def child_points(self, taskdef: TaskDef) -> list[Point]:
        """The task's points at which a parent may have an output already."""
        for dependency in taskdef.dependencies:
            if dependency not in self._child_points:
                self._child_points[dependency] = set(self._find_child_points(dependency))
        found = {point for each in taskdef.dependencies for point in self._child_points[each]}
        return sorted(point for point in found if point >= self._first)

    def _find_child_points(self, dependency: Dependency) -> Iterator[Point]:
        sequence = dependency.sequence
        for offset in self._pool.gates.shape(dependency).offsets:
            if offset is None:
                yield from _children_of(self.touched, 0, sequence)
                continue
            if isinstance(offset, ExactOffset):
                yield from _children_of(self.touched, offset.distance, sequence)
            else:
                for point in self.touched:
                    yield from downstream(offset, point, sequence)
            for first, last in looking_before(offset, self._first):
                yield from points_of(sequence, max(first, self._first), last)

    def arriving(self, taskdef: TaskDef, cycle: Cycle) -> Flows:
        """The active flows in which a parent has completed an output that the task waits for."""
        gates = self._pool.gates
        found: set[int] = set()
        for dependency in self._pool.graph.dependencies(taskdef, cycle):
            if not self._is_expanded(taskdef, cycle):
                key = (dependency, cycle.point)
                if key not in self._heard:
                    self._heard[key] = frozenset(
                        flow
                        for flow in self._flows
                        if gates.has_spawning_input(gates.view(*key, frozenset({flow})))
                    )
                found |= self._heard[key]
        return frozenset(found)

    def _is_expanded(self, taskdef: TaskDef, cycle: Cycle) -> bool:
        template, lists = taskdef.template, self._pool.graph.lists
        return bool(template and lists.own(template.parameter, cycle.point, self._flows))

    def has_begun(self, cycle: Cycle) -> bool:
        if cycle.point not in self._begun:
            self._begun[cycle.point] = any(record.submit for record in cycle.records.values())
        return self._begun[cycle.point]
