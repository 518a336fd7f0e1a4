"""The nodes that Weir places jobs on, and who holds them. None of it needs a scheduler.

What reads the site file blocks, and is meant for the worker process.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from platforms.model import Platform, Resources
from platforms.resources import wording
from platforms.resources.views import LedgerChange
from platforms.resources.views import NodeState as NodeState
from platforms.wording import first_few
from workflow.client.allocating import Allocation, allocations, view_resources
from workflow.client.records import Job
from workflow.client.results import Result
from workflow.rundir.paths import run_root


@dataclass(frozen=True)
class Node:
    """As `weir resources --json` prints it."""

    platform: str
    node: str
    state: NodeState
    partitions: list[str]
    cores: int
    free_cores: int
    gpus: int
    free_gpus: int
    memory: int
    free_memory: int
    jobs: list[str]
    # The jobs whose scheduler is not running.
    orphans: list[str]
    # Of its drain.
    reason: str | None
    deadline: float | None
    platform_stopped: bool
    stopped_partitions: list[str]


class Cluster(NamedTuple):
    nodes: list[Node]
    double_bookings: list[str]
    # Platforms whose true state is in another machine's ledger, and that machine.
    elsewhere: Mapping[str, str]
    # How many requests wait, by platform.
    waiting: Mapping[str, int]
    # The nodes of each are in the partition `allocation <runner ID>`.
    allocations: Sequence[Allocation] = ()


def read_cluster() -> Cluster:
    view = view_resources()
    nodes = msgspec.convert(view.nodes, list[Node], from_attributes=True)
    return Cluster(nodes, view.double_bookings, view.elsewhere, view.waiting, allocations())


def drain(hosts: str, reason: str) -> Result:
    from platforms.resources import admin

    return _result(admin.drain(run_root(), _platforms(), hosts, reason or None), "drained")


def undrain(hosts: str) -> Result:
    from platforms.resources import admin

    return _result(admin.undrain(run_root(), _platforms(), hosts), "undrained")


def by_partition(members: Iterable[Node], search: str) -> dict[str, list[Node]]:
    """Those whose partition, name, state or jobs have the text, by `platform/partition`."""
    partitions: dict[str, list[Node]] = {}
    for node in members:
        for name in [f"{node.platform}/{each}" for each in node.partitions] or [node.platform]:
            if search.lower() in " ".join([name, node.node, node.state, *node.jobs]).lower():
                partitions.setdefault(name, []).append(node)
    return partitions


def is_stopped(partition: str, node: Node) -> bool:
    return node.platform_stopped or partition.partition("/")[2] in node.stopped_partitions


def host_list(names: Iterable[str]) -> str:
    """As in `n[1-3]`."""
    from platforms.resources.hostlist import fold

    return fold(names)


def memory_text(size_bytes: int) -> str:
    return wording.size(size_bytes)


def resources_text(job: Job) -> str:
    """What a job asked for, and the nodes that it was given."""
    if not job.resources:
        return ""
    amounts = wording.amounts(
        Resources(**{k: v for k, v in job.resources.items() if k != "granted"})
    )
    nodes = [share["node"] for share in job.resources.get("granted", ())]
    return f"{amounts}: {host_list(nodes)}" if nodes else amounts


def _platforms() -> list[Platform]:
    from workflow.definition.site import load_site

    return load_site().in_ledger()


def _result(change: LedgerChange, done: str) -> Result:
    notes = (f"{first_few(change.changed, 3)}: {done}",) if change.changed else ()
    left = {first_few(change.unchanged, 3): f"already {done}"} if change.unchanged else {}
    return Result(request=None, notes=notes, unchanged=left)
