"""Prerequisites. A gate is one dependency at one point, shared by all tasks that wait for it.

`A:succeed-all => B` is one gate with N inputs and M subscribers. Tasks share a gate when they
would see the same outputs: the same flows, overrides and removal. Gates are never stored; one is
built from the history when its first subscriber comes, and then kept up to date by `signal`.
"""

from __future__ import annotations

from collections.abc import Collection, Hashable, Iterator

from workflow.cycling.model import Offset, Point
from workflow.cycling.offsets import looking_before
from workflow.definition.model import AllOf, Condition, Dependency, Trigger
from workflow.pool.history import Cycle, History
from workflow.pool.task import EVERYTHING, NOTHING, Flows, Prerequisite, Record, Run, Task


class Shape:
    """A condition as a tree of counters, so that an input costs its depth and no more."""

    __slots__ = ("leaves", "needs", "offsets", "parents")

    def __init__(self, condition: Condition) -> None:
        # By node, the root first: how many of its terms must hold, and the node above it.
        self.needs: list[int] = []
        self.parents: list[int] = []
        # The nodes that each trigger is a term of.
        self.leaves: dict[Trigger, tuple[int, ...]] = {}
        self._add(AllOf((condition,)) if isinstance(condition, Trigger) else condition, -1)
        self.offsets = tuple({leaf.offset: None for leaf in self.leaves})

    def _add(self, condition: Condition, parent: int) -> None:
        assert not isinstance(condition, Trigger)
        node = len(self.needs)
        alone = (node,)
        self.needs.append(len(condition.terms) if isinstance(condition, AllOf) else 1)
        self.parents.append(parent)
        for term in condition.terms:
            if isinstance(term, Trigger):
                self.leaves[term] = self.leaves[term] + alone if term in self.leaves else alone
            else:
                self._add(term, node)


class Gate:
    __slots__ = (
        "dependency",
        "flows",
        "key",
        "missing",
        "open",
        "overrides",
        "point",
        "points",
        "reach",
        "seen",
        "shape",
        "since",
        "subscribers",
    )

    def __init__(
        self,
        dependency: Dependency,
        shape: Shape,
        point: Point,
        flows: Flows,
        overrides: frozenset[Prerequisite],
        since: int,
    ) -> None:
        self.dependency = dependency
        self.shape = shape
        self.point = point
        self.flows = flows
        self.overrides = overrides
        self.since = since
        self.key: Hashable = (dependency, flows, overrides, since)
        # Where each offset leads; None if nowhere, as before a sequential task's first instance.
        self.points = {o: point if o is None else o.upstream(point) for o in shape.offsets}
        # How far ahead of its own point it listens.
        self.reach = 0
        self.subscribers: dict[Task, None] = {}
        self.seen: set[Trigger] = set()
        self.missing = shape.needs.copy()
        self.open = False

    def inputs(self) -> Iterator[tuple[Prerequisite, bool]]:
        """Each output that it waits for, and whether it has come."""
        for leaf in self.shape.leaves:
            if (point := self.points[leaf.offset]) is not None:
                yield (point, leaf.task, leaf.output), leaf in self.seen

    def counts(self, run: Run, output: str, offset: Offset | None) -> bool:
        """Whether this run's output counts here. An absolute trigger takes it from any flow."""
        if run.flow_wait or not run.flows:
            return False
        if offset is not None and offset.absolute is not None:
            return True
        if self.since and run.stamp_of(output) < self.since:
            return False
        return not run.flows.isdisjoint(self.flows)

    def hear(self, leaf: Trigger) -> bool:
        """Take one input. True if that opens the gate."""
        if leaf in self.seen:
            return False
        self.seen.add(leaf)
        was_open, missing = self.open, self.missing
        for node in self.shape.leaves[leaf]:
            while node >= 0:
                missing[node] -= 1
                if missing[node]:
                    break
                node = self.shape.parents[node]
        self.open = missing[0] <= 0
        return self.open and not was_open


