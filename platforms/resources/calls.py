"""What a scheduler asks of the ledger. Any number of calls go into one transaction."""

from __future__ import annotations

from dataclasses import dataclass

from platforms.model import Alloc, CancelRequest, FreeGrant, JobId, Platform


@dataclass(frozen=True, slots=True)
class DeclarePlatforms:
    """All of the scheduler's platforms. `time` keeps an old reading from replacing a newer one."""

    platforms: tuple[Platform, ...]
    time: float


@dataclass(frozen=True, slots=True)
class JoinLedger:
    granted: tuple[str, ...]
    waiting: tuple[Alloc, ...]


@dataclass(frozen=True, slots=True)
class BindJob:
    ticket: str
    job: JobId


@dataclass(frozen=True, slots=True)
class DrainNodes:
    platform: str
    nodes: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class LeaveLedger:
    pass


LedgerCall = (
    DeclarePlatforms
    | JoinLedger
    | Alloc
    | CancelRequest
    | FreeGrant
    | BindJob
    | DrainNodes
    | LeaveLedger
)
