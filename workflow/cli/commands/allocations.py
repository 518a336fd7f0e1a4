"""`weir allocations`: the Slurm jobs that runs place their tasks in."""

from __future__ import annotations

import click

from platforms.model import Platform
from platforms.resources import hostlist
from platforms.wording import utc_text
from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options.request import json_option
from workflow.cli.querying import print_table
from workflow.client.allocating import Allocation, allocations
from workflow.definition.site import load_site

_HEADINGS = ["RUN", "PLATFORM", "JOB", "STATE", "NODES", "BUSY CORES", "JOBS RUN", "USED", "ENDS"]


@click.command()
@click.argument("platform", required=False)
@click.option("--all", "-a", "ended", is_flag=True, help="Also those that have ended.")
@json_option
def command(platform: str | None, ended: bool, as_json: bool) -> None:
    """Show the allocations of all runs: why each waits, and how well it is used.

    \b
    Examples:
      weir allocations
      weir allocations packed --all --json
    """
    found = allocations(platform, ended=ended)
    if platform and not any(each.platform for each in found):
        _check_platform(platform)
    if as_json:
        output.print_json([each.to_json() for each in found])
    elif found:
        print_table([*_HEADINGS, "NOTE"], list(map(_cells, found)))
    else:
        output.info("no allocations" + ("" if ended else "; --all shows those that have ended"))


def _check_platform(name: str) -> None:
    platform = load_site().platform(name)
    if not (isinstance(platform, Platform) and platform.config.allocations):
        raise WeirError(f'global.cylc has no platform "{name}" with [[[allocations]]]')


def _cells(each: Allocation) -> list[str]:
    is_open, end = each.ended_at is None, each.ended_at or each.ends_at
    notes = [each.reason, "its scheduler is not running" if is_open and not each.live else None]
    return [
        each.workflow,
        each.platform or "-",
        each.runner_id or "-",
        each.state,
        hostlist.fold(each.nodes) or "-",
        f"{each.cores - each.free_cores}/{each.cores}" if is_open and each.cores else "-",
        f"{each.jobs_run:,}",
        "-" if each.used is None else f"{each.used:.0%}",
        utc_text(end) if end else "-",
        "; ".join(filter(None, notes)),
    ]
