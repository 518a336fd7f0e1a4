"""`weir trigger`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@click.option(
    "--downstream",
    is_flag=True,
    help="Also run again all that has run after them. A completed run is restarted.",
)
@request.flow_option
@request.meta_option
@request.wait_option
@request.dry_run_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    downstream: bool,
    flows: tuple[str, ...],
    description: str,
    wait: bool,
    dry_run: bool,
    as_json: bool,
    timeout: float,
) -> None:
    """Run tasks now, whatever they wait for, even if they have run before.

    Tasks that are triggered together still wait for each other. A task whose queue is full joins
    it; trigger it again to run it beyond the limit.

    \b
    Examples:
      weir trigger forecast//1/model
      weir trigger 'forecast//*:failed'
      weir trigger forecast //1/model //1/plot     # model, and then plot
      weir trigger forecast//1/model --downstream  # and all that has run after it
    """
    send(
        targets(ids, "required"),
        lambda run, tasks: run.trigger(
            *tasks,
            flow=flows,
            wait=wait,
            flow_description=description,
            downstream=downstream,
            dry_run=dry_run,
        ),
        timeout,
        as_json,
    )
