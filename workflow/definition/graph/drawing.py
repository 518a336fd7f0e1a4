"""A graph as named nodes and arrows, and its three notations: text, reference and DOT."""

from collections.abc import Collection, Iterator
from itertools import groupby
from typing import NamedTuple

from workflow.definition.graph.instances import Instance, Layout
from workflow.definition.model import Definition
from workflow.definition.runtime.inheritance import ROOT

ALL_FAMILIES = "<all>"


class DrawnNode(NamedTuple):
    """A task at a cycle point, or a namespace, which has no cycle. Sorts by name, then time."""

    name: str
    point: int = 0
    cycle: str = ""

    @property
    def id(self) -> str:
        return f"{self.cycle}/{self.name}" if self.cycle else self.name


class Arrow(NamedTuple):
    tail: DrawnNode
    head: DrawnNode
    output: str = "succeeded"
    suicide: bool = False
    alternative: bool = False


class Drawing(NamedTuple):
    """Both are sorted."""

    shapes: list[DrawnNode]
    arrows: list[Arrow]


def draw_tasks(definition: Definition, layout: Layout) -> Drawing:
    cycles = {point for point, _ in layout.nodes}
    labels = {point: definition.cycling.format_point(point) for point in cycles}
    shapes = {node: DrawnNode(node.name, node.point, labels[node.point]) for node in layout.nodes}
    arrows = []
    for upstream, downstream, output, suicide, alternative, flattened in layout.edges:
        if flattened:
            copy = Instance(downstream.point, f"R1.{upstream.name}")
            cycle = f"R1.{labels[downstream.point]}"
            tail = shapes.setdefault(copy, DrawnNode(upstream.name, downstream.point, cycle))
        else:
            tail = shapes[upstream]
        arrows.append(Arrow(tail, shapes[downstream], output, suicide, alternative))
    return Drawing(sorted(shapes.values()), sorted(arrows))


def draw_namespaces(definition: Definition) -> Drawing:
    arrows = [
        Arrow(DrawnNode(parent), DrawnNode(name))
        for name, namespace in definition.namespaces.items()
        for parent in namespace.parents
    ]
    return Drawing(sorted(map(DrawnNode, definition.namespaces)), sorted(arrows))


def grouping(definition: Definition, families: Collection[str]) -> dict[str, str]:
    """Each task that is collapsed, with the outermost of its first parents that is asked for."""
    chosen = set(definition.families) - {ROOT} if ALL_FAMILIES in families else set(families)
    return {
        name: family
        for name, task in (definition.tasks.items() if chosen else ())
        for family in task.first_parents
        if family in chosen
    }


def as_text(drawing: Drawing) -> Iterator[str]:
    """The graph's own notation, a cycle point at a time."""
    joined = {end for arrow in drawing.arrows for end in arrow[:2]}
    rows = [(shape.point, shape.id) for shape in drawing.shapes if shape not in joined]
    for tail, head, output, suicide, alternative in drawing.arrows:
        qualifier = "" if output == "succeeded" else f":{output}"
        left = f"{tail.id}{qualifier}{' | ...' if alternative else ''}"
        rows.append((head.point, f"{left} => {'!' if suicide else ''}{head.id}"))
    return (text for _, text in sorted(rows))


def as_reference(drawing: Drawing) -> Iterator[str]:
    """What `cylc graph --reference` prints."""
    for (tail, head), _ in groupby(arrow[:2] for arrow in drawing.arrows):
        yield f'edge "{tail.id}" "{head.id}"'
    yield "graph"
    for shape in drawing.shapes:
        yield f'node "{shape.id}" "{_label(shape)}"'
    yield "stop"


def as_dot(drawing: Drawing, *, transpose: bool = False, cycles: bool = False) -> Iterator[str]:
    yield "digraph {"
    yield f'  graph [fontname="sans" rankdir="{"LR" if transpose else "TB"}"]'
    yield '  node [fontname="sans" shape="box" style="rounded"]'
    yield '  edge [fontname="sans" fontsize="10"]'
    for _, group in groupby(sorted(drawing.shapes, key=_point), _point):
        shapes = list(group)
        nodes = [f"{_quoted(shape.id)} [label={_quoted(_label(shape))}]" for shape in shapes]
        if cycles and shapes[0].cycle:
            cycle = min((shape.cycle for shape in shapes), key=len)
            yield f"  subgraph {_quoted(f'cluster_{cycle}')} {{"
            yield f'    label={_quoted(cycle)} style="dashed"'
            yield from (f"    {node}" for node in nodes)
            yield "  }"
        else:
            yield from (f"  {node}" for node in nodes)
    for tail, head, output, suicide, alternative in drawing.arrows:
        looks = [] if output == "succeeded" else [f"label={_quoted(output)}"]
        if suicide:
            looks.append('style="dashed" arrowhead="dot"')
        elif alternative:
            looks.append('arrowhead="onormal"')
        attributes = f" [{' '.join(looks)}]" if looks else ""
        yield f"  {_quoted(tail.id)} -> {_quoted(head.id)}{attributes}"
    yield "}"


def _point(shape: DrawnNode) -> int:
    return shape.point


def _label(shape: DrawnNode) -> str:
    return f"{shape.name}\\n{shape.cycle}" if shape.cycle else shape.name


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'
