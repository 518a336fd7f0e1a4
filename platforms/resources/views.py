"""What commands are shown of the ledger."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from typing import TypedDict


class NodeState(StrEnum):
    FREE = "free"
    ALLOCATED = "allocated"
    DRAINED = "drained"
    # No longer in the site file, but a job still holds it.
    REMOVED = "removed"


class NodeRow(TypedDict):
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


@dataclass(frozen=True, slots=True)
class LedgerView:
    nodes: list[NodeRow]
    double_bookings: list[str]
    # Platforms whose true state is in another machine's ledger, and that machine.
    elsewhere: dict[str, str]
    # How many requests wait, by platform.
    waiting: dict[str, int]


@dataclass(frozen=True, slots=True)
class LedgerChange:
    """The nodes or partitions that a command named."""

    changed: list[str]
    unchanged: list[str]
