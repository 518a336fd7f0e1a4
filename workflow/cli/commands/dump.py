"""`weir dump`. Scripts read what it prints, so the layout is Cylc's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import click

from workflow.base.queries import DumpQuery, StatusQuery
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import whole_run
from workflow.cli.sending import warning_of_silence
from workflow.client.views import live_view

Json = Mapping[str, Any]

_MARKS = ("held", "queued", "runahead")


def _run_lines(dump: Json) -> Iterator[str]:
    urls = {each["name"]: each["meta"]["URL"] for each in (*dump["tasks"], *dump["families"])}
    facts = {
        re.sub("[A-Z]", r" \g<0>", key).lower(): value
        for key, value in dump.items()
        if key not in ("meta", "tasks", "families", "taskProxies")
    }
    facts["workflow urls"] = {name: urls.get(name, "") for name in dump["namespaceDefinitionOrder"]}
    facts["workflow urls"]["workflow_id"] = dump["meta"]["URL"]
    return (f"{key}={value}" for key, value in sorted(facts.items()))


def _task_line(task: Json, legacy: bool, with_flows: bool) -> str:
    cycle, name = task["id"].rsplit("/", 1)
    flows = json.dumps(task["flows"])
    if legacy:
        marks = [mark if task[mark] else f"not-{mark}" for mark in _MARKS]
        return ", ".join([name, cycle, task["state"], *marks, *([flows] if with_flows else [])])
    line = f"{task['id']}:{task['state']}"
    if marks := [mark for mark in _MARKS if task[mark]]:
        line += f" ({','.join(marks)})"
    return f"{line} flows={flows.replace(' ', '')}" if with_flows else line


@click.command()
@click.argument("workflow", metavar="ID")
@click.option("-g", "--global", "form", flag_value="run", help="The run's state (the default).")
@click.option("-t", "--tasks", "form", flag_value="tasks", help="The tasks in the pool.")
@click.option(
    "-r", "--raw", "--raw-format", "form", flag_value="raw", help="Both, as a dictionary."
)
@click.option("-i", "--full-ids", is_flag=True, help="With -t: only their IDs, workflow included.")
@click.option("-l", "--legacy", is_flag=True, help="With -t: fields with commas between them.")
@click.option("-f", "--flows", is_flag=True, help="With -t: their flows too.")
@click.option("-s", "--sort", is_flag=True, help="With -t: by cycle, not by name.")
@click.option("-p", "--pretty", "--pretty-print", is_flag=True, help="With -r: as indented JSON.")
@request.timeout_option
def command(
    workflow: str,
    form: str | None,
    full_ids: bool,
    legacy: bool,
    flows: bool,
    sort: bool,
    pretty: bool,
    timeout: float,
) -> None:
    """Print a live run's state, or its task pool, as Cylc does. See also `weir status`.

    \b
    Examples:
      weir dump forecast
      weir dump forecast --tasks --sort | grep :running
    """
    run = whole_run(workflow)
    if form != "tasks" and (full_ids or legacy or flows or sort):
        output.warn("-i, -l, -f and -s have no effect without --tasks")
    if form != "raw" and pretty:
        output.warn("--pretty has no effect without --raw")
    with warning_of_silence(run):
        answer = live_view(run, StatusQuery() if form == "tasks" else DumpQuery(), timeout)
    if form == "raw":
        lines = [json.dumps(answer, indent=4) if pretty else str(answer)]
    elif form == "tasks":
        tasks = answer["tasks"]
        if not sort:
            tasks.sort(key=lambda task: task["id"].rpartition("/")[2])
        lines = [
            f"{run.id}//{task['id']}" if full_ids else _task_line(task, legacy, flows)
            for task in tasks
        ]
    else:
        lines = list(_run_lines(answer))
    for line in lines:
        print(output.safe(line))
