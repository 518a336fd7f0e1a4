"""The graph laid out over a range of cycle points, as `graph` and `list --points` show it."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from workflow.cycling.model import Point, Sequence, points_of
from workflow.definition.errors import DefinitionError
from workflow.definition.model import AnyOf, Condition, Definition, TaskTrigger
from workflow.definition.text.item_names import unshifted

DEFAULT_POINTS = 3
MOST_ITEMS = 2_000_000


class Instance(NamedTuple):
    point: Point
    name: str


class InstanceEdge(NamedTuple):
    upstream: Instance
    downstream: Instance
    output: str = "succeeded"
    suicide: bool = False
    # Whether something else can stand in for it, through `|`.
    alternative: bool = False
    # Whether to draw a copy of the upstream task beside the downstream one.
    flattened: bool = False


class Layout(NamedTuple):
    nodes: set[Instance]
    edges: set[InstanceEdge]


def first_points(sequence: Sequence, start: Point, count: int) -> list[Point]:
    return list(islice(points_of(sequence, start), count))


def point_range(definition: Definition, start: str | None, stop: str | None) -> tuple[Point, Point]:
    """`stop` may be an interval from `start`. Without it the range has three points."""
    cycling, initial = definition.cycling, definition.initial_point
    first = cycling.resolve_point(start, initial) if start else initial
    if stop:
        last = cycling.resolve_point(f"+{stop}" if stop.startswith("P") else stop, first)
    else:
        points = {p for s in definition.sequences for p in first_points(s, first, DEFAULT_POINTS)}
        last = max(sorted(points)[:DEFAULT_POINTS], default=first)
    return first, last


def lay_out(
    definition: Definition,
    start: Point,
    stop: Point,
    group_of: dict[str, str] | None = None,
    *,
    suicide: bool = False,
    flatten: bool = False,
) -> Layout:
    """`group_of` renames tasks to the family that stands for them."""
    rename = (group_of or {}).get
    layout = Layout(set(), set())
    points = {
        s: list(islice(points_of(s, start, stop), MOST_ITEMS + 1)) for s in definition.sequences
    }
    for name, task in definition.tasks.items():
        shown = rename(name, name)
        for sequence in task.sequences:
            _make_room(layout, len(points[sequence]))
            layout.nodes.update(Instance(point, shown) for point in points[sequence])
        for sequence, xtrigger in task.xtriggers:
            if not xtrigger.label.startswith("_cylc"):
                layout.edges.update(
                    InstanceEdge(Instance(point, f"@{xtrigger.label}"), Instance(point, shown))
                    for point in points[sequence]
                )
    for dependency in definition.dependencies:
        if dependency.implicit or (dependency.suicide and not suicide):
            continue
        targets = {rename(name, name) for name in dependency.targets}
        triggers = {
            (rename(unshifted(task), unshifted(task)), output, offset, alternative)
            for (task, output, offset), alternative in _triggers(dependency.condition, False)
        }
        for point in points[dependency.sequence]:
            _make_room(layout, len(triggers) * len(targets))
            for name, output, offset, alternative in triggers:
                at = point if offset is None else offset.upstream(point)
                is_initial = offset is not None and offset.absolute == definition.initial_point
                if is_initial:
                    at = start
                if at is not None and at >= max(start, definition.initial_point):
                    upstream = Instance(at, name)
                    flattened = flatten and is_initial and point != definition.initial_point
                    kind = (output, dependency.suicide, alternative, flattened)
                    layout.edges.update(
                        InstanceEdge(upstream, Instance(point, target), *kind)
                        for target in targets
                        if not dependency.suicide or (point, target) != upstream
                    )
    layout.nodes.update(edge.upstream for edge in layout.edges if not edge.flattened)
    layout.nodes.update(edge.downstream for edge in layout.edges)
    return layout


def _triggers(condition: Condition, alternative: bool) -> Iterator[tuple[TaskTrigger, bool]]:
    if isinstance(condition, TaskTrigger):
        yield condition, alternative
    else:
        for term in condition.terms:
            yield from _triggers(term, alternative or isinstance(condition, AnyOf))


def _make_room(layout: Layout, more: int) -> None:
    if len(layout.nodes) + len(layout.edges) + more > MOST_ITEMS:
        raise DefinitionError(
            f"the limit on nodes and edges to show is {MOST_ITEMS:,}",
            hint="show fewer cycle points, or collapse families with `weir graph --group`",
        )
