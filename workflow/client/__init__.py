"""The public Python API: the names in `__all__`, described in docs/api.md.

Each is imported at first use, so that a short script or command pays only for what it touches.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workflow.base.errors import WeirError
    from workflow.client.allocating import Allocation, allocations
    from workflow.client.async_run import AsyncRun
    from workflow.client.discovery.monitoring import metrics
    from workflow.client.errors import Disconnected, NotRunning
    from workflow.client.forecast.records import Deadline, Deadlines, Estimate, Step, TaskTimes
    from workflow.client.imports import Copy, Import
    from workflow.client.live.records import (
        JobSummary,
        LiveStatus,
        Neighbour,
        Row,
        RowState,
        Subject,
    )
    from workflow.client.live.tree import Tree
    from workflow.client.live.view import LiveView
    from workflow.client.records import (
        Advice,
        Concern,
        Event,
        Explanation,
        Job,
        Plan,
        Pruning,
        Reason,
        Status,
        Task,
    )
    from workflow.client.results import CommandFailed, NeverHappened, NoMatch, Result
    from workflow.client.run import Run
    from workflow.rundir.locate import RunNotFound

__all__ = [
    "Advice",
    "Allocation",
    "AsyncRun",
    "CommandFailed",
    "Concern",
    "Copy",
    "Deadline",
    "Deadlines",
    "Disconnected",
    "Estimate",
    "Event",
    "Explanation",
    "Import",
    "Job",
    "JobSummary",
    "LiveStatus",
    "LiveView",
    "Neighbour",
    "NeverHappened",
    "NoMatch",
    "NotRunning",
    "Plan",
    "Pruning",
    "Reason",
    "Result",
    "Row",
    "RowState",
    "Run",
    "RunNotFound",
    "Status",
    "Step",
    "Subject",
    "Task",
    "TaskTimes",
    "Tree",
    "WeirError",
    "allocations",
    "metrics",
]

_HOMES = {
    "workflow.client.allocating": ("Allocation", "allocations"),
    "workflow.client.async_run": ("AsyncRun",),
    "workflow.client.discovery.monitoring": ("metrics",),
    "workflow.client.errors": ("Disconnected", "NotRunning"),
    "workflow.client.forecast.records": ("Deadline", "Deadlines", "Estimate", "Step", "TaskTimes"),
    "workflow.client.imports": ("Copy", "Import"),
    "workflow.client.live.records": (
        "JobSummary",
        "LiveStatus",
        "Neighbour",
        "Row",
        "RowState",
        "Subject",
    ),
    "workflow.client.live.tree": ("Tree",),
    "workflow.client.live.view": ("LiveView",),
    "workflow.client.records": (
        "Advice",
        "Concern",
        "Event",
        "Explanation",
        "Job",
        "Plan",
        "Pruning",
        "Reason",
        "Status",
        "Task",
    ),
    "workflow.client.results": ("CommandFailed", "NeverHappened", "NoMatch", "Result"),
    "workflow.client.run": ("Run",),
    "workflow.base.errors": ("WeirError",),
    "workflow.rundir.locate": ("RunNotFound",),
}

# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names:
                return getattr(import_module(home), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
