"""Prerequisites. Gates are never stored: each is built from the history when its first subscriber
comes, and is then kept up to date by `announce`.
"""

from collections import deque
from collections.abc import Collection, Hashable, Iterable, Sized
from itertools import islice

from workflow.cycling.model import Offset, Point
from workflow.cycling.timetable import FEW
from workflow.definition.items.stand_ins import is_list
from workflow.definition.model import Dependency, TaskDef, TaskTrigger
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.graph.item_shapes import Speller, all_offsets, written_shape
from workflow.pool.graph.list_inputs import ListInputs
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import NO_OVERRIDES, OVERRIDE_ALL, Gate, Overrides, Shape, item_key
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.ordered import OrderedCounter
from workflow.pool.model.record import Flows, Record, Run, wake
from workflow.pool.model.task import Task

# Of one dependency at one point. Each flow has gates of its own, which must not pile up.
_IDLE_GATES_KEPT = 4
# A change to more tasks than this is followed through over several steps.
WIDE = 2000


class Gates:
    def __init__(self, graph: Graph, history: History) -> None:
        self._graph = graph
        self._history = history
        self.subscribers: dict[Gate, dict[Task, None]] = {}
        # Tasks whose suicide triggers have been met, until they are taken out.
        self.doomed: deque[Task] = deque()
        # Tasks of wide gates that have opened or closed, until they are woken. A restart wakes all.
        self.unwoken: dict[Task, None] = {}
        # Goes up whenever a cycle's `looking_ahead` gains or loses a distance.
        self.revision = 0
        # The distances in every cycle's `looking_ahead`.
        self.reaches = OrderedCounter()
        self.list_inputs = ListInputs(graph, history)
        # By dependency and point and, for the gates of single items, by the task too.
        self._listening: dict[Hashable, dict[Gate, None]] = {}
        self._offsets: dict[Dependency, tuple[Offset | None, ...]] = {}
        self._shapes: dict[Dependency, Shape] = {}
        self._first_reaches: dict[Dependency, int] = {}
        # By the id of a long tuple of dependencies, which the definition keeps alive.
        self._farthest_reaches: dict[int, int] = {}

    def reset(self) -> None:
        """At a reload. Every task must then subscribe again."""
        self.subscribers, self._listening, self._shapes, self._first_reaches = {}, {}, {}, {}
        self.list_inputs, self._offsets = ListInputs(self._graph, self._history), {}
        self.reaches, self._farthest_reaches = OrderedCounter(), {}
        self.revision += 1
        for cycle in self._history.loaded():
            cycle.forget_definition()

    def shape(self, dependency: Dependency) -> Shape:
        """As it is written. A gate's own names items where this names their templates."""
        shape = self._shapes.get(dependency)
        if shape is None:
            shape = written_shape(dependency) if dependency.items else Shape(dependency.condition)
            self._shapes[dependency] = shape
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
        dependencies: Iterable[Dependency] = task.taskdef.dependencies
        if len(task.taskdef.dependencies) > FEW:
            reach = self._farthest_reach(task.taskdef.dependencies)
            dependencies = self._graph.timetables.dependencies(task.taskdef, cycle.point)
        for dependency in dependencies:
            # As in Cylc, a future trigger on any of the task's sequences counts at every point.
            reach = max(reach, self._first_reach(dependency))
            if not cycle.is_on(dependency.sequence):
                continue
            overrides, use = task.overrides, dependency.items
            if overrides is OVERRIDE_ALL and (dependency.suicide or (use and use.awaits_list)):
                overrides = NO_OVERRIDES
            item = item_key(dependency, task.taskdef) if use else None
            gate = cycle.gates.get((dependency, task.flows, overrides, task.since, item))
            if gate is None:
                gate = self.view(dependency, cycle.point, task.flows, overrides, task.since, item)
                self._register(cycle, gate)
            reach = max(reach, gate.reach)
            self.subscribers[gate][task] = None
            gates.append(gate)
            if not gate.open and not dependency.suicide:
                closed += 1
        task.gates, task.closed_gates = tuple(gates), closed
        if reach:
            if reach not in cycle.looking_ahead:
                self.reaches.add(reach)
                self.revision += 1
            cycle.looking_ahead.setdefault(reach, set()).add(task)
        if is_doomed(task):
            self.doomed.append(task)

    def unsubscribe(self, cycle: Cycle, task: Task) -> None:
        for reach, tasks in tuple(cycle.looking_ahead.items()):
            tasks.discard(task)
            if not tasks:
                del cycle.looking_ahead[reach]
                self.reaches.remove(reach)
                self.revision += 1
        for gate in task.gates:
            subscribers = self.subscribers[gate]
            del subscribers[task]
            if not subscribers:
                self._retire(cycle, gate)
        task.gates, task.closed_gates = (), 0

    def view(
        self,
        dependency: Dependency,
        point: Point,
        flows: Flows,
        overrides: Overrides = NO_OVERRIDES,
        since: int = 0,
        item: str | None = None,
    ) -> Gate:
        """A gate as the history has it now. Nothing keeps it up to date."""
        if dependency.items:
            shape = self._spell_out(dependency, point, flows, item)
        else:
            shape = self.shape(dependency)
        gate = Gate(dependency, shape, point, flows, overrides, since, item)
        self._fill(gate)
        return gate

    def announce(self, taskdef: TaskDef, point: Point, run: Run, output: str) -> None:
        """Give an output to every gate that waits for it."""
        links = taskdef.children.get(output, ())
        near = self._graph.timetables.children(links, point) if len(links) > FEW else links
        for dependency, offset in near:
            leaf = TaskTrigger(taskdef.name, output, offset)
            gates: Iterable[Gate] = self._listening.get((dependency, point), ())
            if dependency.items:
                listeners = self._listeners(dependency, point, taskdef.name)
                gates = [gate for gate in listeners if leaf in gate.shape.leaves]
            for gate in gates:
                counts = gate.points[offset] == point and gate.counts(run, output, offset)
                if counts and gate.receive(leaf):
                    self._count_change(gate)
                    self._find_doomed(gate)

    def has_spawning_input(self, gate: Gate) -> bool:
        """Whether it has an input of the kind that spawns tasks: not absolute, and not assumed."""
        horizon = self.horizon(gate.point)
        return any(
            (offset is None or offset.absolute is None)
            and (point := gate.points[offset]) is not None
            and point >= horizon
            and not is_list(output)
            for _, output, offset in gate.seen
        )

    def fed_by(self, taskdef: TaskDef, point: Point) -> Iterable[Gate]:
        for links in taskdef.children.values():
            near = self._graph.timetables.children(links, point) if len(links) > FEW else links
            for dependency, _ in near:
                yield from self._listeners(dependency, point, taskdef.name)

    def refill(self, gates: Iterable[Gate] | None = None) -> Collection[Task]:
        """Read a rewritten history again, by default for all gates. Returns who lost an input."""
        losers: dict[Task, None] = {}
        for gate in self.subscribers if gates is None else gates:
            inputs = len(gate.seen)
            self._fill_again(gate)
            if len(gate.seen) < inputs:
                losers.update(self.subscribers[gate])
        return losers

    def follow_list(self, parameter: ItemParameter, point: Point) -> None:
        """The list has changed, so the gates that read it are spelt out again."""
        for gate in self.list_inputs.readers(parameter, point):
            self._stop_listening(gate)
            gate.shape = self._spell_out(gate.dependency, gate.point, gate.flows, gate.item)
            self._listen(gate)
            self._fill_again(gate)

    def follow_producer(self, name: str, point: Point) -> None:
        """Something has happened to this task, so any list that it makes may count or cease to."""
        for parameter in self._graph.lists_due(name, point):
            for gate in self.list_inputs.readers(parameter, point):
                for leaf in {each.leaf for each in gate.shape.lists if each.leaf}:
                    has_come = self.list_inputs.has_come(gate, leaf)
                    if not has_come and leaf in gate.seen:
                        self._fill_again(gate)
                    elif has_come and gate.receive(leaf):
                        self._count_change(gate)
                        self._find_doomed(gate)

    def wake_tasks(self, most: int) -> int:
        """Up to `most` of those of wide gates. Returns how many."""
        if not self.unwoken:
            return 0
        tasks = list(islice(self.unwoken, most))
        for task in tasks:
            del self.unwoken[task]
            wake(task)
        return len(tasks)

    def forget(self, cycle: Cycle) -> None:
        """The cycle has left memory."""
        for gate in cycle.gates.values():
            self._drop(gate)

    def _spell_out(
        self, dependency: Dependency, point: Point, flows: Flows, item: str | None
    ) -> Shape:
        if dependency not in self._offsets:
            self._offsets[dependency] = all_offsets(self._graph, dependency)
        shape = Speller(self._graph, point, flows, self.horizon(point)).shape(dependency, item)
        shape.offsets = self._offsets[dependency]
        return shape

    def _listeners(self, dependency: Dependency, point: Point, name: str) -> Iterable[Gate]:
        keyed = dependency.items and dependency.items.keyed
        return self._listening.get((dependency, point, name) if keyed else (dependency, point), ())

    def _fill_again(self, gate: Gate) -> None:
        was_open = gate.open
        gate.reset()
        self._fill(gate)
        if gate.open != was_open:
            self._count_change(gate)
            self._find_doomed(gate)

    def _find_doomed(self, gate: Gate) -> None:
        if gate.dependency.suicide:
            self.doomed.extend(filter(is_doomed, self.subscribers[gate]))

    def _count_change(self, gate: Gate) -> None:
        if gate.dependency.suicide:
            return
        tasks, change = self.subscribers[gate], -1 if gate.open else 1
        if is_wide(tasks):
            self.unwoken.update(tasks)
            for task in tasks:
                task.count_gate_quietly(change)
        else:
            for task in tasks:
                task.closed_gates += change

    def _farthest_reach(self, dependencies: tuple[Dependency, ...]) -> int:
        if id(dependencies) not in self._farthest_reaches:
            self._farthest_reaches[id(dependencies)] = max(map(self._first_reach, dependencies))
        return self._farthest_reaches[id(dependencies)]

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
        self._listen(gate)
        for point in gate.points.values():
            if point is not None:
                gate.reach = max(gate.reach, point - cycle.point)

    def _retire(self, cycle: Cycle, gate: Gate) -> None:
        """Members of a family may come and go one by one, so their gate stays for a while."""
        if _is_shared(gate):
            idle = cycle.idle_gates.setdefault(gate.dependency, {})
            idle.pop(gate, None)
            idle[gate] = None
            if len(idle) <= _IDLE_GATES_KEPT:
                return
            del idle[gate := next(iter(idle))]
        if not self.subscribers[gate]:
            del cycle.gates[gate.key]
            self._drop(gate)

    def _drop(self, gate: Gate) -> None:
        del self.subscribers[gate]
        self._stop_listening(gate)

    def _listen(self, gate: Gate) -> None:
        for key in _listening_keys(gate):
            self._listening.setdefault(key, {})[gate] = None
        if gate.shape.lists:
            self.list_inputs.add(gate)

    def _stop_listening(self, gate: Gate) -> None:
        for key in _listening_keys(gate):
            if gates := self._listening.get(key):
                gates.pop(gate, None)
                if not gates:
                    del self._listening[key]
        if gate.shape.lists:
            self.list_inputs.remove(gate)

    def _fill(self, gate: Gate) -> None:
        horizon, overrides, lists = self.horizon(gate.point), gate.overrides, gate.shape.lists
        # Inputs mostly share a cycle, and a gather may have 100,000.
        cycle = None
        for leaf in gate.shape.leaves:
            name, output, offset = leaf
            point = gate.points[offset]
            if lists and is_list(output):
                if self.list_inputs.has_come(gate, leaf):
                    gate.receive(leaf)
            elif (
                point is None
                or point < horizon
                or (overrides and (overrides is OVERRIDE_ALL or (point, name, output) in overrides))
            ):
                gate.receive(leaf)
            else:
                if cycle is None or cycle.point != point:
                    cycle = self._history.cycle(point)
                if _has(gate, cycle.records.get(name), output, offset):
                    gate.receive(leaf)


def is_wide(things: Sized) -> bool:
    return len(things) > WIDE


def is_doomed(task: Task) -> bool:
    """Suicide triggers combine like any others: all of them must be met."""
    doomed = False
    for gate in task.gates:
        if gate.dependency.suicide:
            if not gate.open:
                return False
            doomed = True
    return doomed


def _listening_keys(gate: Gate) -> list[Hashable]:
    dependency, points = gate.dependency, gate.points
    if dependency.items and dependency.items.keyed:
        return [(dependency, points[offset], name) for name, _, offset in gate.shape.leaves]
    return [(dependency, point) for point in points.values() if point is not None]


def _is_shared(gate: Gate) -> bool:
    use = gate.dependency.items
    if use and use.fans_out:
        return not use.keyed
    return len(gate.dependency.targets) > 1


def _has(gate: Gate, record: Record | None, output: str, offset: Offset | None) -> bool:
    if record is None:
        return False
    if output in record.outputs and gate.counts(record, output, offset):
        return True
    earlier, takes_any_flow = record.earlier, offset is not None and offset.absolute is not None
    if not earlier or not (takes_any_flow or earlier.has_any(gate.flows)):
        return False
    return any(output in run.outputs and gate.counts(run, output, offset) for run in earlier)
