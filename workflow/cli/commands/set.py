"""`weir set`."""

import os

import click

from workflow.base.errors import WeirError
from workflow.cli.options import request
from workflow.cli.sending import send, targets, usage
from workflow.protocol.wire import MAX_REQUEST_BYTES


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
@click.option(
    "--items",
    "lists",
    multiple=True,
    metavar="[PARAMETER=]FILE",
    help="The list that a producer is to have made; - reads it from standard input.",
)
@request.flow_option
@request.meta_option
@request.wait_option
@request.dry_run_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    outputs: tuple[str, ...],
    prerequisites: tuple[str, ...],
    lists: tuple[str, ...],
    flows: tuple[str, ...],
    description: str,
    wait: bool,
    dry_run: bool,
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
      weir set forecast//1/detect --items=storms.txt
      weir set forecast//3..40 --out=skip           # skip a backlog of cycles
    """
    if outputs and prerequisites:
        raise usage("give --out or --pre, not both")
    items = dict(map(_read_list, lists))
    if len(items) < len(lists):
        raise usage("--items is given twice for one list; write --items PARAMETER=FILE")
    send(
        targets(ids, "required"),
        lambda run, tasks: run.set(
            *tasks,
            outputs=_items(outputs),
            prerequisites=_items(prerequisites),
            flow=flows,
            wait=wait,
            flow_description=description,
            items=items,
            dry_run=dry_run,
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


def _read_list(argument: str) -> tuple[str, str]:
    """The parameter, if one is named, and the file's text."""
    from workflow.definition.items.lists import decode

    parameter, equals, path = argument.partition("=")
    if not (equals and parameter.isidentifier()) or os.path.exists(argument):
        parameter, path = "", argument
    try:
        with click.open_file(path, "rb") as file:
            data = file.read(MAX_REQUEST_BYTES + 1)
    except OSError as error:
        raise WeirError(f'cannot read the list "{path}": {error.strerror}') from None
    if len(data) > MAX_REQUEST_BYTES:
        raise WeirError(
            f'the list "{path}" is over the limit of {MAX_REQUEST_BYTES:,} bytes for a request'
            "\n  have the producer's job write it"
        )
    return parameter, decode(data)
