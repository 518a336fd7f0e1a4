"""`weir workflow-state`."""

from __future__ import annotations

import json
import os

import click

from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import usage
from workflow.client.discovery.states import StateQuery, TaskResult, wait_for_states


def _id_from_old_flags(
    workflow: str, point: str | None, task: str | None, status: str | None, message: str | None
) -> str:
    if "//" in workflow.rstrip("/") or ":" in workflow:
        raise usage("give the cycle, task and selector in the ID or as flags, not both")
    if status and message:
        raise usage("give --status or --message, not both")
    selector = status or message
    text = f"{workflow.rstrip('/')}//{point or '*'}/{task or '*'}"
    text += f":{selector}" if selector else ""
    output.warn(f"-t, -p, -T, -S and -m are deprecated; the ID for these is {text}")
    return text


def _line(found: TaskResult, by_status: bool, pretty: bool, old_format: bool) -> str:
    what = found.state if by_status else str(dict(found.outputs))
    flows = "" if found.flows == (1,) else f"(flows={','.join(map(str, found.flows)) or 'none'})"
    if old_format:
        return ", ".join(filter(None, [found.name, found.cycle, what, flows]))
    if pretty and not by_status:
        what = json.dumps(found.outputs, indent=4)
    return f"{found.cycle}/{found.name}:{what}{flows}"


@click.command()
@click.argument("target", metavar="ID[//CYCLE[/TASK]][:SELECTOR]")
@click.option("--triggers", is_flag=True, help="The selector is an output's name, or finished.")
@click.option("--messages", is_flag=True, help="The selector is an output's message.")
@click.option("-s", "--offset", metavar="INTERVAL", help="Add this to the cycle, as in -PT6H.")
@click.option("--flow", type=int, metavar="NUMBER", help="Only tasks in this flow.")
@click.option(
    "--accept-pre-start-tasks",
    is_flag=True,
    help="Take a task from before the run's start point to match.",
)
@click.option(
    "-d",
    "--alt-cylc-run-dir",
    "--run-dir",
    "run_root",
    metavar="DIR",
    help="Look in this folder of runs, in place of Weir's and then ~/cylc-run.",
)
@click.option(
    "--max-polls",
    type=click.IntRange(min=0),
    default=12,
    metavar="N",
    help="Give up after N polls, an interval apart; 12 by default, and 1 does not wait.",
)
@click.option("--interval", type=request.Seconds(), default=5, help="5 by default.")
@click.option("--pretty", is_flag=True, help="Print a line for each output.")
@click.option("--old-format", is_flag=True, help="Print: task, cycle, state.")
@request.json_option
@click.option("-t", "--task", metavar="NAME", help="Deprecated: put it in the ID.")
@click.option("-p", "--point", metavar="CYCLE", help="Deprecated: put it in the ID.")
@click.option("-T", "--task-point", is_flag=True, help="Deprecated: the calling job's cycle.")
@click.option("-S", "--status", metavar="STATE", help="Deprecated: put it in the ID.")
@click.option(
    "-m", "-O", "--message", "--output", metavar="TEXT", help="Deprecated: use --messages."
)
def command(
    target: str,
    triggers: bool,
    messages: bool,
    offset: str | None,
    flow: int | None,
    accept_pre_start_tasks: bool,
    run_root: str | None,
    max_polls: int,
    interval: float,
    pretty: bool,
    old_format: bool,
    as_json: bool,
    task: str | None,
    point: str | None,
    task_point: bool,
    status: str | None,
    message: str | None,
) -> None:
    """Print the tasks of a run that have a final state or an output, waiting until some do.

    It reads the database, so the run may be live, stopped, not yet started, or run by Cylc. The
    cycle and task may hold *. It exits 1 if nothing has matched by the last poll.

    \b
    Examples:
      weir workflow-state forecast --max-polls=1
      weir workflow-state 'forecast//*/model:failed' --max-polls=1
      weir workflow-state obs//20300101T00/fetch:ready --triggers --offset=-PT6H
    """
    if task_point:
        if point:
            raise usage("give --point or --task-point, not both")
        if not (point := os.environ.get("CYLC_TASK_CYCLE_POINT")):
            raise usage("--task-point works only inside a job")
    if task or point or status or message:
        target = _id_from_old_flags(target, point, task, status, message)
    if triggers and (messages or message):
        raise usage("give --triggers or --messages, not both")
    by = "trigger" if triggers else "message" if messages or message else "status"
    query = StateQuery.from_id(target, offset, flow, by, run_root, accept_pre_start_tasks)
    matches = wait_for_states(query, max(max_polls - 1, 0) * interval, interval)
    if as_json:
        output.print_json([found._asdict() for found in matches])
    else:
        for found in matches:
            print(output.safe(_line(found, by == "status", pretty, old_format)))
    if not matches:
        raise WeirError(f'nothing matched "{target}": failed after {max(max_polls, 1)} polls')
