"""What the commands that read one run share: its ID, and tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import TYPE_CHECKING

from workflow.base.concerns import REMINDERS
from workflow.base.states import TaskState
from workflow.cli import output
from workflow.cli.sending import usage
from workflow.rundir.ids import parse_single
from workflow.rundir.locate import find_run
from workflow.rundir.paths import RunDir

if TYPE_CHECKING:
    from workflow.client.records import Concern

_ROWS_ALIGNED = 5_000
_STATE_COLORS: dict[str, str] = {
    TaskState.SUBMITTED: "cyan",
    TaskState.RUNNING: "blue",
    TaskState.SUCCEEDED: "green",
    TaskState.FAILED: "red",
    TaskState.SUBMIT_FAILED: "magenta",
}


def run_and_task(ids: Sequence[str]) -> tuple[RunDir, str | None]:
    target = parse_single(ids)
    if len(target.tasks) > 1:
        raise usage("give one task, family, cycle or glob")
    run = find_run(target)
    run.refuse_if_private()
    run.refuse_if_made_by_cylc()
    return run, target.tasks[0] if target.tasks else None


def whole_run(workflow: str) -> RunDir:
    run, task = run_and_task([workflow])
    if task:
        raise usage(f"give the workflow ID without tasks, as in {run.id}")
    return run


def print_attention(concerns: Sequence[Concern], indent: int = 2) -> None:
    """Those of a kind share its heading, and the command of the first."""
    for kind, found in groupby(concerns, key=lambda each: each.kind):
        first, *rest = found
        label = output.paint(f"{kind:12}", "yellow" if kind in REMINDERS else "red", bold=True)
        print(f"{'':{indent}}{label} {output.safe_line(first.message)}")
        for line in (*(each.message for each in rest), f"see: {first.command}"):
            print(f"{'':{indent + 12}} {output.safe_line(line)}")


def print_facts(facts: Mapping[str, str]) -> None:
    for label, text in facts.items():
        print(f"  {label:<9} {output.safe_line(text)}")


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, with the one headed STATE in colour. None prints as a dash.

    A long table is printed some thousands of rows at a time, and a column widens if it must.
    """
    cells = (["-" if cell is None else output.safe_line(cell) for cell in row] for row in rows)
    lines, widths = chain([list(headings)], cells), [0] * len(headings)
    state = headings.index("STATE") if output.use_color() and "STATE" in headings else None
    while page := list(islice(lines, _ROWS_ALIGNED)):
        columns = zip(widths, *page, strict=True)
        widths = [max(width, *map(len, column)) for width, *column in columns]
        for row in page:
            padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True)]
            if state is not None:
                padded[state] = output.paint(padded[state], _STATE_COLORS.get(row[state]))
            print("  ".join(padded).rstrip())
