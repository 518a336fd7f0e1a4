"""`weir scan`."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import click

from workflow.base.errors import WeirError
from workflow.base.states import RunState, TaskState
from workflow.cli import output
from workflow.cli.options.request import Seconds
from workflow.cli.querying import print_attention
from workflow.client.discovery.scan import (
    ACTIVE_STATES,
    TIMEOUT_SECONDS,
    ScannedRun,
    is_wanted,
    survey,
    title_and_counts,
    wanted_states,
    with_attention,
)
from workflow.rundir.claim import AlreadyRunning, Claim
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
@click.option(
    "--check",
    is_flag=True,
    help="Exit 1 if a run is disconnected, stalled or overdue, or waits to be revived.",
)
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
    check: bool,
    ping: bool,
    timeout: float,
) -> None:
    """List runs and their states.

    A stalled run is shown with the cause. A run is disconnected if its scheduler has died or does
    not answer. --check looks at stopped runs too, and lists each run that fails it.

    \b
    Examples:
      weir scan
      weir scan --states=all --format=tree
      weir scan --check || page-the-operator
      weir scan --name '^ops/' --json
    """
    form = "json" if as_json else form
    try:
        patterns = [re.compile(name) for name in names or [""]]
    except re.error as error:
        raise click.BadParameter(f'"{error.pattern!s}": {error}', param_hint="--name") from None

    def is_named(name: str) -> bool:
        return any(pattern.match(name) for pattern in patterns)

    if source and check:
        raise click.UsageError("--check is for runs, so it cannot go with --source")
    if source:
        _print_sources({n: path for n, path in all_sources().items() if is_named(n)}, form)
        return
    wanted = wanted_states([state.strip() for state in states.split(",")])
    runs = [run for run in all_runs(max_depth=max_depth()) if is_named(run.id)]
    found = survey([run for run in runs if not run.made_by_cylc], timeout=timeout)
    if ping:
        found = [_forget_if_dead(each) for each in found]
    problems = _problems(found) if check else {}
    found = [each for each in found if is_wanted(each, wanted) or each.run.id in problems]
    found = found if form == "name" else list(map(with_attention, found))
    if form == "json":
        listed = [each.to_json() for each in found]
        for entry in listed if check else ():
            entry["problems"] = problems.get(str(entry["name"]), [])
        output.print_json(listed, indent=4)
    elif form == "rich":
        for each in found:
            _print_rich(each, plain)
    else:
        _print_lines({each.run.id: _summary(each, plain) for each in found}, form)
    for name, some in problems.items():
        output.error(f"{name}: {', '.join(some)}")
    if problems:
        sys.exit(1)


def _forget_if_dead(found: ScannedRun) -> ScannedRun:
    if not (found.contact and found.contact.is_stale):
        return found
    try:
        Claim(found.run).release()
    except AlreadyRunning:
        # It is being revived.
        return found
    return ScannedRun(found.run, RunState.STOPPED)


def _problems(found: list[ScannedRun]) -> dict[str, list[str]]:
    """By run, for those that have any."""
    from workflow.client.discovery.health import problems_of

    return {each.run.id: list(some) for each in found if (some := problems_of(each))}


def _summary(found: ScannedRun, plain: bool) -> str:
    words = [output.paint(found.state, None if plain else _COLORS.get(found.state))]
    if found.contact:
        words.append(output.safe_line(f"{found.contact.host} {found.contact.pid}"))
    if found.cause:
        words.append(f"({output.safe_line(found.cause)})")
    if kinds := dict.fromkeys(concern.kind for concern in found.attention):
        words.append(output.paint(f"[attention: {', '.join(kinds)}]", None if plain else "yellow"))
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
    print_attention(found.attention, indent=4)
    if found.state is RunState.PRIVATE:
        return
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
