"""`weir metrics`."""

from __future__ import annotations

import sys

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.client.discovery.monitoring import gauges, metrics
from workflow.client.discovery.scan import TIMEOUT_SECONDS


@click.command()
@click.argument("ids", metavar="[ID...]", nargs=-1)
@request.json_option
@click.option(
    "--comms-timeout",
    "timeout",
    type=request.Seconds(allow_zero=False),
    default=TIMEOUT_SECONDS,
    help=f"How long to wait for schedulers to answer. Default: {TIMEOUT_SECONDS:g}.",
)
def command(ids: tuple[str, ...], as_json: bool, timeout: float) -> None:
    """Print Prometheus metrics of these runs, or of all, live or stopped.

    A run whose scheduler has died or does not answer is among them, and the exit status is still 0.

    \b
    Examples:
      weir metrics 'ops/*'
      weir metrics > weir.prom.new && mv weir.prom.new weir.prom
    """
    if as_json:
        samples = (sample for family in gauges(ids, timeout) for sample in family.samples)
        output.print_json(
            [{"name": s.name, "labels": s.labels, "value": float(s.value)} for s in samples]
        )
    else:
        sys.stdout.buffer.write(metrics(*ids, timeout=timeout).encode())
