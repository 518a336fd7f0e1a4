"""`weir wait`."""

from __future__ import annotations

import click

from workflow.cli.commands.events import print_event, since_option
from workflow.cli.options import request
from workflow.cli.querying import run_and_task
from workflow.client.run import Run


@click.command()
@click.argument("words", metavar="ID[//TASK] EVENT", nargs=-1)
@click.option("--timeout", type=request.Seconds(), help="Give up after this long.")
@since_option
@request.json_option
def command(words: tuple[str, ...], timeout: float | None, since: int, as_json: bool) -> None:
    """Wait until an event is in a run's log, and print it.

    It returns at once if the event is already there, and waits on through a stop and restart. It
    exits 1 at the timeout, or if the run completes without the event. A job logs prepare, submit,
    start, finish and clean, in that order; `weir events` shows the others.

    \b
    Examples:
      weir wait forecast//1/model start --timeout 600
      weir wait forecast//1/model/02 finish --json
      weir wait forecast shutdown
    """
    if len(words) < 2:
        raise click.UsageError("give an ID and an event, as in: weir wait forecast//1/model finish")
    *ids, event = words
    run, task = run_and_task(ids)
    print_event(Run(run).wait(task, event, since=since, timeout=timeout), as_json)
