"""Deadlines and estimates. Times are seconds since the epoch; later releases may add fields."""

from __future__ import annotations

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
