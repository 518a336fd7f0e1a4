"""`weir list`."""

from __future__ import annotations

from collections.abc import Iterator

import click

from workflow.cli import output
from workflow.cli.options.definition import against_source_option, locate_definition
from workflow.cli.options.template import template_options
from workflow.definition.build import load_definition
from workflow.definition.graph.instances import lay_out, point_range
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.runtime.inheritance import ROOT

# Before a child, before the last child, and beneath a child that has later siblings.
_ASCII, _BOX = ("|-", "`-", "|"), ("├─", "└─", "│")


def _title(definition: Definition, name: str) -> str:
    return output.safe_line(definition.namespaces[name].settings.meta["title"])


def _instances(definition: Definition, points: str) -> list[str]:
    start, comma, stop = points.partition(",")
    if not comma or "," in stop:
        raise click.UsageError('--points takes "[START],[STOP]", with one comma')
    layout = lay_out(definition, *point_range(definition, start.strip(), stop.strip()))
    cycles = {point for point, _ in layout.nodes}
    labels = {point: definition.cycling.format_point(point) for point in cycles}
    return sorted(f"{labels[point]}/{name}" for point, name in layout.nodes)


def _tree(definition: Definition, box: bool, titles: bool) -> list[str]:
    children: dict[str, set[str]] = {}
    for name, task in definition.tasks.items():
        for child, parent in zip((name, *task.first_parents), task.first_parents, strict=False):
            children.setdefault(parent, set()).add(child)
    branch, last_branch, trunk = _BOX if box else _ASCII

    def below(parent: str, indent: str) -> Iterator[tuple[str, str]]:
        names = sorted(children.get(parent, ()))
        for name in names:
            is_last = name == names[-1]
            yield f"{indent} {last_branch if is_last else branch}{name}", name
            yield from below(name, f"{indent} {' ' if is_last else trunk}")

    rows = [(ROOT, ROOT), *below(ROOT, "")]
    if not titles:
        return [f"{text} " for text, _ in rows]
    width = max(len(text) for text, _ in rows)
    return [
        f"{text:{width}} {'' if name in children else _title(definition, name)}"
        for text, name in rows
    ]


def _names(definition: Definition, all_tasks: bool, all_namespaces: bool) -> list[str]:
    if all_namespaces:
        return sorted(definition.namespaces)
    if all_tasks:
        return sorted(definition.namespaces.keys() - definition.families.keys())
    return sorted(definition.tasks)


@click.command()
@click.argument("source", metavar="WORKFLOW|PATH", default=".")
@click.option("-a", "--all-tasks", is_flag=True, help="Include tasks that the graph does not use.")
@click.option("-n", "--all-namespaces", is_flag=True, help="Include those, and families.")
@click.option("-m", "--mro", is_flag=True, help="Show the order in which each one inherits.")
@click.option("-t", "--tree", is_flag=True, help="Show the tasks beneath their first parents.")
@click.option("-b", "--box", is_flag=True, help="Draw the tree with box characters.")
@click.option("-w", "--with-titles", is_flag=True, help="Show titles too.")
@click.option(
    "-p",
    "--points",
    metavar="[START],[STOP]",
    help="List task IDs over these cycle points. STOP may be an interval from START.",
)
@against_source_option
@template_options
def command(
    source: str,
    all_tasks: bool,
    all_namespaces: bool,
    mro: bool,
    tree: bool,
    box: bool,
    with_titles: bool,
    points: str | None,
    against_source: bool,
    load_options: LoadOptions,
) -> None:
    """List a workflow's tasks.

    \b
    Examples:
      weir list ./forecast
      weir list ./forecast --tree --with-titles
      weir list ./forecast --points 20300101,P2D
    """
    if all_tasks + all_namespaces + (points is not None) > 1:
        raise click.UsageError("give only one of --all-tasks, --all-namespaces and --points")
    if mro and with_titles:
        raise click.UsageError("give only one of --mro and --with-titles")
    if tree and (all_tasks or all_namespaces or mro or points is not None):
        output.warn("--tree ignores --all-tasks, --all-namespaces, --mro and --points")
    elif points is not None and (mro or with_titles):
        output.warn("--points ignores --mro and --with-titles")
    if box and not tree:
        output.warn("--box has no effect without --tree")
    definition = load_definition(*locate_definition(source, load_options, against_source))
    if tree:
        lines = _tree(definition, box, with_titles)
    elif points is not None:
        lines = _instances(definition, points)
    else:
        lines = names = _names(definition, all_tasks, all_namespaces)
        width = max(map(len, names))
        if mro:
            known = definition.namespaces
            lines = [f"{n:{width}}  {' '.join((n, *known[n].ancestors))}" for n in names]
        elif with_titles:
            lines = [f"{name:{width}}  {_title(definition, name)}" for name in names]
    if lines:
        print("\n".join(lines))
