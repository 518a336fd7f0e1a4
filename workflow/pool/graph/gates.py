"""Prerequisites. Gates are never stored: each is built from the history when its first subscriber
comes, and is then kept up to date by `announce`.
"""

from collections import deque
from collections.abc import Collection, Iterable

from workflow.cycling.model import Offset, Point
from workflow.definition.model import Dependency, TaskDef, TaskTrigger
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import NO_OVERRIDES, OVERRIDE_ALL, Gate, Overrides, Shape
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.record import Flows, Record, Run
from workflow.pool.model.task import Task


class Gates:
    def __init__(self, graph: Graph, history: History) -> None:
        self._graph = graph
        self._history = history
        self.subscribers: dict[Gate, dict[Task, None]] = {}
        # Tasks whose suicide triggers have been met, until they are taken out.
        self.doomed: deque[Task] = deque()
        # Goes up whenever a cycle's `looking_ahead` gains or loses a distance.
        self.revision = 0
        self._listening: dict[tuple[Dependency, Point], dict[Gate, None]] = {}
        self._shapes: dict[Dependency, Shape] = {}
        self._first_reaches: dict[Dependency, int] = {}

    def reset(self) -> None:
        """At a reload. Every task must then subscribe again."""
        self.subscribers, self._listening, self._shapes, self._first_reaches = {}, {}, {}, {}
        self.revision += 1
        for cycle in self._history.loaded():
            cycle.forget_definition()

    def shape(self, dependency: Dependency) -> Shape:
        shape = self._shapes.get(dependency)
        if shape is None:
            shape = self._shapes[dependency] = Shape(dependency.condition)
        return shape

    def horizon(self, point: Point) -> Point:
        """For a task at this point, outputs from before the result count as complete."""
        start = self._graph.start_point
        return (
            start if start is not None and point >= start else self._graph.definition.initial_point
        )

    def subscribe(self, cycle: Cycle, task: Task) -> None:
        gates = []
        closed = reach = 0
        for dependency in task.taskdef.dependencies:
            # As in Cylc, a future trigger on any of the task's sequences counts at every point.
            reach = max(reach, self._first_reach(dependency))
            if not cycle.is_on(dependency.sequence):
                continue
            overrides = task.overrides
            if overrides is OVERRIDE_ALL and dependency.suicide:
                overrides = NO_OVERRIDES
            gate = cycle.gates.get((dependency, task.flows, overrides, task.since))
            if gate is None:
                gate = self.view(dependency, cycle.point, task.flows, overrides, task.since)
                self._register(cycle, gate)
            reach = max(reach, gate.reach)
            self.subscribers[gate][task] = None
            gates.append(gate)
            if not gate.open and not dependency.suicide:
                closed += 1
        task.gates, task.closed_gates = tuple(gates), closed
        if reach:
            self.revision += reach not in cycle.looking_ahead
            cycle.looking_ahead.setdefault(reach, set()).add(task)
        if is_doomed(task):
            self.doomed.append(task)

    def unsubscribe(self, cycle: Cycle, task: Task) -> None:
        for reach, tasks in tuple(cycle.looking_ahead.items()):
            tasks.discard(task)
            if not tasks:
                del cycle.looking_ahead[reach]
                self.revision += 1
        for gate in task.gates:
            subscribers = self.subscribers[gate]
            del subscribers[task]
            # Members of a family may come and go one by one: their gate stays with the cycle.
            if not subscribers and len(gate.dependency.targets) == 1:
                del cycle.gates[gate.key]
                self._drop(gate)
        task.gates, task.closed_gates = (), 0

    def view(
        self,
        dependency: Dependency,
        point: Point,
        flows: Flows,
        overrides: Overrides = NO_OVERRIDES,
        since: int = 0,
    ) -> Gate:
        """A gate as the history has it now. Nothing keeps it up to date."""
        gate = Gate(dependency, self.shape(dependency), point, flows, overrides, since)
        self._fill(gate)
        return gate

    def announce(self, taskdef: TaskDef, point: Point, run: Run, output: str) -> None:
        """Give an output to every gate that waits for it."""
        for dependency, offset in taskdef.children.get(output, ()):
            leaf = TaskTrigger(taskdef.name, output, offset)
            for gate in self._listening.get((dependency, point), ()):
                counts = gate.points[offset] == point and gate.counts(run, output, offset)
                if counts and gate.receive(leaf):
                    self._count_change(gate)
                    if dependency.suicide:
                        self.doomed.extend(filter(is_doomed, self.subscribers[gate]))

    def has_spawning_input(self, gate: Gate) -> bool:
        """Whether it has an input of the kind that spawns tasks: not absolute, and not assumed."""
        horizon = self.horizon(gate.point)
        return any(
            (offset is None or offset.absolute is None)
            and (point := gate.points[offset]) is not None
            and point >= horizon
            for _, _, offset in gate.seen
        )

    def fed_by(self, taskdef: TaskDef, point: Point) -> Iterable[Gate]:
        for links in taskdef.children.values():
            for dependency, _ in links:
                yield from self._listening.get((dependency, point), ())

    def refill(self, gates: Iterable[Gate] | None = None) -> Collection[Task]:
        """Read a rewritten history again, by default for all gates. Returns who lost an input."""
        losers: dict[Task, None] = {}
        for gate in self.subscribers if gates is None else gates:
            was_open, inputs = gate.open, len(gate.seen)
            gate.reset()
            self._fill(gate)
            if gate.open != was_open:
                self._count_change(gate)
            if len(gate.seen) < inputs:
                losers.update(self.subscribers[gate])
        return losers

    def forget(self, cycle: Cycle) -> None:
        """The cycle has left memory."""
        for gate in cycle.gates.values():
            self._drop(gate)

    def _count_change(self, gate: Gate) -> None:
        if not gate.dependency.suicide:
            for task in self.subscribers[gate]:
                task.closed_gates += -1 if gate.open else 1

    def _first_reach(self, dependency: Dependency) -> int:
        """How far ahead the dependency looks from the first of its points that will run."""
        reach = self._first_reaches.get(dependency)
        if reach is None:
            reach = 0
            offsets = [offset for offset in self.shape(dependency).offsets if offset is not None]
            first = dependency.sequence.first_from(self._graph.first_point) if offsets else None
            if first is not None:
                points = (offset.upstream(first) for offset in offsets)
                reach = max([0, *(point - first for point in points if point is not None)])
            self._first_reaches[dependency] = reach
        return reach

    def _register(self, cycle: Cycle, gate: Gate) -> None:
        cycle.gates[gate.key] = gate
        self.subscribers[gate] = {}
        for point in gate.points.values():
            if point is not None:
                self._listening.setdefault((gate.dependency, point), {})[gate] = None
                gate.reach = max(gate.reach, point - cycle.point)

    def _drop(self, gate: Gate) -> None:
        del self.subscribers[gate]
        for point in gate.points.values():
            if point is not None and (gates := self._listening.get((gate.dependency, point))):
                gates.pop(gate, None)
                if not gates:
                    del self._listening[gate.dependency, point]

    def _fill(self, gate: Gate) -> None:
        horizon, overrides = self.horizon(gate.point), gate.overrides
        for leaf in gate.shape.leaves:
            name, output, offset = leaf
            point = gate.points[offset]
            if (
                point is None
                or point < horizon
                or (overrides and (overrides is OVERRIDE_ALL or (point, name, output) in overrides))
                or _has(gate, self._history.cycle(point).records.get(name), output, offset)
            ):
                gate.receive(leaf)


def is_doomed(task: Task) -> bool:
    """Suicide triggers combine like any others: all of them must be met."""
    doomed = False
    for gate in task.gates:
        if gate.dependency.suicide:
            if not gate.open:
                return False
            doomed = True
    return doomed


def _has(gate: Gate, record: Record | None, output: str, offset: Offset | None) -> bool:
    if record is None:
        return False
    if output in record.outputs and gate.counts(record, output, offset):
        return True
    return any(output in run.outputs and gate.counts(run, output, offset) for run in record.earlier)
