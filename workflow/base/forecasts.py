"""What an estimate is made from, and what it finds. Times are seconds since the epoch."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from types import MappingProxyType
from typing import NamedTuple

# An estimate runs at most this many tasks forward.
MOST_TASKS = 200_000


class Usual(NamedTuple):
    """Medians of a task's latest jobs, in seconds."""

    # From taking its submit number to starting.
    wait: float
    duration: float
    # Those that `duration` is the median of, shortest first.
    durations: Sequence[float] = ()
    # The custom outputs that it usually completes, each with how long after its start.
    outputs: Mapping[str, float] = {}
    # How many jobs of the task were found to have ended in this way.
    jobs: int = 0

    def end_of(self, started_at: float, now: float) -> float:
        """A job that has outlasted some of its history is compared with the rest."""
        longer = [each for each in self.durations if started_at + each > now]
        if len(longer) == len(self.durations):
            return max(started_at + self.duration, now)
        return started_at + longer[(len(longer) - 1) // 2] if longer else now


class AllocationWait(NamedTuple):
    usual_seconds: float
    # Of the allocation that is queued now, if one is.
    asked_at: float | None = None


class Habits(NamedTuple):
    """What history says. The first two are by task name, for jobs that ended in that way."""

    successes: dict[str, Usual]
    failures: dict[str, Usual]
    # By task name and xtrigger label, which is empty for an external trigger: how long after the
    # cycle point it comes, or None if it has come but keeps no such time.
    arrivals: dict[tuple[str, str], float | None]
    # By platform, for those whose tasks must first wait for an allocation.
    allocation_waits: Mapping[str, AllocationWait] = MappingProxyType({})


class Wait(StrEnum):
    """The last thing that a task waits for."""

    NOTHING = "nothing"
    PREREQUISITE = "prerequisite"
    QUEUE = "queue"
    RESOURCES = "resources"
    RUNAHEAD = "runahead"
    CLOCK = "clock"
    XTRIGGER = "xtrigger"
    RETRY = "retry"


class Link(NamedTuple):
    """A task on the chain that decides a time."""

    task: str
    start: float
    finish: float
    waits_for: Wait


class Finish(NamedTuple):
    """Of a task or, if `task` is None, of the run."""

    task: str | None
    expected: float | None = None
    earliest: float | None = None
    deadline: float | None = None
    blocked_by: str | None = None
    # Why nothing is expected, for people.
    reason: str = ""
    # `expected` is then when it did.
    finished: bool = False
    usual: float | None = None
    chain: Sequence[Link] = ()


class Extent(NamedTuple):
    """How much of a run there is, with the cycles that have not begun."""

    cycles_done: int
    cycles: int
    # It counts every branch, so some may never run.
    tasks_left: int
