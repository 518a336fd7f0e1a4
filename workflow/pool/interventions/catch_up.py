"""After a reload: spawn the tasks that the new graph would have spawned by now.

A task with parents spawns at any active point where one of them has completed the output that it
needs. A task with none starts in the first cycle that has not begun, since nothing says that it is
wanted in those under way.
"""

from collections.abc import Hashable, Iterable, Iterator

from workflow.cycling.model import Point
from workflow.definition.model import Definition, Dependency, TaskDef
from workflow.pool.answers import Answer
from workflow.pool.history import Cycle
from workflow.pool.spawning import is_parentless, reach, spawn_parentless
from workflow.pool.state import State
from workflow.pool.task import ORPHANED, Flows

_MOST_POINTS = 1000


def catch_up(
    state: State,
    old: Definition,
    names: Iterable[str],
    points: list[Point],
    flows: Flows,
    answer: Answer,
) -> None:
    """`points` and `flows` are those that were active before the reload."""
    last = state.controls.base_point
    points = points or [state.start_point if last is None else last]
    judge = _Judge(state, flows)
    for name in names:
        taskdef, was = state.definition.tasks[name], old.tasks.get(name)
        if was and judge.wired_alike(was, taskdef):
            continue
        chained = False
        for cycle in _window(state, taskdef, points):
            known = cycle.records.get(name)
            if task := cycle.tasks.get(name):
                chained = not task.passed_on and is_parentless(state, taskdef, cycle.point)
            elif known and (known.ending != ORPHANED and (known.since or known.run_in(flows))):
                continue
            elif not is_parentless(state, taskdef, cycle.point):
                if arriving := judge.arriving(taskdef, cycle):
                    reach(state, cycle, taskdef, arriving)
            elif judge.has_begun(cycle) and not (was and _had_place(was, cycle)):
                answer.left(
                    f"{cycle.label}/{name}", "its cycle has begun; trigger it to run it there"
                )
            elif not chained:
                reach(state, cycle, taskdef, flows)
                chained = True
            if task is None and name in cycle.tasks:
                answer.did(f"{cycle.label}/{name}", "spawned")
        if not chained:
            spawn_parentless(state, taskdef, points[-1] + 1, flows)


def _had_place(taskdef: TaskDef, cycle: Cycle) -> bool:
    return any(cycle.point in sequence for sequence in taskdef.sequences)


def _window(state: State, taskdef: TaskDef, points: list[Point]) -> Iterator[Cycle]:
    """The task's points among the active ones, and after them while it looks back that far."""
    found = set()
    for sequence in taskdef.sequences:
        point = sequence.first_from(points[0])
        for _ in range(_MOST_POINTS):
            if point is None:
                break
            if point > points[-1] and not _looks_back(state, taskdef, point, points[-1]):
                break
            found.add(point)
            point = sequence.next_after(point)
    return map(state.history.cycle, sorted(found))


def _looks_back(state: State, taskdef: TaskDef, point: Point, latest: Point) -> bool:
    return any(
        (upstream := offset.upstream(point)) is not None and upstream <= latest
        for dependency in taskdef.dependencies
        for offset in state.gates.shape(dependency).offsets
        if offset is not None and offset.absolute is None
    )


class _Judge:
    """Remembers its answers, which the members of a family share."""

    def __init__(self, state: State, flows: Flows) -> None:
        self._state = state
        self._flows = flows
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

    def arriving(self, taskdef: TaskDef, cycle: Cycle) -> Flows:
        """The active flows in which a parent has completed an output that the task waits for."""
        gates = self._state.gates
        found: set[int] = set()
        for dependency in taskdef.dependencies:
            if cycle.is_on(dependency.sequence):
                key = (dependency, cycle.point)
                if key not in self._heard:
                    self._heard[key] = frozenset(
                        flow
                        for flow in self._flows
                        if gates.has_heard(gates.view(*key, frozenset({flow})))
                    )
                found |= self._heard[key]
        return frozenset(found)

    def has_begun(self, cycle: Cycle) -> bool:
        if cycle.point not in self._begun:
            self._begun[cycle.point] = any(record.submit for record in cycle.records.values())
        return self._begun[cycle.point]
