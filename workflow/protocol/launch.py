"""What `play` tells the scheduler that it starts, and what that answers."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from workflow.definition.options import LoadOptions
from workflow.rundir.contact import Contact


class Predecessor(NamedTuple):
    """A scheduler whose claim is to be revoked, though this machine cannot see that it has gone."""

    contact: Contact
    # For the `died` event.
    cause: str
    # Its own host has said so. Otherwise there is only a person's word.
    is_gone: bool


@dataclass(frozen=True, slots=True)
class PlayOptions:
    """The flags of `play`. On a restart, what is not given keeps its stored value."""

    # Template variables, and the initial and final points; the final one may be `reload`.
    load: LoadOptions = field(default_factory=LoadOptions)
    # `live`, `dummy` or `simulation`.
    mode: str | None = None
    start_point: str | None = None
    start_tasks: tuple[str, ...] = ()
    stop_point: str | None = None
    hold_point: str | None = None
    paused: bool = False
    abort_on_failure: bool = False
    reference_log: bool = False
    reference_test: bool = False
    from_backup: bool = False
    profile: bool = False
    # Below zero for quiet, 1 for verbose, 2 for debug.
    verbosity: int = 0
    # How long to wait for a scheduler that is already running.
    timeout_seconds: float | None = None
    host: str | None = None
    take_over: bool = False
    # The rest are no flags. A revival starts only a run that waits for one, as it was stored.
    revival: bool = False
    predecessor: Predecessor | None = None
    # The scheduler is in the background, and its host has been chosen.
    detached_here: bool = False
    # For its log.
    warnings: tuple[str, ...] = ()


class PlayOutcome(StrEnum):
    STARTED = "started"
    RESTARTED = "restarted"
    RESUMED = "resumed"
    # It was live already, and not paused.
    RUNNING = "running"


class Playing(NamedTuple):
    outcome: PlayOutcome
    host: str
    pid: int
    warnings: tuple[str, ...] = ()
    # The id of the request that resumed it.
    request: str | None = None
