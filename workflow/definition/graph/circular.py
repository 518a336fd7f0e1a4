"""Finding tasks that wait for themselves, in time linear in the size of the graph.

A dependency is a vertex of its own between its triggers and its targets, so N-to-M stays N + M.
Names alone settle almost every graph; what they leave is laid out over the first cycle points.
"""

from collections.abc import Hashable, Iterable, Mapping
from itertools import chain
from typing import TypeVar

from workflow.cycling.model import Point
from workflow.definition.errors import DefinitionError
from workflow.definition.graph.assembly import Graph
from workflow.definition.graph.instances import first_points
from workflow.definition.model import Dependency, Trigger, triggers_of
from workflow.definition.timeline import Timeline

POINTS_PER_SEQUENCE = 3

_MOST_SHOWN = 20
_Vertex = TypeVar("_Vertex", bound=Hashable)
Instance = tuple[Point, str]


def check_loops(graph: Graph, timeline: Timeline, refuse: bool, warnings: list[str]) -> None:
    """A task that waits directly for itself is always refused."""
    suspects = _suspects([d for d in graph.dependencies if not d.suicide], timeline.initial)
    for dependency in suspects:
        same_point = {t.task for t in triggers_of(dependency.condition) if t.offset is None}
        for task in sorted(same_point.intersection(dependency.targets)):
            raise DefinitionError(
                f'"{task}" waits for itself',
                graph.origin(graph.dependencies[dependency]),
                f'to wait for an earlier cycle, give an offset: "{task}[-P1] => {task}"',
            )
    if found := _find_loop(suspects, timeline.initial):
        loop, closer = found
        names = [
            f"{timeline.cycling.format_point(point)}/{task}" for point, task in loop[:_MOST_SHOWN]
        ]
        path = " => ".join([*names, *(["..."] if loop[_MOST_SHOWN:] else []), names[0]])
        error = DefinitionError(
            f"the graph is circular: {path}", graph.origin(graph.dependencies[closer])
        )
        if refuse:
            raise error
        warnings.append(str(error))


def _find_loop(
    suspects: list[Dependency], initial: Point
) -> tuple[list[Instance], Dependency] | None:
    """The task instances of one loop, in order, and one of the dependencies that close it."""
    edges: dict[tuple[Point, str | Dependency], list[tuple[Point, str | Dependency]]] = {}
    for dependency in suspects:
        for point in first_points(dependency.sequence, initial, POINTS_PER_SEQUENCE):
            edges[point, dependency] = [(point, target) for target in dependency.targets]
            for task, _, offset in triggers_of(dependency.condition):
                upstream = point if offset is None else offset.upstream(point)
                if upstream is not None:
                    edges.setdefault((upstream, task), []).append((point, dependency))
    loop = _one_loop(edges, _beyond_a_loop(edges))
    if not loop:
        return None
    closer = next(vertex for _, vertex in loop if isinstance(vertex, Dependency))
    return [(point, vertex) for point, vertex in loop if isinstance(vertex, str)], closer


def _suspects(dependencies: list[Dependency], initial: Point) -> list[Dependency]:
    edges: dict[str | Dependency, list[str | Dependency]] = {}
    across: list[tuple[Trigger, Dependency]] = []
    # A task that waits for nothing is on no loop.
    waiting = set(chain.from_iterable(dependency.targets for dependency in dependencies))
    for dependency in dependencies:
        for trigger in triggers_of(dependency.condition):
            if trigger.task not in waiting:
                continue
            if dependency not in edges:
                edges[dependency] = list(dependency.targets)
            if trigger.offset is None:
                edges.setdefault(trigger.task, []).append(dependency)
            else:
                across.append((trigger, dependency))
    # Waits for earlier points can close a loop only if some other wait does not look back.
    offsets = {(trigger.offset, dependency.sequence) for trigger, dependency in across}
    if any(
        offset is not None
        and (upstream := offset.upstream(point)) is not None
        and upstream >= point
        for offset, sequence in offsets
        for point in first_points(sequence, initial, 1)
    ):
        for trigger, dependency in across:
            edges.setdefault(trigger.task, []).append(dependency)
    return [vertex for vertex in _beyond_a_loop(edges) if isinstance(vertex, Dependency)]


def _beyond_a_loop(edges: Mapping[_Vertex, Iterable[_Vertex]]) -> list[_Vertex]:
    """The vertices that are left when those with nothing before them are taken away in turn."""
    before = dict.fromkeys(edges, 0)
    for successors in edges.values():
        for successor in successors:
            if successor in before:
                before[successor] += 1
    free = [vertex for vertex, count in before.items() if not count]
    for vertex in free:
        for successor in edges[vertex]:
            if successor in before:
                before[successor] -= 1
                if not before[successor]:
                    free.append(successor)
    return [vertex for vertex, count in before.items() if count]


def _one_loop(edges: Mapping[_Vertex, Iterable[_Vertex]], left: list[_Vertex]) -> list[_Vertex]:
    """Each vertex that is left has another before it, so walking back must come round."""
    if not left:
        return []
    previous = {successor: vertex for vertex in left for successor in edges[vertex]}
    seen: dict[_Vertex, int] = {}
    vertex = left[0]
    while vertex not in seen:
        seen[vertex] = len(seen)
        vertex = previous[vertex]
    return list(seen)[seen[vertex] :][::-1]
