"""What the parts of an explanation hand to each other."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import NamedTuple

from workflow.cycling.model import Point
from workflow.pool.gates import Gate
from workflow.pool.task import Flows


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


class Spot(NamedTuple):
    """A task as some flows see it, in the pool or not."""

    point: Point
    name: str
    flows: Flows


class Want(NamedTuple):
    """The output for whose sake a task is looked at, and the ID of the task that lacks it."""

    output: str
    waiter: str


class Advice(NamedTuple):
    # Completes "To ...".
    purpose: str
    # A line for a POSIX shell.
    command: str


class Words(NamedTuple):
    message: str
    advice: Sequence[Advice] = ()
    # The job whose stderr would say more, as in `1/a/01`.
    failed_job: str | None = None


class Finding(NamedTuple):
    """One thing that holds a task up. `leads` are where its own cause may lie."""

    kind: str
    rank: Rank
    words: Callable[[Want | None], Words]
    leads: Sequence[Spot | Gate] = ()


class Reason(NamedTuple):
    kind: str
    task: str | None
    words: Words
    rank: Rank
    # How many steps upstream it is.
    depth: int
    in_pool: bool = False
