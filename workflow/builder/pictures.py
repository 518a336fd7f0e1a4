"""A workflow's graph as a picture."""

from collections.abc import Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.definition.errors import suggestion
from workflow.definition.graph import drawing, graphviz
from workflow.definition.graph.instances import lay_out, point_range
from workflow.definition.model import Definition


@dataclass(frozen=True, repr=False)
class Picture:
    """From `Workflow.draw`. A notebook shows it; printed, it is the text of `weir graph`."""

    text: str
    dot: str

    def save(self, file: str | PathLike[str]) -> None:
        """The ending names the format: `.svg`, `.png`, any other of Graphviz's, or `.dot`."""
        if fault := graphviz.file_name_fault(Path(file)):
            raise WeirError(fault)
        graphviz.draw_to(Path(file), self.dot)

    def _repr_svg_(self) -> str | None:
        try:
            return graphviz.picture(self.dot, "svg").decode()
        except WeirError:
            # The notebook then shows the text.
            return None

    def __repr__(self) -> str:
        return self.text


def picture_of(
    definition: Definition, start: str | None, stop: str | None, groups: Collection[str]
) -> Picture:
    for name in groups:
        if name not in definition.families:
            raise WeirError(f'"{name}" is not a family. {suggestion(name, definition.families)}')
    points = point_range(definition, start, stop)
    layout = lay_out(
        definition, *points, drawing.grouping(definition, groups), suicide=True, flatten=False
    )
    drawn = drawing.draw_tasks(definition, layout)
    return Picture("\n".join(drawing.as_text(drawn)), "\n".join([*drawing.as_dot(drawn), ""]))
