"""`weir ext-trigger`."""

from __future__ import annotations

import sys
import time

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import whole_run
from workflow.cli.sending import report, result_of
from workflow.client.errors import NotRunning
from workflow.client.run import Run


@click.command()
@click.argument("workflow", metavar="ID")
@click.argument("message")
@click.argument("trigger_id")
@click.option(
    "--max-tries",
    type=click.IntRange(min=1),
    default=5,
    metavar="N",
    help="How often to try while the run is stopped; 5 by default.",
)
@click.option(
    "--retry-interval", type=request.Seconds(), default=10, help="Between tries; 10 by default."
)
@request.json_option
@request.timeout_option
def command(
    workflow: str,
    message: str,
    trigger_id: str,
    max_tries: int,
    retry_interval: float,
    as_json: bool,
    timeout: float,
) -> None:
    """Report an event that a task's external-trigger waits for.

    MESSAGE is the text in the definition. TRIGGER_ID tells this event from others like it: the
    tasks of the cycle that it triggers get it as $CYLC_EXT_TRIGGER_ID.

    \b
    Examples:
      weir ext-trigger forecast "new data" obs-0412.nc
    """
    folder = whole_run(workflow)
    run = Run(folder, timeout=timeout)
    if output.called_as_cylc():
        output.info(f'INFO - Send to workflow {run.id}: "{message}" ({trigger_id})')
    for tries_left in reversed(range(max_tries)):
        try:
            result = result_of(lambda: run.ext_trigger(message, trigger_id))
        except NotRunning:
            # Only then is it sure that nothing was sent: one event must not count twice.
            if not tries_left:
                raise
            output.warn(f"{run.id} is not running; trying again in {retry_interval:g} s")
            time.sleep(retry_interval)
        else:
            sys.exit(0 if report(folder, result, as_json, cylc_says=()) else 1)
