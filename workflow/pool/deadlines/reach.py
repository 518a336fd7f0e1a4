"""Whether a flow can still reach a task. One that has failed can, since someone may mend it."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from workflow.base.states import TaskState
from workflow.cycling.model import Point
from workflow.definition.model import TaskDef, TaskTrigger, triggers_of
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.parents import Parents
from workflow.pool.graph.walks import Walks
from workflow.pool.model.gate import Gate, item_key
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Departure, Flows
from workflow.pool.run.flows import FlowNumbers
from workflow.pool.run.status import RunStatus

# A chain through more cycles than this is taken to be sound, so a doubt ends in an alert.
MOST_CYCLES_SEARCHED = 200
_GONE = (Departure.COMPLETE, Departure.SET, Departure.SUICIDE, Departure.REMOVED)

Key = tuple[Point, str]


@dataclass(eq=False)
class Reach:
    _journal: Journal
    _graph: Graph
    _history: History
    _status: RunStatus
    _flow_numbers: FlowNumbers
    _gates: Gates
    _parents: Parents
    _walks: Walks
    # What the next three were worked out from.
    _sources: object = None
    _known: dict[Key, bool] = field(default_factory=dict)
    _flows: Flows | None = None
    _oldest: Point | None = None
    # A definition's version, and how far its future triggers reach in all.
    _ahead: tuple[int, int] = (0, 0)

    def forget(self) -> None:
        """Call it whenever the pool may have changed."""
        self._sources = None

    def forget_if_changed(self) -> None:
        """The same for a pool whose steps are committed, which knows whether it has changed."""
        if self._journal.has_changed_tasks:
            self.forget()

    def _follow_pool(self) -> None:
        """Deadlines that fall due while no task changes share one search."""
        journal, history = self._journal, self._history
        sources = (
            *(journal.task_revision, journal.has_changed_tasks, bool(self._walks)),
            *(self._graph.version, self._status.last_point, history.pruned_to),
        )
        if sources != self._sources:
            self._sources, self._known, self._flows, self._oldest = sources, {}, None, None

    def oldest_point(self) -> Point | None:
        """Nothing will spawn before it. None if the pool is empty."""
        self._follow_pool()
        if self._oldest is None and self._history.active:
            self._oldest = self._history.active_points.ordered[0] - self._future_reach()
        return self._oldest

    def can_run(self, point: Point, name: str) -> bool:
        self._follow_pool()
        known, wanted = self._known, (point, name)
        stack, points = [wanted], {point}
        opened: dict[Key, list[Gate]] = {}
        while stack:
            key = stack[-1]
            if key in known:
                stack.pop()
            elif key in opened:
                known[key] = self._would_spawn(key, opened[key])
            elif (plain := self._at_a_glance(*key)) is not None:
                known[key] = plain
            elif len(points) > MOST_CYCLES_SEARCHED and key[0] not in points:
                known[key] = True
            else:
                points.add(key[0])
                opened[key] = gates = self._gates_of(*key)
                stack += (up for gate in gates for _, up in _lacking(gate) if up not in opened)
        return known[wanted]

    def _at_a_glance(self, point: Point, name: str) -> bool | None:
        """None if it depends on the tasks upstream."""
        graph, last = self._graph, self._status.last_point
        if point < graph.first_point or (last is not None and point > last):
            return False
        if self._history.is_pruned(point):
            return False
        if task := self._history.task(point, name):
            return task.state is not TaskState.EXPIRED
        oldest = self.oldest_point()
        if not self._walks and (oldest is None or point < oldest):
            return False
        cycle, taskdef = self._history.cycle(point), graph.get(name, point)
        if taskdef is None or not graph.has(taskdef, cycle):
            return False
        record = cycle.records.get(name)
        if record and record.departure in _GONE:
            return False
        return True if self._walks else None

    def _gates_of(self, point: Point, name: str) -> list[Gate]:
        if self._flows is None:
            self._flows = self._flow_numbers.active()
        taskdef = self._graph.at(point, name)
        return [
            self._gates.view(each, point, self._flows, item=item_key(each, taskdef))
            for each in self._graph.prerequisites(taskdef, self._history.cycle(point))
        ]

    def _would_spawn(self, key: Key, gates: list[Gate]) -> bool:
        """The gates are copies, and are given every output that may yet come."""
        has_parent = False
        for gate in gates:
            for leaf, upstream in list(_lacking(gate)):
                if self._known.get(upstream):
                    gate.receive(leaf)
                    has_parent |= not gate.dependency.implicit
        if not all(gate.open for gate in gates):
            return False
        return has_parent or self._is_passed_on(key[0], self._graph.at(*key))

    def _is_passed_on(self, point: Point, taskdef: TaskDef) -> bool:
        """Whether it has no parents, and an earlier instance has yet to spawn the next."""
        active, name = self._history.active, taskdef.written_name
        # An item's flow comes through its stand-in, which may be at its own point.
        last = point - (taskdef.key is None)
        earlier = (cycle.tasks.get(name) for at, cycle in active.items() if at <= last)
        has_carrier = any(task and task.flows and not task.passed_on for task in earlier)
        return has_carrier and self._parents.is_parentless(taskdef, point)

    def _future_reach(self) -> int:
        graph = self._graph
        if self._ahead[0] != graph.version:
            first, total = graph.first_point, 0
            for dependency in graph.definition.dependencies:
                offsets = {leaf.offset for leaf in triggers_of(dependency.condition)}
                points = (o.upstream(first) for o in offsets if o and o.absolute is None)
                total += max([0, *(point - first for point in points if point is not None)])
            # Twice, since months differ in length.
            self._ahead = graph.version, 2 * total
        return self._ahead[1]


def _lacking(gate: Gate) -> Iterator[tuple[TaskTrigger, Key]]:
    for leaf in gate.shape.leaves:
        if leaf not in gate.seen and (point := gate.points[leaf.offset]) is not None:
            yield leaf, (point, leaf.task)
