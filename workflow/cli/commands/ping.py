"""`weir ping`."""

from __future__ import annotations

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import Tasks, for_each, targets
from workflow.client.views import ping
from workflow.rundir.paths import RunDir


@click.command()
@request.ids_argument
@request.json_option
@click.option(
    "--comms-timeout",
    "timeout",
    type=request.Seconds(allow_zero=False),
    default=5,
    help="How long to wait for the answer; 5 by default.",
)
def command(ids: tuple[str, ...], as_json: bool, timeout: float) -> None:
    """Print HOST:PID of each run's scheduler, and exit 1 unless all of them answer.

    \b
    Examples:
      weir ping forecast || weir play forecast
    """
    found = targets(ids, "refused")

    def act(run: RunDir, _: Tasks) -> bool:
        answer = ping(run, timeout)
        if as_json:
            output.print_json(answer)
        else:
            prefix = f"{run.id}: " if len(found) > 1 else ""
            print(output.safe_line(f"{prefix}{answer['host']}:{answer['pid']}"))
        return True

    for_each(found, act)
