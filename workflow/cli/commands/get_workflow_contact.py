"""`weir get-workflow-contact`."""

import click

from workflow import CYLC_VERSION
from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.rundir.contact import live_contact
from workflow.rundir.locate import find_run


@click.command()
@click.argument("workflow")
def command(workflow: str) -> None:
    """Print where a run's scheduler is, as Cylc's KEY=VALUE lines; exit 1 if it has none.

    \b
    Examples:
      weir get-workflow-contact forecast
    """
    run = find_run(workflow)
    contact = live_contact(run)
    if contact is None:
        raise WeirError(f"{run.id} is not running")
    fields = {
        "CYLC_VERSION": CYLC_VERSION,
        "CYLC_WORKFLOW_HOST": contact.host,
        "CYLC_WORKFLOW_ID": run.id,
        "CYLC_WORKFLOW_PID": contact.pid,
        "CYLC_WORKFLOW_RUN_DIR_ON_WORKFLOW_HOST": run.path,
    }
    for key, value in fields.items():
        print(output.safe_line(f"{key}={value}"))
