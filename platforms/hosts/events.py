"""What a host tells the scheduler unasked."""

from __future__ import annotations

from dataclasses import dataclass

from platforms.model import JobId


@dataclass(frozen=True, slots=True)
class StatusChanged:
    job: JobId
    # The whole status file, if it came with the bell.
    enclosed: bytes | None = None


@dataclass(frozen=True, slots=True)
class ProcessExited:
    """A background job's wrapper has ended."""

    job: JobId


@dataclass(frozen=True, slots=True)
class LinkChanged:
    """The link has come or gone, so bells may have been missed."""


@dataclass(frozen=True, slots=True)
class HostGone:
    """The allocation that this node belonged to has ended."""


@dataclass(frozen=True, slots=True)
class CommandLeft:
    """A job has left a `cylc` command for the scheduler to run."""

    name: str


HostEvent = StatusChanged | ProcessExited | LinkChanged | HostGone | CommandLeft


def read_bell(name: str, enclosed: bytes | None = None) -> HostEvent | None:
    """None for a name that no job or agent would ring."""
    if name == "*":
        return LinkChanged()
    if name.startswith("@"):
        return CommandLeft(name[1:])
    try:
        return StatusChanged(JobId.parse(name.replace(",", "/")), enclosed)
    except ValueError:
        return None
