"""Whether a run needs a person, as `weir scan --check` and `weir metrics` report it."""

from __future__ import annotations

from enum import StrEnum

from workflow.base.errors import WeirError
from workflow.base.states import RunState
from workflow.client.discovery.scan import ScannedRun
from workflow.client.forecast.deadlines import read_deadlines
from workflow.revival.standing import Revival, standing_of


class Problem(StrEnum):
    DISCONNECTED = "disconnected"
    STALLED = "stalled"
    OVERDUE = "overdue"
    # Its scheduler died or was signalled, and `weir revive` would restart it.
    AWAITS_REVIVAL = "awaits-revival"
    # `weir revive` has given up on it.
    GIVEN_UP = "given-up"
    UNREADABLE = "unreadable"


_OF_STATE = {RunState.DISCONNECTED: Problem.DISCONNECTED, RunState.STALLED: Problem.STALLED}
_OF_REVIVAL = {Revival.WAITING: Problem.AWAITS_REVIVAL, Revival.GIVEN_UP: Problem.GIVEN_UP}


def problems_of(found: ScannedRun) -> list[Problem]:
    """A run that was stopped on purpose has none, and nor has another user's."""
    if found.state is RunState.PRIVATE:
        return []
    problems = [_OF_STATE[found.state]] if found.state in _OF_STATE else []
    try:
        standing = standing_of(found.run)
        if revival := _OF_REVIVAL.get(standing.state):
            problems.append(revival)
        should_run = problems or standing.aborted or found.state is not RunState.STOPPED
        if should_run and read_deadlines(found.run).overdue:
            problems.append(Problem.OVERDUE)
    except (WeirError, OSError):
        problems.append(Problem.UNREADABLE)
    return problems
