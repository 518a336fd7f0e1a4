"""`weir reinstall`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import click

from workflow.cli import output
from workflow.cli.options.request import Seconds
from workflow.cli.options.template import rose_options
from workflow.client.discovery.targets import find_targets
from workflow.rundir.contact import live_contact
from workflow.rundir.install import pending_changes, reinstall, source_of
from workflow.rundir.paths import RunDir

if TYPE_CHECKING:
    from workflow.definition.options import LoadOptions


def reinstall_run(
    run: RunDir,
    *,
    yes: bool = False,
    load_options: LoadOptions | None = None,
    clear_rose: bool = False,
    announce: Callable[[str], None] = print,
) -> bool:
    """Reinstall, on a terminal only after showing the changes and asking. False if declined."""
    run.refuse_if_made_by_cylc()
    source = source_of(run)
    if not yes and sys.stdin.isatty() and (changes := pending_changes(run)):
        listing = "".join(f"\n  {output.safe_line(change)}" for change in changes)
        click.echo(f"Reinstalling {output.safe_line(run.id)} would:{listing}", err=True)
        if not click.confirm("Go ahead?", err=True):
            output.info("nothing was changed")
            return False
    for change in reinstall(run, load_options, clear_rose=clear_rose):
        output.detail(change)
    announce(output.safe_line(f"REINSTALLED {run.id} from {source}"))
    return True


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option("--dry-run", is_flag=True, help="List the changes, and make none.")
@click.option(
    "--clear-rose-install-options",
    "clear_rose",
    is_flag=True,
    help="Forget the -O, -D and -S of earlier installs.",
)
@click.option("--comms-timeout", "timeout", type=Seconds(), hidden=True)
@rose_options
def command(
    ids: tuple[str, ...],
    yes: bool,
    dry_run: bool,
    clear_rose: bool,
    timeout: float | None,
    load_options: LoadOptions,
) -> None:
    """Copy the source's edits into a run.

    Files that the source lacks are deleted, except in log/, share/ and work/ and those that match
    .cylcignore. On a terminal, the changes are shown first. A live run needs `weir reload` next;
    `weir vr` does both.

    \b
    Examples:
      weir reinstall forecast
      weir reinstall forecast/run2 --dry-run
    """
    if timeout is not None:
        output.warn("--comms-timeout has no effect: reinstall waits for no scheduler")
    targets = find_targets(ids)
    if any(tasks for _, tasks in targets):
        raise click.UsageError("give workflow IDs, without tasks")
    declined = False
    for run, _ in targets:
        if dry_run:
            output.info(f"reinstalling {run.id} would make these changes:")
            for change in pending_changes(run):
                print(output.safe_line(change))
        elif not reinstall_run(run, yes=yes, load_options=load_options, clear_rose=clear_rose):
            declined = True
        elif live_contact(run):
            output.info(f"to apply it to the live run: weir reload {run.id}")
    if declined:
        sys.exit(1)
