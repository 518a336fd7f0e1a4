"""Refusing a graph that the pool could follow only at a cost without limit, or not at all."""

from functools import partial
from heapq import merge
from itertools import groupby, islice

from workflow.cycling.model import CyclingError, Point, Sequence, points_of
from workflow.definition import limits
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, describe, located
from workflow.definition.graph.assembly import GraphSection
from workflow.definition.model import Dependency, triggers_of
from workflow.definition.timeline import Timeline


def check_bounds(
    document: Document, graph: GraphSection, timeline: Timeline, warnings: list[str]
) -> None:
    for heading, sequences in graph.headings.items():
        origin = partial(document.origin, ("scheduling", "graph", heading))
        try:
            for sequence in sequences:
                sequence.check_searchable(())
        except CyclingError as error:
            hint = "write the points that are wanted as recurrences of their own"
            raise DefinitionError(f'in "{heading}", {error}', origin(), hint) from None
        if all(sequence.first_from(timeline.initial) is None for sequence in sequences):
            warnings.append(describe(f'"{heading}" has no cycle points in this run', origin()))
    if len(graph.sequences) > 1:
        _check_parentless_searches(graph)
    if timeline.final is None:
        with located(document.origin, ("scheduling", "runahead limit")):
            _check_runahead_span(timeline, tuple(graph.sequences))
        _check_future_offsets(graph, timeline)


def _check_runahead_span(timeline: Timeline, sequences: tuple[Sequence, ...]) -> None:
    """Count the cycles in the span from the start of each recurrence."""
    span, most = timeline.runahead_limit, limits.ENDLESS_RUNAHEAD
    if isinstance(span, int) or span.nominal < most:
        return
    starts = {sequence.first_from(timeline.initial) for sequence in sequences}
    for start in sorted(start for start in starts if start is not None):
        points = merge(*(points_of(each, start + 1, span.after(start)) for each in sequences))
        if next(islice(groupby(points), most, None), None):
            raise limits.runahead_exceeded()


def _check_future_offsets(graph: GraphSection, timeline: Timeline) -> None:
    """With a final point, a task that looks beyond it never spawns."""
    seen = set()
    for dependency, place in graph.dependencies.items():
        for _, _, offset in triggers_of(dependency.condition):
            if offset is None or (offset, dependency.sequence) in seen:
                continue
            seen.add((offset, dependency.sequence))
            first = dependency.sequence.first_from(timeline.initial)
            upstream: Point | None = None if first is None else offset.upstream(first)
            if upstream is not None and upstream > timeline.initial:
                with located(graph.origin, place):
                    timeline.cycling.check_point(upstream)


def _check_parentless_searches(graph: GraphSection) -> None:
    """The pool looks on each of a task's recurrences for the points at which it has no parents."""
    covers_of: dict[str, set[Sequence]] = {}
    several = {task for task, sequences in graph.sequences_of.items() if len(sequences) > 1}
    for dependency in graph.dependencies:
        if (tasks := several.intersection(dependency.targets)) and _spawns(dependency):
            for task in tasks:
                covers_of.setdefault(task, set()).add(dependency.sequence)
    examples = {(graph.sequences_of[task], frozenset(c)): task for task, c in covers_of.items()}
    for (sequences, covers), task in examples.items():
        try:
            for sequence in sequences:
                sequence.check_searchable(covers)
        except CyclingError as error:
            raise DefinitionError(
                f'cannot tell where "{task}" has no parents: {error}',
                graph.origin(graph.tasks[task]),
                "name it without parents only under the recurrences where it has none",
            ) from None


def _spawns(dependency: Dependency) -> bool:
    offsets = (trigger.offset for trigger in triggers_of(dependency.condition))
    return not dependency.suicide and any(o is None or o.absolute is None for o in offsets)
