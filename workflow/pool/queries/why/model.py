"""What the parts of an explanation hand to each other."""

from collections.abc import Callable, Sequence
from enum import IntEnum, StrEnum
from typing import NamedTuple

from workflow.base.ids import TaskId
from workflow.base.views import WhyUpstream
from workflow.cycling.model import Point
from workflow.pool.model.gate import Gate
from workflow.pool.model.record import Flows


class Kind(StrEnum):
    """docs/why.md says what each means."""

    PREREQUISITE = "prerequisite"
    ITEMS = "items"
    ACTIVE = "active"
    QUEUE = "queue"
    RUNAHEAD = "runahead"
    RESOURCES = "resources"
    ALLOCATION = "allocation"
    XTRIGGER = "xtrigger"
    RETRY = "retry"
    UNREACHABLE = "unreachable"
    RUNNER = "runner"
    SUBMIT_LIMIT = "submit-limit"
    PAUSED = "paused"
    STOPPED = "stopped"
    HELD = "held"
    STOP_POINT = "stop-point"
    DRAINED = "drained"
    PARTITION_STOPPED = "partition-stopped"
    UNSATISFIABLE = "unsatisfiable"
    FAILED = "failed"
    EXPIRED = "expired"
    REMOVED = "removed"
    FINISHED = "finished"


class Rank(IntEnum):
    """How far a task is from running. Of all that it needs, the highest is its root cause."""

    UNEXPLORED = 0
    # A job is at work.
    MOVING = 1
    # Room will come as other jobs end.
    IN_LINE = 2
    # It is up to the clock, a host or the world outside.
    OUTSIDE = 3
    # Somebody chose this, and can undo it.
    STOPPED = 4
    HELD = 5
    BROKEN = 6
    # The graph went another way.
    NEVER = 7


class Subject(NamedTuple):
    """A task as some flows see it, in the pool or not."""

    point: Point
    name: str
    flows: Flows


class Wanted(NamedTuple):
    """The output for whose sake a task is looked at, and the ID of the task that lacks it."""

    output: str
    waiter: TaskId


class Advice(NamedTuple):
    # Completes "To ...".
    purpose: str
    # A line for a POSIX shell.
    command: str


class Wording(NamedTuple):
    message: str
    advice: Sequence[Advice] = ()
    # The job whose stderr would say more, as in `1/a/01`.
    failed_job: str | None = None
    upstream: WhyUpstream | None = None


class Finding(NamedTuple):
    """One thing that holds a task up. `leads` are where its own cause may lie."""

    kind: Kind
    rank: Rank
    wording: Callable[[Wanted | None], Wording]
    leads: Sequence[Subject | Gate] = ()


class Reason(NamedTuple):
    kind: Kind
    task: TaskId | None
    wording: Wording
    rank: Rank
    # How many steps upstream it is.
    depth: int
    in_pool: bool = False
