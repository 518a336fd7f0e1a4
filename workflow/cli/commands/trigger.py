"""`weir trigger`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets


@click.command()
@request.ids_argument
@request.flow_option
@request.meta_option
@request.wait_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    flows: tuple[str, ...],
    description: str,
    wait: bool,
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
      weir trigger forecast//1/model --flow=new    # and all that follows it, again
    """
    send(
        targets(ids, "required"),
        lambda run, tasks: run.trigger(*tasks, flow=flows, wait=wait, flow_description=description),
        timeout,
        as_json,
    )
