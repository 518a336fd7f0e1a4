"""How a run stands with its deadlines, as its scheduler last stored it. No definition is read."""

from __future__ import annotations

import time
from collections.abc import Iterable

from workflow.base.deadlines import DeadlineEvent, Prospect
from workflow.client.forecast.records import Deadline, Deadlines
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.forecast.deadlines import stored_deadlines


def read_deadlines(run: RunDir) -> Deadlines:
    """A run that has not started has none."""
    try:
        standing, prospects = stored_deadlines(run)
    except NeverStarted:
        return Deadlines()
    now = time.time()

    def past(event: DeadlineEvent) -> list[Deadline]:
        found = (each for each in standing if each.event == event)
        return [Deadline(task=f"{each.cycle}/{each.name}", deadline=each.due) for each in found]

    # With no scheduler, a deadline passes and nothing records it.
    missed = [
        Deadline(task=f"{p.cycle}/{p.name}", deadline=p.due) for p in prospects if p.due <= now
    ]
    upcoming = _in_order(deadline_from(each) for each in prospects if each.due > now)
    return Deadlines(
        overdue=_in_order([*past(DeadlineEvent.OVERDUE), *missed]),
        at_risk=tuple(each for each in upcoming if each.at_risk),
        late=_in_order(past(DeadlineEvent.LATE)),
        upcoming=upcoming,
        next=upcoming[0] if upcoming else None,
    )


def deadline_from(prospect: Prospect) -> Deadline:
    return Deadline(
        task=f"{prospect.cycle}/{prospect.name}",
        deadline=prospect.due,
        expected=prospect.expected,
        earliest=prospect.earliest,
        blocked_by=prospect.blocked_by,
        at_risk=prospect.is_at_risk,
    )


def _in_order(deadlines: Iterable[Deadline]) -> tuple[Deadline, ...]:
    return tuple(sorted(deadlines, key=lambda each: (each.deadline, each.task)))
