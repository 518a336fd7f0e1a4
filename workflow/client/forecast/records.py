"""Deadlines and estimates. Times are seconds since the epoch; later releases may add fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from workflow.client.records import Record


@dataclass(frozen=True, kw_only=True)
class Deadline(Record):
    task: str
    deadline: float
    # None while something blocks the task, if there is no history, and once the time has passed.
    expected: float | None = None
    # If whatever blocks it cleared at once, and tasks with no history took no time.
    earliest: float | None = None
    # The task that blocks it, or the workflow ID if that is the run itself, as when it is paused.
    blocked_by: str | None = None
    at_risk: bool = False


@dataclass(frozen=True, kw_only=True)
class Deadlines(Record):
    """Each is in the order of its times."""

    # Past their deadlines, and not finished.
    overdue: tuple[Deadline, ...] = ()
    at_risk: tuple[Deadline, ...] = ()
    # Past their `late offset`, and still waiting. For these `deadline` is that time.
    late: tuple[Deadline, ...] = ()
    # The deadlines ahead, at risk or not, as the scheduler last estimated them.
    upcoming: tuple[Deadline, ...] = ()
    # The first of those.
    next: Deadline | None = None


@dataclass(frozen=True, kw_only=True)
class Step(Record):
    """A task on the chain that decides an estimate."""

    task: str
    start: float
    finish: float
    # The last thing that it waits for: `prerequisite`, `queue`, `resources`, `runahead`, `clock`,
    # `xtrigger`, `retry`, or `nothing`.
    waits_for: str


@dataclass(frozen=True, kw_only=True)
class Estimate(Record):
    workflow: str
    # None for the end of the whole run.
    task: str | None
    # None while something blocks it, or there is no history. `reason` then says which.
    expected: float | None
    deadline: float | None
    # The task that blocks it, or the workflow ID if that is the run itself, as when it is paused.
    blocked_by: str | None
    # The tasks of `steps`.
    path: tuple[str, ...]
    # First to last. If it is blocked, they are those of `earliest`.
    steps: tuple[Step, ...]
    # If whatever blocks it cleared at once, and tasks with no history took no time.
    earliest: float | None
    reason: str
    # If so, `expected` is when it did.
    finished: bool
    # In seconds: the task's usual duration, and how long it has waited.
    usual: float | None
    waited: float | None
    # When it was made, and whether that was for a run with no scheduler, as if restarted then.
    made_at: float
    assumes_restart: bool
    # These count cycles that have not begun. None if the run has no end, or a task was named.
    cycles: int | None
    cycles_done: int | None
    tasks_left: int | None
    # Those ahead, soonest first. Only if no task was named.
    deadlines: tuple[Deadline, ...]
    # The usual durations of the tasks in the pool and on the path, by name.
    usual_by_name: Mapping[str, float]
    # A line for each open allocation.
    allocations: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class TaskTimes(Record):
    """Of a task in the pool. `usual` and `waited` are in seconds."""

    usual: float | None
    # Since it spawned or, once it has a job, from then until that job started.
    waited: float | None
    expected: float | None
    deadline: float | None
    # By how many seconds it has missed its deadline, or is expected to.
    lateness: float | None
