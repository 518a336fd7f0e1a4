"""`weir resources`: what is free, allocated and drained."""

from __future__ import annotations

import time
from collections import defaultdict

import click

from platforms.resources import hostlist
from platforms.resources.views import NodeRow
from platforms.resources.wording import size
from platforms.wording import counted
from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options.request import json_option
from workflow.client.allocating import allocations, view_resources

_HEADINGS = ["PARTITION", "STATE", "NODES", "FREE CORES", "FREE GPUS", "FREE MEMORY", "HOSTS"]


@click.command()
@click.argument("platform", required=False)
@click.option("--check", is_flag=True, help="Audit the ledger; exit 1 on a double booking.")
@json_option
def command(platform: str | None, check: bool, as_json: bool) -> None:
    """Show the nodes that Weir places jobs on, by partition, and who holds them.

    \b
    Examples:
      weir resources
      weir resources lab --json
      weir resources --check
    """
    view = view_resources(platform)
    if as_json:
        output.print_json(view.nodes)
    else:
        notes = [
            *_drains(view.nodes),
            *_holders(view.nodes),
            *(f"{each.workflow}: {each.summary}" for each in allocations(platform)),
            *(f"{name}: {counted(n, 'request')} waiting" for name, n in view.waiting.items() if n),
        ]
        for line in [*_table(view.nodes), *([""] if notes else []), *notes]:
            print(output.safe_line(line))
    for name, machine in view.elsewhere.items():
        output.warn(f"platform {name} is in use from {machine}: its jobs and drains show there")
    if check and view.double_bookings:
        raise WeirError("\n  ".join(["double booking:", *view.double_bookings]))
    if check:
        output.info("no double booking")


def _table(rows: list[NodeRow]) -> list[str]:
    groups: dict[tuple[str, str], list[NodeRow]] = defaultdict(list)
    for row in rows:
        for partition in row["partitions"] or [""]:
            name = f"{row['platform']}/{partition}" if partition else row["platform"]
            if row["platform_stopped"] or partition in row["stopped_partitions"]:
                name += " (stopped)"
            groups[name, row["state"]].append(row)
    table = [_HEADINGS, *(_line(*key, group) for key, group in sorted(groups.items()))]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return ["  ".join(map(str.ljust, line, widths)).rstrip() for line in table]


def _line(name: str, state: str, rows: list[NodeRow]) -> list[str]:
    cells = [name, state, str(len(rows))]
    for show, free, total in (
        (str, [row["free_cores"] for row in rows], [row["cores"] for row in rows]),
        (str, [row["free_gpus"] for row in rows], [row["gpus"] for row in rows]),
        (size, [row["free_memory"] for row in rows], [row["memory"] for row in rows]),
    ):
        cells.append(f"{show(sum(free))}/{show(sum(total))}" if any(total) else "-")
    return [*cells, hostlist.fold(row["node"] for row in rows)]


def _drains(rows: list[NodeRow]) -> list[str]:
    nodes: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        if row["reason"] is not None:
            text = row["reason"] or "no reason given"
            if row["deadline"] is not None:
                text += time.strftime(" (deadline %FT%T%z)", time.localtime(row["deadline"]))
            nodes[text].add(row["node"])
    return [f"{hostlist.fold(names)} drained: {text}" for text, names in nodes.items()]


def _holders(rows: list[NodeRow]) -> list[str]:
    nodes: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        for job in row["jobs"]:
            nodes[job].add(row["node"])
    orphans = {job for row in rows for job in row["orphans"]}
    note = " (its scheduler is not running; held until the job is known to have ended)"
    return [
        f"{job} on {hostlist.fold(names)}{note if job in orphans else ''}"
        for job, names in nodes.items()
    ]
