"""`weir events`."""

from __future__ import annotations

import json
import time

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.pipes import check_for_reader
from workflow.cli.querying import run_and_task
from workflow.client.records import Event
from workflow.client.run import LOOK_SECONDS

since_option = click.option(
    "--since",
    type=click.IntRange(min=0),
    default=0,
    metavar="SEQ",
    help="Only events after the one with this number.",
)


def print_event(event: Event, as_json: bool, *, flush: bool = True) -> None:
    print(json.dumps(event.to_json()) if as_json else _line(event), flush=flush)


def _line(event: Event) -> str:
    when = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(event.timestamp))
    subject = f"{event.task}/{event.submit:02d}" if event.submit else event.task or "-"
    details = {**event.context, "request": event.request}
    pairs = [f"{key}={_word(value)}" for key, value in details.items() if value not in (None, "")]
    line = f"{event.seq:>5}  {when}  {subject:16}  {event.name:9}  {' '.join(pairs)}"
    return output.safe_line(line.rstrip())


def _word(value: object) -> str:
    if isinstance(value, str) and len(value.split()) == 1:
        return value
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


@click.command()
@request.ids_argument
@click.option(
    "-f",
    "--follow",
    is_flag=True,
    help="Go on printing events, through stops and restarts, until the run completes.",
)
@since_option
@click.option("--request", "request_id", metavar="R", help="Only events that this request caused.")
@request.json_option
def command(
    ids: tuple[str, ...], follow: bool, since: int, request_id: str | None, as_json: bool
) -> None:
    """Print the event log of a run, live or stopped, or that of some of its tasks.

    With --json, each line is one event.

    \b
    Examples:
      weir events forecast//1/model
      weir events forecast --follow --json --since 120
      weir events forecast --request "$(weir trigger forecast//1/plot --json | jq -r .request)"
    """
    from workflow.client.history import EventCursor

    run, task = run_and_task(ids)
    cursor = EventCursor(run, task, since, request_id, follow=follow)
    found = False
    while True:
        events = cursor.read()
        if cursor.gone and task is None:
            output.warn(cursor.gone)
        for event in events:
            found = True
            print_event(event, as_json, flush=follow)
        if cursor.is_done:
            if request_id is not None and not found:
                output.warn(f'none of these events has the request id "{request_id}"')
            return
        if cursor.is_caught_up:
            check_for_reader()
            time.sleep(LOOK_SECONDS)
