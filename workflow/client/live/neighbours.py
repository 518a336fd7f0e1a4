"""The tasks on either side of one task in the graph, at a cost that follows their number."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from workflow.client.live.board import order_of, status_of
from workflow.client.live.records import Neighbour, Subject
from workflow.cycling.model import points_of
from workflow.cycling.offsets import downstream
from workflow.definition.model import Definition, TaskDef
from workflow.protocol.watch import task_update
from workflow.store import watching
from workflow.store.item_links import ItemLinks
from workflow.store.reader import Reader

# A task's point and name, and the output that leads to it or from it.
Edge = tuple[int, str, str]


def find_neighbours(
    definition: Definition, reader: Reader, subject: Subject
) -> tuple[list[Neighbour], list[Neighbour]]:
    if (task := definition.task_named(subject.task)) is None:
        return [], []
    point, links = definition.cycling.parse_point(subject.cycle), ItemLinks(reader)
    return (
        _described(definition, reader, upstream_of(definition, links, task, point)),
        _described(definition, reader, downstream_of(definition, links, task, point)),
    )


def upstream_of(
    definition: Definition, links: ItemLinks, task: TaskDef, point: int
) -> Iterator[Edge]:
    for dependency in task.dependencies:
        if point not in dependency.sequence:
            continue
        for at, name, output in links.inputs(definition, task, dependency, point):
            if at >= definition.initial_point:
                yield at, name, output + (" (suicide)" if dependency.suicide else "")


def downstream_of(
    definition: Definition, links: ItemLinks, task: TaskDef, point: int
) -> Iterator[Edge]:
    for output, children in task.children.items():
        for dependency, offset in children:
            link = output + (" (suicide)" if dependency.suicide else "")
            sequence = dependency.sequence
            if offset is None:
                points = [point] if point in sequence else []
            elif offset.absolute is None:
                points = list(downstream(offset, point, sequence))
            elif offset.absolute == point:
                points = list(islice(points_of(sequence, definition.initial_point), 2))
                if points[1:]:
                    points, link = points[:1], f"{link} (later cycles too)"
            else:
                continue
            for at in points:
                names = links.targets(definition, task, dependency, at)
                yield from ((at, name, link) for name in names)


def _described(definition: Definition, reader: Reader, edges: Iterator[Edge]) -> list[Neighbour]:
    by_point: dict[int, dict[str, dict[str, None]]] = defaultdict(lambda: defaultdict(dict))
    for point, name, link in edges:
        by_point[point][name][link] = None
    found = []
    for point, links in sorted(by_point.items()):
        cycle = definition.cycling.format_point(point)
        rows = watching.named_tasks(reader, point, list(links))
        states = {row.name: status_of(task_update(row)) for row in rows}
        found += [
            Neighbour(
                subject=Subject(cycle, name), link=", ".join(links[name]), state=states.get(name)
            )
            for name in sorted(links, key=order_of)
        ]
    return found
