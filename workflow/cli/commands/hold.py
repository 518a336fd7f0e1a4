"""`weir hold`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@click.option(
    "--after", metavar="POINT", help="Hold every task in a later cycle, now and as it spawns."
)
@request.json_option
@request.timeout_option
def command(ids: tuple[str, ...], after: str | None, as_json: bool, timeout: float) -> None:
    """Keep tasks from submitting jobs until `weir release`.

    A task that is named in full can be held before it spawns. A job that is running carries on.

    \b
    Examples:
      weir hold forecast//3/publish
      weir hold 'forecast//*/ENSEMBLE'
      weir hold forecast --after=20300101T00
    """
    if after is None:
        send(targets(ids, "required"), lambda run, tasks: run.hold(*tasks), timeout, as_json)
    else:
        send(targets(ids, "refused"), lambda run, _: run.hold_after(after), timeout, as_json)
