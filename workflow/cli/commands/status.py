"""`weir status`."""

from __future__ import annotations

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import print_table, whole_run
from workflow.client.records import Task
from workflow.client.run import Run


def _row(task: Task) -> list[object]:
    marks = [mark for mark in ("held", "queued", "runahead") if getattr(task, mark)]
    flows = ",".join(map(str, task.flows)) or "none"
    return [
        task.id,
        task.state,
        f"{task.submit:02d}" if task.submit else None,
        flows,
        " ".join(marks),
    ]


@click.command()
@click.argument("workflow", metavar="ID")
@request.json_option
@request.timeout_option
def command(workflow: str, as_json: bool, timeout: float) -> None:
    """Show a run's state and its task pool, live or stopped.

    The pool holds the tasks that are waiting or active, and those that ended incomplete. For what
    has finished see `weir jobs`, and for why a task waits, `weir why`.

    \b
    Examples:
      weir status forecast
      weir status forecast --json | jq '.tasks[] | select(.held).id'
    """
    status = Run(whole_run(workflow), timeout=timeout).status()
    if status.warning:
        output.warn(status.warning)
    if as_json:
        output.print_json(status.to_json())
        return
    count = len(status.tasks)
    pool = {0: "no tasks", 1: "1 task"}.get(count, f"{count:,} tasks")
    print(f"{status.workflow} is {status.state}: version {status.version}, {pool} in the pool")
    if count:
        print_table(["TASK", "STATE", "JOB", "FLOWS", ""], [_row(task) for task in status.tasks])
