"""`weir drain`: keep new jobs off some nodes."""

from __future__ import annotations

import re
import time

import click

from platforms.resources import admin
from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options.nodes import report_change
from workflow.cli.options.request import json_option
from workflow.cycling.durations import parse_seconds
from workflow.definition.site import load_site
from workflow.rundir.paths import run_root

_LONGEST_SECONDS = 3653 * 86_400
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}


def _seconds(text: str) -> float:
    if short := re.fullmatch(r"([0-9]+(?:\.[0-9]+)?)([smhd]?)", text):
        return float(short[1]) * _UNIT_SECONDS[short[2]]
    return parse_seconds(text)


def _deadline(_: click.Context, __: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    try:
        seconds = _seconds(text)
    except (WeirError, OverflowError):
        raise click.BadParameter(f"{text!r} is not a duration like PT30M, 30m or 1800") from None
    if seconds < 0:
        raise click.BadParameter(f"{text!r} is in the past")
    if seconds > _LONGEST_SECONDS:
        raise click.BadParameter(f"{text!r} is more than ten years away")
    return time.time() + seconds


@click.command()
@click.argument("nodes")
@click.option("--reason", metavar="TEXT", help="Shown by `resources` and `why`.")
@click.option(
    "--deadline",
    metavar="DURATION",
    callback=_deadline,
    help="After this long (PT30M, or 30m), kill the jobs still there and retry them elsewhere.",
)
@json_option
def command(nodes: str, reason: str | None, deadline: float | None, as_json: bool) -> None:
    """Place no new jobs on NODES, e.g. 'test[1-4,9]'. Running jobs finish.

    \b
    Examples:
      weir drain node3 --reason 'new fan'
      weir drain 'node[1-4]' --deadline PT30M
    """
    reason = reason and output.safe_line(reason)
    change = admin.drain(run_root(), load_site().in_ledger(), nodes, reason, deadline)
    report_change(change, as_json, "drained", "already drained")
