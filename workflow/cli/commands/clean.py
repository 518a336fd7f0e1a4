"""`weir clean`."""

from __future__ import annotations

import sys

import click

from platforms.resources.errors import LedgerError
from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.client import cleaning
from workflow.client.discovery.targets import runs_to_clean
from workflow.cycling.durations import parse_seconds
from workflow.rundir import clean
from workflow.rundir.ids import parse_ids
from workflow.rundir.paths import RunDir
from workflow.rundir.sources import max_depth


def _seconds(_: click.Context, __: click.Parameter, text: str) -> float:
    try:
        return float(text) if text.isdecimal() else parse_seconds(text)
    except WeirError as error:
        raise click.BadParameter(str(error)) from None


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option(
    "--rm",
    "parts",
    multiple=True,
    metavar="GLOB[:GLOB...]",
    help="Delete only these paths in the run directory. Repeatable.",
)
@click.option("--local-only", "--local", is_flag=True, help="Leave job hosts' files.")
@click.option("--remote-only", "--remote", is_flag=True, help="Delete only job hosts' files.")
@click.option("-y", "--yes", is_flag=True, help="Do not ask when an ID covers several runs.")
@click.option(
    "--force", is_flag=True, help="Go ahead even if jobs may still be using granted cores or GPUs."
)
@click.option(
    "--timeout",
    default="PT5M",
    callback=_seconds,
    metavar="DURATION",
    help="How long to wait for each job host. Default: PT5M.",
)
def command(
    ids: tuple[str, ...],
    parts: tuple[str, ...],
    local_only: bool,
    remote_only: bool,
    yes: bool,
    force: bool,
    timeout: float,
) -> None:
    """Delete a stopped run, here and on its job hosts, with its symlink dirs.

    An ID with no run name means all of that workflow's runs. Sources are never touched.

    \b
    Examples:
      weir clean forecast/run1
      weir clean forecast --yes
      weir clean forecast/run2 --rm 'work:log/job/2024*'
    """
    if local_only and remote_only:
        raise click.UsageError("give --local-only or --remote-only, not both")
    patterns = clean.parse_patterns(parts)
    targets = parse_ids(ids)
    if any(target.tasks for target in targets):
        raise click.UsageError("give workflow IDs, without tasks")
    covered = [runs_to_clean(target, max_depth()) for target in targets]
    runs = list(dict.fromkeys(run for some, _ in covered for run in some))
    if not yes and not all(named for _, named in covered):
        _confirm(runs)
    failed = False
    for run in runs:
        try:
            cleaning.clean_run(
                run,
                patterns,
                here=not remote_only,
                on_hosts=not local_only,
                force=force,
                timeout=timeout,
                tell=output.info,
                warn=output.warn,
            )
        except (WeirError, LedgerError, OSError) as error:
            output.error(error)
            failed = True
    if failed:
        sys.exit(1)


def _confirm(runs: list[RunDir]) -> None:
    listing = "".join(f"\n  {output.safe_line(run.id)}" for run in runs)
    if not sys.stdin.isatty():
        raise WeirError(f"this would clean:{listing}\nadd --yes to go ahead")
    if not click.confirm(f"This would clean:{listing}\nGo ahead?", err=True):
        raise WeirError("nothing was cleaned")
