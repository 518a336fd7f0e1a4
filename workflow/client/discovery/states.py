"""Wait for tasks of any run, Weir's or Cylc's, to have a state or an output."""

from __future__ import annotations

import time

from workflow.store.state_query import StateQuery, find_states
from workflow.store.task_results import TaskResult

__all__ = ["StateQuery", "TaskResult", "wait_for_states"]

_LOOK_SECONDS = 0.5


def wait_for_states(query: StateQuery, seconds: float, interval: float) -> list[TaskResult]:
    """Empty if none match in time. Looking is cheap, so `interval` is only the longest pause."""
    deadline = time.monotonic() + seconds
    while not (found := find_states(query)) and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(left, interval, _LOOK_SECONDS))
    return found
