"""`weir status`."""

from __future__ import annotations

import click

from platforms.wording import counted
from workflow.base.states import RunState
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.pool_table import MARKS, URGENCY, print_pool
from workflow.cli.querying import print_attention, whole_run
from workflow.client.records import Status
from workflow.client.run import Run


def _counts(status: Status) -> str:
    """As in `1 failed, 40 running, 9 waiting (2 held)`."""
    states = [f"{status.counts[state]:,} {state}" for state in URGENCY if state in status.counts]
    marked = {mark: sum(getattr(task, mark) for task in status.tasks) for mark in MARKS}
    marks = ", ".join(f"{count:,} {mark}" for mark, count in marked.items() if count)
    return ", ".join(states) + (f" ({marks})" if marks else "")


@click.command()
@click.argument("workflow", metavar="ID")
@click.option("-a", "--all", "everything", is_flag=True, help="Give every task a line of its own.")
@click.option("--times", "with_times", is_flag=True, help="With --json, add the tasks' times.")
@request.json_option
@request.timeout_option
def command(
    workflow: str, everything: bool, with_times: bool, as_json: bool, timeout: float
) -> None:
    """Show a run's state, what needs attention, and its task pool, live or stopped.

    The pool holds the tasks that are waiting or active, and those that ended incomplete. In a
    large pool, tasks that differ only in a number share a line. For what has finished see
    `weir jobs`, and for why a task waits, `weir why`.

    \b
    Examples:
      weir status forecast
      weir status forecast --json | jq '.tasks[] | select(.held).id'
    """
    run = Run(whole_run(workflow), timeout=timeout)
    status = run.status()
    if status.warning:
        output.warn(status.warning)
    if as_json:
        times = {"times": {k: v.to_json() for k, v in run.times().items()}} if with_times else {}
        output.print_json(status.to_json() | times)
        return
    pool = counted(len(status.tasks), "task") if status.tasks else "no tasks"
    heading = f"{status.workflow} is {status.state}: version {status.version}, {pool} in the pool"
    print(output.safe_line(heading))
    if status.tasks:
        print(f"  {_counts(status)}")
    if status.attention:
        print("\nNeeds attention:")
        print_attention(status.attention)
    elif status.state == RunState.STALLED:
        print(f"\nNothing can run; see: weir why {output.safe_line(status.workflow)}")
    if status.tasks:
        print()
        print_pool(status.tasks, run.times(), everything)
