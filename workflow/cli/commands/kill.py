"""`weir kill`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@click.option(
    "--abandon",
    is_flag=True,
    help="Close a job that Weir cannot reach or kill. Use it only if you know that it has ended.",
)
@request.dry_run_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...], abandon: bool, dry_run: bool, as_json: bool, timeout: float
) -> None:
    """Kill the jobs of tasks that are preparing, submitted or running.

    It returns once they have ended. A task with retries left is held: `weir release` lets it retry.

    \b
    Examples:
      weir kill forecast//1/model
      weir kill forecast //1/ENSEMBLE //2/plot
      weir kill 'forecast//*'
    """
    found = targets(ids, "required")
    send(
        found,
        lambda run, tasks: run.kill(*tasks, abandon=abandon, dry_run=dry_run),
        timeout,
        as_json,
        cylc_ignores_errors=True,
    )
