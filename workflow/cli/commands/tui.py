"""`weir tui`."""

from __future__ import annotations

import os
import sys

import click

from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options.request import Seconds
from workflow.cli.querying import whole_run


@click.command()
@click.argument("workflow", metavar="[ID]", required=False)
@click.option(
    "--comms-timeout",
    "silence_seconds",
    type=Seconds(least=3),
    default=5.0,
    show_default=True,
    metavar="SEC",
    help="Show a run as disconnected once its scheduler has been silent this long.",
)
def command(workflow: str | None, silence_seconds: float) -> None:
    """Watch and steer a run in the terminal, live or stopped. With no ID, list the runs.

    `?` lists the keys, and `q` leaves; the run goes on.

    \b
    Examples:
      weir tui
      weir tui forecast
      NO_COLOR=1 weir tui forecast/run2
    """
    run = None if workflow is None else whole_run(workflow)
    if not all(map(os.isatty, (0, 2))) or os.environ.get("TERM") == "dumb":
        instead = f"weir status {run.id}" if run else "weir scan"
        raise WeirError(
            f"the terminal UI needs a terminal\n  over SSH use `ssh -t`; in a script, `{instead}`"
        )
    if output.flags.color == "never":
        os.environ["NO_COLOR"] = "1"
    elif output.flags.color == "always" or not os.environ.get("NO_COLOR"):
        os.environ.pop("NO_COLOR", None)
    from workflow.client import AsyncRun
    from workflow.tui.main import run_app

    sys.exit(run_app(AsyncRun(run) if run else None, silence_seconds))
