"""Stimuli go into the pool; a step of changes and effects comes out.

The caller commits a step's changes before it starts any of its effects, in their order.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from platforms.model import (
    Alloc,
    Answer,
    CancelRequest,
    FreeGrant,
    Grant,
    JobAddress,
    JobId,
    JobSpec,
    KnownJob,
    Report,
    Resources,
)
from workflow.base.commands import Command
from workflow.base.deadlines import Prospect
from workflow.base.states import Ending, RunMode
from workflow.pool.model.rows import Changes

if TYPE_CHECKING:
    from workflow.definition.model import Definition


@dataclass(frozen=True, slots=True)
class RunContext:
    """What the pool must be told about its surroundings."""

    workflow_id: str
    # Without the run name.
    workflow_name: str
    run_dir: str
    uuid: str
    user: str
    host: str
    mode: RunMode = RunMode.LIVE
    abort_on_failure: bool = False
    # Whether to give a `TriggeredOff` for each job.
    reference_log: bool = False
    debug: bool = False
    # The cores, GPUs and memory of the scheduler's machine.
    capacity: Resources = field(default_factory=Resources)


@dataclass(frozen=True, slots=True)
class StartOptions:
    """Flags of `play`, as typed. The pool stores those that outlast a restart."""

    start_point: str | None = None
    start_tasks: tuple[str, ...] = ()
    # `reload` goes back to the definition's own.
    stop_point: str | None = None
    hold_point: str | None = None
    paused: bool = False
    # A revival: a pause outlasts the last scheduler's stop too.
    keeps_pause: bool = False
    # Why the last scheduler died, if it did.
    death: str = ""


# Stimuli, besides the reports of jobs and the answers of the ledger.


@dataclass(frozen=True, slots=True)
class Reload:
    """The scheduler makes this one, after parsing away from the loop."""

    definition: Definition
    check_version: int | None = None


@dataclass(frozen=True, slots=True)
class Request:
    id: str
    command: Command | Reload
    user: str = ""


@dataclass(frozen=True, slots=True)
class XtriggerReturned:
    signature: str
    satisfied: bool
    results: Mapping[str, object] = field(default_factory=dict)
    # Set if it raised, crashed or ran out of time.
    error: str = ""


@dataclass(frozen=True, slots=True)
class NoticeHandled:
    """All handlers of a notice have ended, after their retries, or its mail has been sent."""

    id: str
    errors: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class ClockStepped:
    seconds: float


@dataclass(frozen=True, slots=True)
class Estimated:
    """What running the pool forward, away from the loop, has found of the next deadlines."""

    prospects: tuple[Prospect, ...]


@dataclass(frozen=True, slots=True)
class Fault:
    """The scheduler cannot go on, though it can still commit. The run aborts."""

    reason: str


@dataclass(frozen=True, slots=True)
class DropHistory:
    """A checked backup is pruned to this point or beyond, so these rows may go."""

    before: int
    # As in `rows.Drop`.
    events: tuple[tuple[int, int], ...] = ()
    versions: tuple[int, ...] = ()
    # Those of the jobs that go.
    platforms: tuple[str, ...] = ()


Stimulus = (
    Report
    | Answer
    | Request
    | XtriggerReturned
    | NoticeHandled
    | ClockStepped
    | Estimated
    | Fault
    | DropHistory
)


# Effects.


@dataclass(frozen=True, slots=True)
class Submit:
    spec: JobSpec


@dataclass(frozen=True, slots=True)
class Adopt:
    jobs: tuple[KnownJob, ...]


@dataclass(frozen=True, slots=True)
class PollJobs:
    jobs: tuple[JobId, ...]
    request: str | None = None


@dataclass(frozen=True, slots=True)
class KillJobs:
    jobs: tuple[JobId, ...]
    request: str | None = None


@dataclass(frozen=True, slots=True)
class Withhold:
    """Whether jobs that wait for a submit limit are to wait even if there is room."""

    jobs: tuple[JobId, ...]
    withheld: bool


@dataclass(frozen=True, slots=True)
class WindUp:
    """Answered by `Vacated`."""

    job: JobId
    grant: Grant
    address: JobAddress | None = None


@dataclass(frozen=True, slots=True)
class Abandon:
    """Stop following a job that a person has closed."""

    job: JobId


@dataclass(frozen=True, slots=True)
class Hello:
    """Comes at every start, before any `Allocate`: the grants that this run still holds."""

    granted: tuple[str, ...]
    # The jobs of those that are in allocations, each with the time of its grant.
    in_allocations: tuple[tuple[JobSpec, float], ...] = ()


@dataclass(frozen=True, slots=True)
class Allocate:
    alloc: Alloc


@dataclass(frozen=True, slots=True)
class Drain:
    platform: str
    nodes: tuple[str, ...]
    reason: str
    # Of the grant that found the nodes at fault.
    ticket: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True)
class CallXtrigger:
    """Call it once, with templates already filled in. Answered by `XtriggerReturned`."""

    signature: str
    label: str
    function: str
    args: tuple[object, ...]
    kwargs: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Notice:
    """Run handlers, or send mail, for an event. Answered by `NoticeHandled`.

    It is given again after a restart until it has been answered. The run does not end before its
    handlers have; it does not wait for mail, so the scheduler sends what is left as it exits, and
    then also sees the `shutdown` or `abort` notices through. Answers may follow the run's end.
    """

    id: str
    # Cylc's name for the event.
    event: str
    # `1/a`, or None for an event of the whole run.
    task: str | None
    # For `%(name)s` in a handler; raw text, not yet quoted.
    fields: Mapping[str, Any]
    handlers: tuple[str, ...] = ()
    retry_delays: tuple[float, ...] = ()
    # A notice has either handlers or mail: its `to` and `from`, where None means the default.
    mail: Mapping[str, str | None] | None = None
    # What brought the event about, in a line.
    cause: str = ""
    # The job whose stderr says more, as in `1/a/01`.
    job: str | None = None
    # For an event of the whole run, the task whose `why` explains it best.
    about: str | None = None


@dataclass(frozen=True, slots=True)
class TriggeredOff:
    """A line for the reference log."""

    line: str


@dataclass(frozen=True, slots=True)
class Reply:
    """The one answer to a request. With `error` set, the command should exit with status 1."""

    request: str
    changed: tuple[str, ...] = ()
    # Task and reason.
    unchanged: tuple[tuple[str, str], ...] = ()
    # Pattern and a hint, such as the nearest name. The other patterns have been acted on.
    unmatched: tuple[tuple[str, str], ...] = ()
    # What happened, for people: a line for each changed task, or for the run.
    notes: tuple[str, ...] = ()
    error: str = ""
    # `views.ReplyData`, to which the scheduler may add.
    data: Mapping[str, object] = field(default_factory=dict)


Effect = (
    Submit
    | Adopt
    | PollJobs
    | KillJobs
    | Withhold
    | WindUp
    | Abandon
    | Hello
    | Allocate
    | CancelRequest
    | FreeGrant
    | Drain
    | CallXtrigger
    | Notice
    | TriggeredOff
    | Reply
)


@dataclass(slots=True)
class Step:
    changes: Changes
    effects: list[Effect]


@dataclass(frozen=True, slots=True)
class Shutdown:
    """Only an abort is exit status 1."""

    kind: Ending
    reason: str
