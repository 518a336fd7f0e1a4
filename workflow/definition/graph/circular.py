"""Finding tasks that wait for themselves, in time linear in the size of the graph.

A dependency is a vertex of its own between its triggers and its targets, so N-to-M stays N + M.
Names alone settle almost every graph; what they leave is laid out over the first cycle points.
"""

from collections.abc import Hashable, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter
from itertools import chain
from typing import TypeVar

from workflow.cycling.model import Point
from workflow.definition.errors import DefinitionError
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.graph.instances import Instance, first_points
from workflow.definition.model import Dependency, TaskTrigger, triggers_of
from workflow.definition.timeline import Timeline

POINTS_PER_SEQUENCE = 3

_MOST_SHOWN = 20
_Vertex = TypeVar("_Vertex", bound=Hashable)


def check_loops(graph: GraphSection, timeline: Timeline, refuse: bool, warnings: list[str]) -> None:
    """A task that waits directly for itself is always refused."""
    candidates = _possibly_on_a_loop(
        [d for d in graph.dependencies if not d.suicide], timeline.initial
    )
    for dependency in candidates:
        same_point = {t.task for t in triggers_of(dependency.condition) if t.offset is None}
        for task in sorted(same_point.intersection(dependency.targets)):
            raise DefinitionError(
                f'"{task}" waits for itself',
                graph.origin(graph.dependencies[dependency]),
                f'to wait for an earlier cycle, give an offset: "{task}[-P1] => {task}"',
            )
    if found := _find_loop(candidates, timeline.initial):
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
    candidates: list[Dependency], initial: Point
) -> tuple[list[Instance], Dependency] | None:
    """The task instances of one loop, in order, and one of the dependencies that close it."""
    edges: dict[tuple[Point, str | Dependency], list[tuple[Point, str | Dependency]]] = {}
    for dependency in candidates:
        for point in first_points(dependency.sequence, initial, POINTS_PER_SEQUENCE):
            edges[point, dependency] = [(point, target) for target in dependency.targets]
            for task, _, offset in triggers_of(dependency.condition):
                upstream = point if offset is None else offset.upstream(point)
                if upstream is not None:
                    edges.setdefault((upstream, task), []).append((point, dependency))
    loop, _ = _sort(edges)
    if not loop:
        return None
    closer = next(vertex for _, vertex in loop if isinstance(vertex, Dependency))
    return [Instance(point, name) for point, name in loop if isinstance(name, str)], closer


def _possibly_on_a_loop(dependencies: list[Dependency], initial: Point) -> list[Dependency]:
    edges: dict[str | Dependency, list[str | Dependency]] = {}
    across: list[tuple[TaskTrigger, Dependency]] = []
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
    return [vertex for vertex in _sort(edges)[1] if isinstance(vertex, Dependency)]


def _sort(edges: Mapping[_Vertex, Iterable[_Vertex]]) -> tuple[list[_Vertex], list[_Vertex]]:
    """One loop, in order, and all the vertices that are on a loop or lead to one."""
    # With successors given as predecessors, the sorter works from the graph's ends backwards.
    sorter = TopologicalSorter(edges)
    try:
        sorter.prepare()
    except CycleError as error:
        free: set[_Vertex] = set()
        while ready := sorter.get_ready():
            free.update(ready)
            sorter.done(*ready)
        return error.args[1][:0:-1], [vertex for vertex in edges if vertex not in free]
    return [], []
