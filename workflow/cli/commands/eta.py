"""`weir eta`."""

from __future__ import annotations

import gc

import click

from platforms.wording import utc_text
from workflow.base.deadlines import blocked_text
from workflow.base.forecasts import Wait
from workflow.base.time_text import span
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import print_facts, print_table, run_and_task
from workflow.client.forecast.records import Deadline, Estimate, Step
from workflow.client.forecast.wording import estimate_facts, margin_text
from workflow.client.run import Run

_MOST_ROWS = 20
_WAITS: dict[str, str] = {
    Wait.NOTHING: "",
    Wait.PREREQUISITE: "the task above",
    Wait.QUEUE: "room in its queue",
    Wait.RESOURCES: "cores, memory or GPUs",
    Wait.RUNAHEAD: "the runahead limit",
    Wait.CLOCK: "the clock",
    Wait.XTRIGGER: "its xtrigger",
    Wait.RETRY: "its retry delay",
}


def _step_row(step: Step) -> list[object]:
    took = span(step.finish - step.start)
    return [step.task, utc_text(step.start), took, _WAITS[step.waits_for]]


def _deadline_row(each: Deadline) -> list[object]:
    expected = utc_text(each.expected) if each.expected else None
    blocked = blocked_text(each.task, each.blocked_by)
    return [each.task, utc_text(each.deadline), expected, margin_text(each), blocked]


def _print(found: Estimate, everything: bool) -> None:
    print(output.paint(output.safe_line(found.task or found.workflow), bold=True))
    print_facts(estimate_facts(found))
    if found.blocked_by not in (None, found.workflow):
        print_facts({"because": found.reason.partition("\n")[0]})
    if found.steps:
        print(f"\nThe chain that decides {'the earliest time' if found.blocked_by else 'it'}:")
        rows = list(map(_step_row, found.steps))
        if len(rows) > _MOST_ROWS and not everything:
            half = _MOST_ROWS // 2
            rows[half:-half] = [[f"({len(rows) - _MOST_ROWS:,} more)", "", "", ""]]
        print_table(["TASK", "STARTS", "TAKES", "AFTER"], rows)
    if found.deadlines:
        shown = found.deadlines if everything else found.deadlines[:_MOST_ROWS]
        print("\nDeadlines ahead:")
        print_table(["TASK", "DEADLINE", "EXPECTED", "MARGIN", ""], list(map(_deadline_row, shown)))
        if more := len(found.deadlines) - len(shown):
            print(f"and {more:,} more; --all lists them")


@click.command()
@click.argument("ids", metavar="ID[//TASK]", nargs=-1, required=True)
@click.option("-a", "--all", "everything", is_flag=True, help="Leave no line out.")
@request.json_option
def command(ids: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Say when a task or the run should finish, and what decides that, live or stopped.

    The pool is run forward with each task taking its usual time in this run, or in an earlier one
    of the same name. Of a family, cycle or glob, it gives the last task to finish. Of a run with
    no end, it gives the task with the next deadline, or else the oldest active cycle.

    \b
    Examples:
      weir eta forecast
      weir eta forecast//20300101T06Z/products
      weir eta forecast//20300101T06Z --json | jq .expected
    """
    run, task = run_and_task(ids)
    # An estimate leaves little to collect, and the command ends with it.
    gc.disable()
    found = Run(run).eta(task)
    if as_json:
        output.print_json(found.to_json())
    else:
        _print(found, everything)
