"""`weir graph`."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

import click

from workflow.cli import output
from workflow.cli.options.definition import against_source_option, locate_definition
from workflow.cli.options.template import template_options
from workflow.definition.build import load_definition
from workflow.definition.errors import suggestion
from workflow.definition.graph import drawing
from workflow.definition.graph.instances import lay_out, point_range
from workflow.definition.options import LoadOptions


def _joined(lines: Iterable[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


def _render(dot: str, file: Path) -> None:
    from workflow.definition.graph import graphviz

    if fault := graphviz.file_name_fault(file):
        raise click.UsageError(fault)
    graphviz.draw_to(file, dot)


def _show_difference(names: tuple[str, str], old: Iterable[str], new: Iterable[str]) -> None:
    from difflib import unified_diff

    old_name, new_name = map(output.safe_line, names)
    lines = list(unified_diff(list(old), list(new), old_name, new_name, lineterm=""))
    for line in lines:
        print(output.paint(line, {"+": "green", "-": "red"}.get(line[0])))
    if lines:
        sys.exit(1)


@click.command()
@click.argument("source", metavar="WORKFLOW|PATH", default=".")
@click.argument("start", required=False)
@click.argument("stop", required=False)
@click.option(
    "-g",
    "--group",
    "groups",
    multiple=True,
    metavar="FAMILY",
    help="Show a family as one node; '<all>' for every family.",
)
@click.option("-c", "--cycles", is_flag=True, help="In a drawing, box each cycle point.")
@click.option("-t", "--transpose", is_flag=True, help="Draw from left to right.")
@click.option(
    "-o",
    "--output-file",
    metavar="FILE",
    help="Draw to a file whose ending names the format: .svg, .png, .dot; or - for DOT on stdout.",
)
@click.option("-n", "--namespaces", is_flag=True, help="Show inheritance instead.")
@click.option("-r", "--reference", is_flag=True, help="Print Cylc's sorted text, for comparing.")
@click.option("--show-suicide", is_flag=True, help="Include suicide triggers.")
@click.option(
    "--flatten-icp",
    is_flag=True,
    help="Repeat a task of the initial cycle point in each cycle that waits for it.",
)
@click.option(
    "--diff",
    "other",
    metavar="WORKFLOW|PATH",
    help="Compare with another workflow's graph, and exit 1 if they differ.",
)
@against_source_option
@template_options
def command(
    source: str,
    start: str | None,
    stop: str | None,
    groups: tuple[str, ...],
    cycles: bool,
    transpose: bool,
    output_file: str | None,
    namespaces: bool,
    reference: bool,
    show_suicide: bool,
    flatten_icp: bool,
    other: str | None,
    against_source: bool,
    load_options: LoadOptions,
) -> None:
    """Show a workflow's dependencies, as text or as a drawing.

    START is the initial cycle point by default. STOP is a point or an interval from START; by
    default there are three cycle points.

    \b
    Examples:
      weir graph ./forecast
      weir graph ./forecast 20300101 P2D -o forecast.svg --cycles --group MEMBERS
      weir graph ./forecast --diff forecast/run1
    """
    if namespaces and (groups or cycles or start or show_suicide or flatten_icp):
        raise click.UsageError("--namespaces shows no cycle points, groups or triggers")
    if other and output_file:
        raise click.UsageError("--diff prints text, so it takes no -o")
    if (cycles or transpose) and (reference or not output_file):
        output.warn("--cycles and --transpose change only a drawing, as in -o graph.svg")

    def draw(argument: str, from_source: bool) -> drawing.Drawing:
        definition = load_definition(*locate_definition(argument, load_options, from_source))
        if namespaces:
            return drawing.draw_namespaces(definition)
        for name in groups:
            if name != drawing.ALL_FAMILIES and name not in definition.families:
                output.warn(f'"{name}" is not a family. {suggestion(name, definition.families)}')
        layout = lay_out(
            definition,
            *point_range(definition, start, stop),
            drawing.grouping(definition, groups),
            suicide=show_suicide,
            flatten=flatten_icp,
        )
        return drawing.draw_tasks(definition, layout)

    drawn = draw(source, against_source)
    if other:
        old, new = map(drawing.as_reference, (drawn, draw(other, False)))
        _show_difference((source, other), old, new)
        return
    if reference:
        text = _joined(drawing.as_reference(drawn))
    elif output_file:
        text = _joined(drawing.as_dot(drawn, transpose=transpose, cycles=cycles))
    else:
        text = _joined(drawing.as_text(drawn))
    if not output_file or output_file == "-":
        sys.stdout.write(text)
    elif reference:
        Path(output_file).write_text(text, encoding="utf-8")
    else:
        _render(text, Path(output_file))
