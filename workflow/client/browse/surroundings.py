"""The graph around a task, with families folded. It runs in the worker process."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from workflow.base.errors import WeirError
from workflow.client.live import definitions
from workflow.client.live.board import status_of
from workflow.client.live.neighbours import Edge, downstream_of, upstream_of
from workflow.client.live.records import RowState, Subject
from workflow.definition.model import Definition, TaskDef
from workflow.protocol.watch import task_update
from workflow.rundir.paths import RunDir
from workflow.store import watching
from workflow.store.item_links import ItemLinks
from workflow.store.reader import Reader

MOST_NODES = 150
MOST_EDGES_FOLLOWED = 500_000

# A point, and the name of a task or a family.
_Place = tuple[int, str]
_Tasks = dict[_Place, TaskDef]
_Walk = Callable[[Definition, ItemLinks, TaskDef, int], Iterator[Edge]]


@dataclass(frozen=True)
class GraphNode:
    subject: Subject
    # How many tasks it stands for, and how many of those that have spawned are in each state.
    size: int
    counts: dict[RowState, int]


@dataclass(frozen=True)
class GraphEdge:
    # Places in `nodes`.
    source: int
    target: int
    outputs: list[str]


@dataclass(frozen=True)
class Surroundings:
    # The task itself is the first.
    nodes: list[GraphNode]
    edges: list[GraphEdge]
    # The limit that has left some out, if one has.
    limit: str | None


def surroundings(run: RunDir, task: Subject, depth: int, unfolded: frozenset[str]) -> Surroundings:
    """What leads to the task and what follows from it, for `depth` steps each way."""
    definition = definitions.definition_of(run)
    if definition.task_named(task.task) is None:
        raise WeirError(f'the graph has no task "{task.task}"')
    centre = definition.cycling.parse_point(task.cycle), task.task
    with Reader(run.database) as reader:
        shape = _Shape(definition, ItemLinks(reader), centre, depth, unfolded)
        nodes = [_node(definition, reader, *each) for each in shape.members.items()]
    numbers = {place: number for number, place in enumerate(shape.members)}
    edges = [GraphEdge(numbers[a], numbers[b], sorted(by)) for (a, b), by in shape.links.items()]
    return Surroundings(nodes, edges, shape.limit)


def _node(definition: Definition, reader: Reader, place: _Place, names: set[str]) -> GraphNode:
    point, name = place
    cycle = definition.cycling.format_point(point)
    rows = watching.named_tasks(reader, point, list(names))
    counts = Counter(status_of(task_update(row)) for row in rows)
    counts.update(RowState.HELD for row in rows if row.held)
    subject = Subject(cycle, family=name) if len(names) > 1 else Subject(cycle, min(names))
    return GraphNode(subject, len(names), dict(counts))


class _Shape:
    def __init__(
        self,
        definition: Definition,
        items: ItemLinks,
        centre: _Place,
        depth: int,
        unfolded: frozenset[str],
    ) -> None:
        self.members: dict[_Place, set[str]] = {centre: {centre[1]}}
        self.links: dict[tuple[_Place, _Place], set[str]] = defaultdict(set)
        self.limit: str | None = None
        self._definition = definition
        self._items = items
        self._centre = centre
        self._unfolded = unfolded
        self._followed = 0
        # A step each way in turn, so that a limit cuts off what is furthest.
        task = definition.task_named(centre[1])
        before = after = {centre: task} if task else {}
        for _ in range(depth):
            before, after = self._step(before, upstream_of), self._step(after, downstream_of)

    def _step(self, tasks: _Tasks, walk: _Walk) -> _Tasks:
        reached: _Tasks = {}
        walked = set()
        # The first step upstream must leave room for the first downstream.
        room = MOST_NODES // 2 if len(self.members) == 1 and walk is upstream_of else MOST_NODES
        for (point, _), task in tasks.items():
            here = self._place(point, task)
            # A family's members mostly share their neighbours, which are then listed once.
            if (key := (here, _wiring(task, walk))) in walked:
                continue
            walked.add(key)
            for at, name, output in walk(self._definition, self._items, task, point):
                self._followed += 1
                if self._followed > MOST_EDGES_FOLLOWED:
                    self.limit = f"at most {MOST_EDGES_FOLLOWED:,} dependencies are followed"
                    return {}
                if (other := self._definition.task_named(name)) is None:
                    continue
                there = self._place(at, other)
                if there not in self.members and len(self.members) >= room:
                    self.limit = f"at most {MOST_NODES} tasks and families are drawn"
                    continue
                self.members.setdefault(there, set()).add(name)
                reached[at, name] = other
                if there != here:
                    self.links[(there, here) if walk is upstream_of else (here, there)].add(output)
        return reached

    def _place(self, point: int, task: TaskDef) -> _Place:
        """Its outermost family that is folded, or else the task. Items fold into their template."""
        if (point, task.name) == self._centre:
            return self._centre
        groups = (*(task.written or task).first_parents[-2::-1], task.written_name)
        return point, next((each for each in groups if each not in self._unfolded), task.name)


def _wiring(task: TaskDef, walk: _Walk) -> tuple[object, ...]:
    if task.template:
        return (task.name,)
    if walk is upstream_of:
        return tuple(map(id, task.dependencies))
    children = task.children.items()
    return tuple((output, id(child), offset) for output, some in children for child, offset in some)
