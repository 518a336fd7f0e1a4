"""`weir show`. Scripts read what it prints, so the layout is Cylc's."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import click

from platforms.wording import utc_text
from workflow.base.queries import ShowQuery
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import Tasks, for_each, targets
from workflow.client.results import describe_miss
from workflow.client.views import live_view
from workflow.rundir.paths import RunDir

Json = Mapping[str, Any]

_YES, _NO = "\N{CHECK MARK}", "\N{VECTOR OR CROSS PRODUCT}"


def _mark(done: bool) -> str:
    return _YES if done else _NO


def _meta_lines(meta: Json) -> Iterator[str]:
    for key in sorted(meta, reverse=True):
        yield f"{key}: {meta[key] or '(not given)'}"


def _task_lines(task_id: str, task: Json) -> Iterator[str]:
    meta = dict(task["task"]["meta"])
    yield from _meta_lines(meta.pop("userDefined") | meta)
    marks = [mark for mark in ("held", "queued", "runahead") if task[f"is{mark.title()}"]]
    if (mode := task["runtime"]["runMode"]) != "Live":
        marks.append(f"run mode={mode}")
    yield f"state: {task['state']}" + (f" ({','.join(marks)})" if marks else "")
    if task["flowNums"] != "[1]":
        yield f"flows: {task['flowNums'].replace(' ', '')}"
    yield from _prerequisite_lines(task["prerequisites"])
    yield f"outputs: ('{_NO}': not completed)"
    for each in task["outputs"]:
        yield f"  {_mark(each['satisfied'])} {task_id} {each['label']}"
    if task["externalTriggers"] or task["xtriggers"]:
        yield f"other: ('{_NO}': not satisfied)"
    for each in task["externalTriggers"]:
        yield f"  {_mark(each['satisfied'])} {each['id']} ... {each['satisfied']}"
    for each in task["xtriggers"]:
        call = re.sub(r"(?<=^wall_clock\(trigger_time=)\d{1,11}(?=\))", _as_date, each["id"])
        yield f'  {_mark(each["satisfied"])} xtrigger "{each["label"]} = {call}"'
    yield f"output completion: {'complete' if task['isComplete'] else 'incomplete'}"
    done = {each["label"].replace("-", "_") for each in task["outputs"] if each["satisfied"]}
    yield from _completion_lines(task["runtime"]["completion"], done)


def _as_date(seconds: re.Match[str]) -> str:
    return utc_text(int(seconds[0]))


def _prerequisite_lines(prerequisites: list[Json]) -> Iterator[str]:
    yield f"prerequisites: ('{_NO}': not satisfied)" if prerequisites else "prerequisites: (None)"
    for prerequisite in prerequisites:
        has_choice = "|" in prerequisite["expression"]
        if has_choice:
            yield f"  {_mark(prerequisite['satisfied'])} {prerequisite['expression']}"
        for each in prerequisite["conditions"]:
            alias = f"\t{each['exprAlias']} = " if has_choice else ""
            yield f"  {_mark(each['satisfied'])} {alias}{each['taskId']} {each['reqState']}"


def _completion_lines(expression: str, done: set[str]) -> Iterator[str]:
    depth, operator = 1, ""
    for token in re.findall(r"[()]|[^\s()]+", expression):
        if token in ("and", "or"):
            operator = f"{token} "
            continue
        depth -= token == ")"
        mark = " " if token in ("(", ")") else _mark(token in done)
        yield f"  {mark} \N{BOX DRAWINGS LIGHT TRIPLE DASH VERTICAL}{'  ' * depth}{operator}{token}"
        depth += token == "("
        operator = ""


def _lines(answer: Json, list_prereqs: bool) -> Iterator[str]:
    for name, meta in answer["definitions"].items():
        if len(answer["definitions"]) > 1:
            yield f"\nTASK NAME: {name}"
        yield from _meta_lines(meta)
    for task_id, task in answer["tasks"].items():
        if len(answer["tasks"]) > 1:
            yield f"\nTask ID: {task_id}"
        if not list_prereqs:
            yield from _task_lines(task_id, task)
            continue
        for prerequisite in task["prerequisites"]:
            for each in prerequisite["conditions"]:
                yield f"{each['taskId']} {each['reqState']}"


@click.command()
@request.ids_argument
@click.option("--list-prereqs", is_flag=True, help="Print only the prerequisites, one a line.")
@click.option(
    "--task-def",
    "definitions",
    multiple=True,
    metavar="NAME",
    help="Print the [meta] of this task's definition; repeat it for several.",
)
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    list_prereqs: bool,
    definitions: tuple[str, ...],
    as_json: bool,
    timeout: float,
) -> None:
    """Show the state, prerequisites and outputs of tasks in a live run, or the run's [meta].

    \b
    Examples:
      weir show forecast//1/model
      weir show 'forecast//*/plot' --list-prereqs
      weir show forecast --task-def model
    """

    def act(run: RunDir, tasks: Tasks) -> bool:
        answer = live_view(run, ShowQuery(tasks, definitions), timeout)
        wanted = bool(tasks or definitions)
        if as_json:
            data = answer["definitions"] | answer["tasks"] if wanted else answer["meta"]
            print(json.dumps(data, indent=4))
        else:
            for line in _lines(answer, list_prereqs) if wanted else _meta_lines(answer["meta"]):
                print(output.safe(line))
        # Cylc fails only if it was asked for tasks and found none at all.
        excused = output.called_as_cylc() and (bool(answer["tasks"]) or not tasks)
        for pattern, hint in answer["unmatched"]:
            (output.warn if excused else output.error)(describe_miss(pattern, hint))
        return excused or not answer["unmatched"]

    for_each(targets(ids, "optional"), act)
