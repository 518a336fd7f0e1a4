"""`weir version`."""

import os
import sys

import click

import workflow
from workflow.cli.output import called_as_cylc


def version_number() -> str:
    return workflow.CYLC_VERSION if called_as_cylc() else workflow.__version__


@click.command()
@click.option("--long", is_flag=True, help="Also say where Weir is installed.")
def command(long: bool) -> None:
    """Print the version.

    Called as `cylc` in a job, it prints the version of Cylc that Weir follows.

    \b
    Examples:
      weir version
      weir version --long
    """
    if not long:
        print(version_number())
        return
    print(f"{version_number()} ({os.path.dirname(workflow.__file__)})")
    print(f"Weir {workflow.__version__}, following Cylc {workflow.CYLC_VERSION}")
    print(f"Python {sys.version.split()[0]} ({sys.executable})")
