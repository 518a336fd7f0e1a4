"""`weir poll`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@request.json_option
@request.timeout_option
def command(ids: tuple[str, ...], as_json: bool, timeout: float) -> None:
    """Ask the job hosts about jobs now, and print what they say.

    With a workflow ID alone, it asks about every live job.

    \b
    Examples:
      weir poll forecast//1/model
      weir poll 'forecast//*:submitted'
    """
    found = targets(ids, "optional")
    send(found, lambda run, tasks: run.poll(*tasks), timeout, as_json, cylc_ignores_errors=True)
