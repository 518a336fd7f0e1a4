"""`weir pause`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@request.json_option
@request.timeout_option
def command(ids: tuple[str, ...], as_json: bool, timeout: float) -> None:
    """Submit no more jobs until `weir play` resumes the run.

    Jobs that have been submitted carry on, and `weir trigger` still runs tasks.

    \b
    Examples:
      weir pause forecast
      weir pause '*'        # every live run
    """
    send(targets(ids, "refused"), lambda run, _: run.pause(), timeout, as_json)
