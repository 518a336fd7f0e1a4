"""`weir set`."""

import click

from workflow.cli.options import request
from workflow.cli.sending import send, targets, usage


@click.command()
@request.ids_argument
@click.option(
    "-o",
    "--out",
    "--output",
    "outputs",
    multiple=True,
    metavar="OUTPUT,...",
    help="Complete these outputs, named as in the graph. Also: required (the default), "
    "and skip for those of skip mode.",
)
@click.option(
    "-p",
    "--pre",
    "--prerequisite",
    "prerequisites",
    multiple=True,
    metavar="PREREQUISITE,...",
    help="Satisfy CYCLE/TASK[:OUTPUT], all, xtrigger/LABEL or xtrigger/all.",
)
@request.flow_option
@request.meta_option
@request.wait_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    outputs: tuple[str, ...],
    prerequisites: tuple[str, ...],
    flows: tuple[str, ...],
    description: str,
    wait: bool,
    as_json: bool,
    timeout: float,
) -> None:
    """Complete a task's outputs, or satisfy its prerequisites, without running anything.

    What waits for those outputs then goes ahead. A job that is running is left to run.

    \b
    Examples:
      weir set forecast//1/fetch                    # as if it had succeeded
      weir set forecast//1/model --out=checkpoint
      weir set forecast//2/model --pre=1/model      # do not wait for that one
      weir set forecast//2/fetch --pre=xtrigger/all
    """
    if outputs and prerequisites:
        raise usage("give --out or --pre, not both")
    send(
        targets(ids, "required"),
        lambda run, tasks: run.set(
            *tasks,
            outputs=_items(outputs),
            prerequisites=_items(prerequisites),
            flow=flows,
            wait=wait,
            flow_description=description,
        ),
        timeout,
        as_json,
    )


def _items(lists: tuple[str, ...]) -> list[str]:
    items = [item.strip() for text in lists for item in text.split(",") if item.strip()]
    # An unset shell variable must not come to mean the default, which is success.
    if lists and not items:
        raise usage("--out and --pre need a name")
    return items
