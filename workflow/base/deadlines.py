"""What is stored about deadlines. The pool writes it, and readers of the database read it."""

from enum import StrEnum
from typing import NamedTuple

# The kind of fact that holds a `Verdict`, and the key of the run's fact that holds `Prospect`s.
VERDICT_FACT = "deadline"
PROSPECTS_FACT = "prospects"


class DeadlineEvent(StrEnum):
    """Named as in `handler events`. Each is also a type of exception in the event log."""

    LATE = "late"
    AT_RISK = "at-risk"
    OVERDUE = "overdue"


class Verdict(NamedTuple):
    """That an event has been decided for a task, so that it is never decided again."""

    event: DeadlineEvent
    point: int
    cycle: str
    name: str
    due: float
    # The event was raised, and the task has not got there since.
    standing: bool = False
    message: str = ""
    owes_mail: bool = False
    owes_handlers: bool = False


class Prospect(NamedTuple):
    """A deadline that lay ahead at the last estimate."""

    point: int
    cycle: str
    name: str
    due: float
    # None while something blocks the task, or there is no history.
    expected: float | None = None
    # If whatever blocks it cleared at once, and tasks with no history took no time.
    earliest: float | None = None
    blocked_by: str | None = None

    @property
    def is_at_risk(self) -> bool:
        return self.earliest is not None and self.earliest > self.due


def blocked_text(task: str | None, blocked_by: str | None) -> str:
    """A task that has failed or is held is its own root cause."""
    if blocked_by is None:
        return ""
    return "blocked" if blocked_by == task else f"blocked by {blocked_by}"
