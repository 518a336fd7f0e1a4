"""`weir prune`."""

from __future__ import annotations

import sys

import click

from platforms.wording import first_few
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import whole_run
from workflow.client.records import Pruning
from workflow.client.run import Run


@click.command()
@click.argument("workflow", metavar="ID")
@click.option("--before", required=True, metavar="POINT", help="Leave this cycle and later ones.")
@click.option("-n", "--dry-run", is_flag=True, help="Only say what would go.")
@request.timeout_option
@request.json_option
def command(workflow: str, before: str, dry_run: bool, timeout: float, as_json: bool) -> None:
    """Archive the job logs, and remove the work folders, of finished cycles before a point.

    It acts here and on every job host, and the run may be live or stopped. Active cycles are left
    alone, and `weir cat-log` still reads archived logs. To have the scheduler do this as it goes,
    set [scheduler][[housekeeping]].

    \b
    Examples:
      weir prune forecast --before 20300101T00Z --dry-run
      weir prune forecast --before 20300101T00Z
    """
    run = whole_run(workflow)
    done = Run(run, timeout=timeout).prune(before, dry_run=dry_run)
    if as_json:
        output.print_json({"workflow": run.id, **done.to_json()})
    elif done.cycles or not done.problems:
        print(output.safe_line(_summary(done, before, dry_run)))
    for note in done.notes:
        output.warn(note)
    if done.problems:
        output.error(
            "\n  ".join(["some files are left", *done.problems, "repeat the command later"])
        )
        sys.exit(1)


def _summary(done: Pruning, before: str, dry_run: bool) -> str:
    if not done.cycles:
        return f"no finished cycle before {before} has files to prune"
    return (
        f"{'would prune' if dry_run else 'pruned'} {done.files:,} files ({done.bytes:,} bytes)"
        f" of {done.cycles:,} {'cycle' if done.cycles == 1 else 'cycles'}: {first_few(done.points)}"
    )