class Gates:
    def __init__(self, history: History, initial: Point, start: Point) -> None:
        self._history = history
        self._shapes: dict[Dependency, Shape] = {}
        self._first_reaches: dict[Dependency, int] = {}
        self._turning_points: dict[Dependency, set[Point]] = {}
        self._listening: dict[tuple[Dependency, Point], dict[Gate, None]] = {}
        self._initial = initial
        self._start = start

    def shape(self, dependency: Dependency) -> Shape:
        shape = self._shapes.get(dependency)
        if shape is None:
            shape = self._shapes[dependency] = Shape(dependency.condition)
        return shape

    def horizon(self, point: Point) -> Point:
        """For a task at this point, outputs from before the result count as complete."""
        return self._start if point >= self._start else self._initial

    def has_parent(self, dependency: Dependency, point: Point) -> bool:
        """Whether an output could spawn the dependency's targets, were this one of its points."""
        horizon = self.horizon(point)
        for offset in self.shape(dependency).offsets:
            if offset is None:
                return True
            upstream = offset.upstream(point) if offset.absolute is None else None
            if upstream is not None and upstream >= horizon:
                return True
        return False

    def turning_points(self, dependency: Dependency) -> Collection[Point]:
        """The only points at which `has_parent` can differ from the point before."""
        offsets = self.shape(dependency).offsets
        if None in offsets:
            return ()
        if dependency not in self._turning_points:
            spans = [
                span
                for offset in filter(None, offsets)
                for horizon in {self._initial, self._start}
                for span in looking_before(offset, horizon)
            ]
            turns = {self._start, *(s.first for s in spans), *(s.last + 1 for s in spans)}
            self._turning_points[dependency] = turns
        return self._turning_points[dependency]

    def subscribe(self, cycle: Cycle, task: Task) -> None:
        gates = []
        closed = reach = 0
        for dependency in task.taskdef.dependencies:
            # As in Cylc, a future trigger on any of the task's sequences counts at every point.
            reach = max(reach, self._first_reach(dependency))
            if not cycle.is_on(dependency.sequence):
                continue
            overrides = task.overrides
            if overrides is EVERYTHING and dependency.suicide:
                overrides = NOTHING
            gate = cycle.gates.get((dependency, task.flows, overrides, task.since))
            if gate is None:
                gate = self.view(dependency, cycle.point, task.flows, overrides, task.since)
                self._register(cycle, gate)
            reach = max(reach, gate.reach)
            gate.subscribers[task] = None
            gates.append(gate)
            if not gate.open and not dependency.suicide:
                closed += 1
        task.gates, task.closed_gates = tuple(gates), closed
        if reach:
            self._history.moved |= reach not in cycle.looking_ahead
            cycle.looking_ahead.setdefault(reach, set()).add(task)

    def unsubscribe(self, cycle: Cycle, task: Task) -> None:
        for reach, tasks in tuple(cycle.looking_ahead.items()):
            tasks.discard(task)
            if not tasks:
                del cycle.looking_ahead[reach]
                self._history.moved = True
        for gate in task.gates:
            del gate.subscribers[task]
            # Members of a family may come and go one by one: their gate stays with the cycle.
            if not gate.subscribers and len(gate.dependency.targets) == 1:
                del cycle.gates[gate.key]
                self.drop(gate)
        task.gates, task.closed_gates = (), 0

    def view(
        self,
        dependency: Dependency,
        point: Point,
        flows: Flows,
        overrides: frozenset[Prerequisite] = NOTHING,
        since: int = 0,
    ) -> Gate:
        """A gate as the history has it now. Nothing keeps it up to date."""
        gate = Gate(dependency, self.shape(dependency), point, flows, overrides, since)
        self._fill(gate)
        return gate

    def signal(
        self, dependency: Dependency, point: Point, leaf: Trigger, run: Run
    ) -> Iterator[Gate]:
        """Tell the gates of one dependency about an output at a point. Gives those that open."""
        for gate in tuple(self._listening.get((dependency, point), ())):
            _, output, offset = leaf
            if (
                gate.points[offset] == point
                and gate.counts(run, output, offset)
                and gate.hear(leaf)
            ):
                yield gate

    def has_heard(self, gate: Gate) -> bool:
        """Whether it has an input of the kind that spawns tasks: not absolute, and not assumed."""
        horizon = self.horizon(gate.point)
        return any(
            (offset is None or offset.absolute is None)
            and (point := gate.points[offset]) is not None
            and point >= horizon
            for _, _, offset in gate.seen
        )

    def listeners(self, dependency: Dependency, point: Point) -> list[Gate]:
        return list(self._listening.get((dependency, point), ()))

    def refill(self, gate: Gate) -> bool:
        """Read the history again, after it was rewritten. True if the gate opened or closed."""
        was_open = gate.open
        gate.seen, gate.missing, gate.open = set(), gate.shape.needs.copy(), False
        self._fill(gate)
        if gate.open != was_open and not gate.dependency.suicide:
            for task in gate.subscribers:
                task.closed_gates += -1 if gate.open else 1
        return gate.open != was_open

    def drop(self, gate: Gate) -> None:
        for point in gate.points.values():
            if point is not None and (gates := self._listening.get((gate.dependency, point))):
                gates.pop(gate, None)
                if not gates:
                    del self._listening[gate.dependency, point]

    def _first_reach(self, dependency: Dependency) -> int:
        """How far ahead the dependency looks from the first of its points that will run."""
        reach = self._first_reaches.get(dependency)
        if reach is None:
            reach = 0
            offsets = [offset for offset in self.shape(dependency).offsets if offset is not None]
            if offsets and (first := dependency.sequence.first_from(self._start)) is not None:
                points = (offset.upstream(first) for offset in offsets)
                reach = max([0, *(point - first for point in points if point is not None)])
            self._first_reaches[dependency] = reach
        return reach

    def _register(self, cycle: Cycle, gate: Gate) -> None:
        cycle.gates[gate.key] = gate
        for point in gate.points.values():
            if point is not None:
                self._listening.setdefault((gate.dependency, point), {})[gate] = None
                gate.reach = max(gate.reach, point - cycle.point)

    def _fill(self, gate: Gate) -> None:
        horizon, overrides = self.horizon(gate.point), gate.overrides
        for leaf in gate.shape.leaves:
            name, output, offset = leaf
            point = gate.points[offset]
            if (
                point is None
                or point < horizon
                or (overrides and (overrides is EVERYTHING or (point, name, output) in overrides))
                or _has(gate, self._history.cycle(point).records.get(name), output, offset)
            ):
                gate.hear(leaf)


def _has(gate: Gate, record: Record | None, output: str, offset: Offset | None) -> bool:
    if record is None:
        return False
    if output in record.outputs and gate.counts(record, output, offset):
        return True
    return any(output in run.outputs and gate.counts(run, output, offset) for run in record.earlier)
