"""`weir partition`: pause and resume placement."""

from __future__ import annotations

import click

from platforms.resources import admin
from workflow.cli.options.nodes import report_change
from workflow.cli.options.request import json_option
from workflow.definition.site import load_site
from workflow.rundir.paths import run_root


@click.command()
@click.argument("action", type=click.Choice(["stop", "start"]))
@click.argument("target", metavar="PLATFORM[/PARTITION]")
@json_option
def command(action: str, target: str, as_json: bool) -> None:
    """Stop or start placing jobs on a platform, or on one of its partitions.

    Running jobs go on. Starting a platform starts all of its partitions.

    \b
    Examples:
      weir partition stop lab/gpu
      weir partition start lab
    """
    stopping = action == "stop"
    change = admin.set_partition(run_root(), load_site().in_ledger(), target, stopping)
    word = "stopped" if stopping else "started"
    report_change(change, as_json, word, f"already {word}")
