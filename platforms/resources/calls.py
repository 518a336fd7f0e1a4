"""What a scheduler asks of the ledger. Any number of calls go into one transaction."""

from __future__ import annotations

from dataclasses import dataclass

from platforms.model import Alloc, JobId, Platform


@dataclass(frozen=True, slots=True)
class Declare:
    """All of the scheduler's platforms. `time` keeps an old reading from replacing a newer one."""

    platforms: tuple[Platform, ...]
    time: float


@dataclass(frozen=True, slots=True)
class Hello:
    granted: tuple[str, ...]
    waiting: tuple[Alloc, ...]


@dataclass(frozen=True, slots=True)
class Cancel:
    ticket: str


@dataclass(frozen=True, slots=True)
class Free:
    ticket: str


@dataclass(frozen=True, slots=True)
class Bind:
    ticket: str
    job: JobId


@dataclass(frozen=True, slots=True)
class Drain:
    platform: str
    nodes: tuple[str, ...]
    reason: str


@dataclass(frozen=True, slots=True)
class Goodbye:
    pass


Call = Declare | Hello | Alloc | Cancel | Free | Bind | Drain | Goodbye
