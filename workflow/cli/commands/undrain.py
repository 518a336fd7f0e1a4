"""`weir undrain`: return nodes to service."""

from __future__ import annotations

import click

from platforms.resources import admin
from workflow.cli.options.nodes import report_change
from workflow.cli.options.request import json_option
from workflow.definition.site import load_site
from workflow.rundir.paths import run_root


@click.command()
@click.argument("nodes")
@json_option
def command(nodes: str, as_json: bool) -> None:
    """Place jobs on NODES again, e.g. 'test[1-4,9]'. Waiting jobs start by themselves.

    \b
    Examples:
      weir undrain node3
      weir undrain 'node[1-4]' --json
    """
    change = admin.undrain(run_root(), load_site().in_ledger(), nodes)
    report_change(change, as_json, "undrained", "not drained")
