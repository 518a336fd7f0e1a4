"""`weir broadcast`."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import click

from workflow.base.errors import WeirError
from workflow.base.queries import BroadcastsQuery
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import Tasks, for_each, report, result_of, targets, usage
from workflow.client.broadcasts import Written, format_path, parse_file, parse_setting
from workflow.client.results import Result
from workflow.client.run import Run
from workflow.client.views import live_view
from workflow.rundir.paths import RunDir

_ASCII = ("|-", "`-", "| ", "  ")
_BOXES = ("├─", "└─", "│ ", "  ")


def _read_files(names: tuple[str, ...]) -> list[tuple[str, ...]]:
    settings: list[tuple[str, ...]] = []
    for name in names:
        from workflow.definition.files import read_lines, split_lines

        if name == "-":
            settings += parse_file(split_lines(os.fsdecode(sys.stdin.buffer.read())), "stdin")
        else:
            settings += parse_file(read_lines(Path(name), name), name)
    if names and not settings:
        raise usage(f"there are no settings in {', '.join(names)}")
    return settings


def _from_flag(text: str) -> str:
    """Quotes around a value count as in a file, but a `#` on the command line is no comment."""
    return Written(text) if text.startswith(("'", '"')) else text


def _change_lines(result: Result, typed: Mapping[str, str]) -> list[str]:
    """As Cylc has it: what is set as it was typed, and what is cancelled as it was understood."""
    lines = []
    for point, name, path, text in sorted(result.data.get("broadcasts", ()), key=lambda c: c[:2]):
        item = format_path(path)
        value = typed.get(item, text) if typed else _understood(tuple(path), text)
        lines.append(f"{'+' if typed else '-'} [{point}/{name}] {item}={value}")
    return ["Broadcast set:" if typed else "Broadcast cancelled:", *lines] if lines else []


def _understood(path: tuple[str, ...], text: str) -> str:
    from workflow.definition.overrides import format_runtime_setting, parse_runtime_setting

    try:
        return format_runtime_setting(path, parse_runtime_setting(path, text))
    except WeirError:
        # What an xtrigger has broadcast need not be in the syntax of a definition.
        return text


def _branches(
    tree: Mapping[str, Any], marks: tuple[str, ...], indent: str | None = None
) -> Iterator[tuple[str, str]]:
    """The drawing and the value of each line. The top level has no branch marks."""
    for count, (name, value) in enumerate(sorted(tree.items()), 1):
        is_last = count == len(tree)
        label = name if indent is None else indent + marks[is_last] + name
        if isinstance(value, Mapping):
            yield label, ""
            below = " " if indent is None else indent + marks[2 + is_last]
            yield from _branches(value, marks, below)
        else:
            yield label, str(value)


def _display(tree: Mapping[str, Any], style: str, box: bool) -> None:
    if style == "json":
        print(json.dumps(tree, indent=2, sort_keys=True))
    elif style == "raw":
        print(output.safe(tree))
    else:
        lines = list(_branches(tree, _BOXES if box else _ASCII))
        width = max((len(label) for label, _ in lines), default=0)
        for label, value in lines:
            print(output.safe(f"{label:{width}}  {value}"))


@click.command()
@request.ids_argument
@click.option(
    "-s", "--set", "settings", multiple=True, metavar="[SECTION]ITEM=VALUE", help="Override this."
)
@click.option(
    "-F",
    "--set-file",
    "--file",
    "set_files",
    multiple=True,
    metavar="FILE",
    help="Override the settings in a file, laid out as inside a task's section; - is stdin.",
)
@click.option(
    "-c", "--cancel", "cancels", multiple=True, metavar="[SECTION]ITEM", help="Cancel this."
)
@click.option(
    "-G",
    "--cancel-file",
    "cancel_files",
    multiple=True,
    metavar="FILE",
    help="Cancel the settings in a file.",
)
@click.option(
    "-p",
    "--point",
    "points",
    multiple=True,
    metavar="POINT",
    help="The cycle; by default *, which stands for all cycles. Repeat it for several.",
)
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    multiple=True,
    metavar="NAME",
    help="The task or family; by default root. Repeat it for several.",
)
@click.option(
    "-C", "--clear", is_flag=True, help="Cancel all broadcasts, or all to the given -p and -n."
)
@click.option("-e", "--expire", metavar="POINT", help="Cancel those to cycles before this one.")
@click.option("-d", "--display", is_flag=True, help="Print the broadcasts in force (the default).")
@click.option("-k", "--display-task", metavar="CYCLE/TASK", help="Print what one task would get.")
@click.option("-b", "--box", is_flag=True, help="Draw the tree with box characters.")
@click.option(
    "--format", "style", type=click.Choice(["tree", "json", "raw"]), help="How to print them."
)
@click.option("-r", "--raw", is_flag=True, help="The same as --format=raw: a Python dictionary.")
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    settings: tuple[str, ...],
    set_files: tuple[str, ...],
    cancels: tuple[str, ...],
    cancel_files: tuple[str, ...],
    points: tuple[str, ...],
    namespaces: tuple[str, ...],
    clear: bool,
    expire: str | None,
    display: bool,
    display_task: str | None,
    box: bool,
    style: str | None,
    raw: bool,
    as_json: bool,
    timeout: float,
) -> None:
    """Override [runtime] settings in a live run, for the jobs that are submitted from now on.

    A broadcast to one cycle beats one to all, and among namespaces the nearest to the task wins.
    Broadcasts outlast reloads and restarts; one to a cycle ends when the run has passed it.

    \b
    Examples:
      weir broadcast forecast -n model -s 'execution time limit = PT2H'
      weir broadcast forecast -p 20300101T00 -s '[environment]DEBUG = 1'
      weir broadcast forecast -p 20300101T00 -c '[environment]DEBUG'
      weir broadcast forecast --display
    """
    is_set, is_cancel = bool(settings or set_files), bool(cancels or cancel_files)
    changes = is_set + is_cancel + clear + (expire is not None)
    if changes + bool(display or display_task) > 1:
        raise usage("set, cancel, clear, expire or display: one at a time")
    if (points or namespaces) and not (is_set or is_cancel or clear):
        output.warn("-p and -n have no effect without --set, --cancel or --clear")
    found = targets(ids, "refused")
    values = {format_path(path): _from_flag(text) for *path, text in map(parse_setting, settings)}
    values |= {format_path(path): Written(text) for *path, text in _read_files(set_files)}
    items = [*cancels, *(format_path(setting[:-1]) for setting in _read_files(cancel_files))]

    def change(run: Run) -> Result:
        if expire is not None:
            return run.expire_broadcasts(expire)
        if clear:
            return run.clear_broadcasts(points=points, namespaces=namespaces)
        if is_set:
            return run.broadcast(values, points=points or "*", namespaces=namespaces or "root")
        return run.clear_broadcasts(*items, points=points or "*", namespaces=namespaces or "root")

    def send(folder: RunDir, _: Tasks) -> bool:
        result = result_of(lambda: change(Run(folder, timeout=timeout)))
        lines = _change_lines(result, values)
        for warning in result.notes if is_set else ():
            output.warn(warning)
        return report(folder, result, as_json, len(found) > 1, cylc_says=lines, weir_says=lines)

    def show(folder: RunDir, _: Tasks) -> bool:
        tree = live_view(folder, BroadcastsQuery(display_task), timeout)
        _display(tree, style or ("json" if as_json else "raw" if raw else "tree"), box)
        return True

    for_each(found, send if changes else show)
