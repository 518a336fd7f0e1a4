"""`weir scan`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from workflow.base.errors import WeirError
from workflow.base.states import RunState, TaskState
from workflow.cli import output
from workflow.cli.options.request import Seconds
from workflow.client.discovery.scan import (
    ACTIVE_STATES,
    TIMEOUT_SECONDS,
    ScannedRun,
    is_wanted,
    survey,
    title_and_counts,
    wanted_states,
)
from workflow.rundir.claim import Claim
from workflow.rundir.locate import all_runs
from workflow.rundir.sources import all_sources, max_depth

_COLORS: dict[str, str] = {
    RunState.RUNNING: "green",
    RunState.PAUSED: "yellow",
    RunState.STALLED: "red",
    RunState.DISCONNECTED: "magenta",
}
_TASK_COLORS: dict[str, str] = {
    TaskState.RUNNING: "green",
    TaskState.SUBMITTED: "cyan",
    TaskState.FAILED: "red",
    TaskState.SUBMIT_FAILED: "red",
}


@click.command()
@click.option(
    "-n",
    "--name",
    "names",
    multiple=True,
    metavar="REGEX",
    help="Only IDs that start with a match. Repeatable.",
)
@click.option(
    "--states",
    "--state",
    default=",".join(ACTIVE_STATES),
    metavar="STATE,...",
    help=f"Any of {', '.join(ACTIVE_STATES)} and stopped, or all. Default: all but stopped.",
)
@click.option("-s", "--source", is_flag=True, help="List the sources in the source dirs instead.")
@click.option(
    "-t",
    "--format",
    "form",
    type=click.Choice(["plain", "name", "tree", "rich", "json"]),
    default="plain",
    help="rich adds the title, and counts of the active tasks.",
)
@click.option("--json", "as_json", is_flag=True, help="The same as --format=json.")
@click.option("--sort", is_flag=True, expose_value=False, help="Sort by ID, which is the default.")
@click.option("--colour-blind", "--color-blind", "plain", is_flag=True, help="Bold, but no colour.")
@click.option("--ping", is_flag=True, help="Mark runs whose schedulers have died as stopped.")
@click.option(
    "--comms-timeout",
    "timeout",
    type=Seconds(allow_zero=False),
    default=TIMEOUT_SECONDS,
    help=f"How long to wait for schedulers to answer. Default: {TIMEOUT_SECONDS:g}.",
)
def command(
    names: tuple[str, ...],
    states: str,
    source: bool,
    form: str,
    as_json: bool,
    plain: bool,
    ping: bool,
    timeout: float,
) -> None:
    """List runs and their states.

    A stalled run is shown with the cause. A run is disconnected if its scheduler has died or does
    not answer.

    \b
    Examples:
      weir scan
      weir scan --states=all --format=tree
      weir scan --name '^ops/' --json
    """
    form = "json" if as_json else form
    try:
        patterns = [re.compile(name) for name in names or [""]]
    except re.error as error:
        raise click.BadParameter(f'"{error.pattern!s}": {error}', param_hint="--name") from None

    def is_named(name: str) -> bool:
        return any(pattern.match(name) for pattern in patterns)

    if source:
        _print_sources({n: path for n, path in all_sources().items() if is_named(n)}, form)
        return
    wanted = wanted_states([state.strip() for state in states.split(",")])
    runs = [run for run in all_runs(max_depth=max_depth()) if is_named(run.id)]
    found = survey([run for run in runs if not run.made_by_cylc], timeout=timeout)
    if ping:
        found = [_forget_if_dead(each) for each in found]
    found = [each for each in found if is_wanted(each, wanted)]
    if form == "json":
        output.print_json([_as_json(each) for each in found], indent=4)
    elif form == "rich":
        for each in found:
            _print_rich(each, plain)
    else:
        _print_lines({each.run.id: _summary(each, plain) for each in found}, form)


def _forget_if_dead(found: ScannedRun) -> ScannedRun:
    if not (found.contact and found.contact.is_stale):
        return found
    Claim(found.run).release()
    return ScannedRun(found.run, RunState.STOPPED)


def _as_json(found: ScannedRun) -> dict[str, object]:
    return {
        "name": found.run.id,
        "path": str(found.run.path),
        "state": found.state,
        "cause": found.cause,
        "host": found.contact and found.contact.host,
        "pid": found.contact and found.contact.pid,
    }


def _summary(found: ScannedRun, plain: bool) -> str:
    words = [output.paint(found.state, None if plain else _COLORS.get(found.state))]
    if found.contact:
        words.append(output.safe_line(f"{found.contact.host} {found.contact.pid}"))
    if found.cause:
        words.append(f"({output.safe_line(found.cause)})")
    return " ".join(words)


def _print_sources(sources: Mapping[str, Path], form: str) -> None:
    if form == "json":
        output.print_json([{"name": n, "path": str(p)} for n, p in sources.items()], indent=4)
    else:
        _print_lines({name: output.safe_line(path) for name, path in sources.items()}, form)


def _print_lines(summaries: Mapping[str, str], form: str) -> None:
    if form == "tree":
        for line in _branches(summaries, None):
            print(line)
        return
    for name, summary in summaries.items():
        name = output.safe_line(name)
        print(name if form == "name" else f"{output.paint(name, bold=True)} {summary}")


def _branches(summaries: Mapping[str, str], indent: str | None) -> Iterator[str]:
    children: dict[str, dict[str, str]] = {}
    for name, summary in summaries.items():
        head, _, rest = name.partition("/")
        children.setdefault(head, {})[rest] = summary
    for number, (head, below) in enumerate(children.items(), 1):
        fork, stem = ("└─ ", "   ") if number == len(children) else ("├─ ", "│  ")
        start = "" if indent is None else indent + fork
        yield f"{start}{output.safe_line(head)} {below.pop('', '')}".rstrip()
        yield from _branches(below, " " if indent is None else indent + stem)


def _print_rich(found: ScannedRun, plain: bool) -> None:
    print(output.paint(output.safe_line(found.run.id), bold=True), _summary(found, plain))
    try:
        heading, counts = title_and_counts(found.run)
    except WeirError as error:
        output.warn(error)
        return
    if heading:
        print(f"    {output.safe_line(heading)}")
    totals = [
        output.paint(f"{count} {state}", None if plain else _TASK_COLORS.get(state))
        for state, count in counts.items()
    ]
    if totals:
        print(f"    {', '.join(totals)}")
