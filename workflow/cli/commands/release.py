"""`weir release`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@click.option(
    "--all", "everything", is_flag=True, help="Release every task, and undo `hold --after`."
)
@request.json_option
@request.timeout_option
def command(ids: tuple[str, ...], everything: bool, as_json: bool, timeout: float) -> None:
    """Let held tasks run.

    \b
    Examples:
      weir release forecast//3/publish
      weir release forecast --all
    """
    if everything:
        send(targets(ids, "refused"), lambda run, _: run.release_all(), timeout, as_json)
    else:
        send(targets(ids, "required"), lambda run, tasks: run.release(*tasks), timeout, as_json)
