"""`weir remove`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@click.option(
    "--flow",
    "flows",
    multiple=True,
    metavar="NUMBER",
    help="Only from this flow; repeat it for several.",
)
@click.option(
    "--no-spawn",
    is_flag=True,
    help="Do not spawn the next instance of a task that has no parents. This cuts it "
    "from all later cycles, and the run may end early.",
)
@request.dry_run_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    flows: tuple[str, ...],
    no_spawn: bool,
    dry_run: bool,
    as_json: bool,
    timeout: float,
) -> None:
    """Take tasks out of the pool, and have their flows forget that they ran.

    Their jobs are killed. Use it on a failed task that stalls the run and need not run again.

    \b
    Examples:
      weir remove forecast//1/plot
      weir remove forecast//1/model --flow=2
    """
    send(
        targets(ids, "required"),
        lambda run, tasks: run.remove(*tasks, flow=flows, spawn_next=not no_spawn, dry_run=dry_run),
        timeout,
        as_json,
    )
