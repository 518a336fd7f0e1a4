"""`weir get-workflow-version`."""

import click

from workflow import CYLC_VERSION
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import Tasks, for_each, targets
from workflow.client.views import ping
from workflow.rundir.paths import RunDir


@click.command()
@request.ids_argument
def command(ids: tuple[str, ...]) -> None:
    """Print the release of Weir that runs each live run.

    Called as `cylc` in a job, it prints the version of Cylc that Weir follows.

    \b
    Examples:
      weir get-workflow-version forecast
    """

    def act(run: RunDir, _: Tasks) -> bool:
        release = ping(run)["release"]
        print(CYLC_VERSION if output.called_as_cylc() else output.safe_line(release))
        return True

    for_each(targets(ids, "refused"), act)
