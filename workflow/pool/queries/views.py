"""The answer to each query, as JSON."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import Any

from workflow.base import queries
from workflow.base.errors import WeirError
from workflow.base.states import RunState, TaskState
from workflow.base.views import (
    BroadcastsView,
    DumpedNamespace,
    DumpView,
    Heading,
    StatusView,
    SummaryView,
    TaskStatus,
    TimeZoneInfo,
    View,
)
from workflow.pool.parts import Parts
from workflow.pool.queries import attention, show
from workflow.pool.queries.why.query import why
from workflow.pool.run.broadcasts import Broadcast

_CYLC_ORDER = (
    *(TaskState.WAITING, TaskState.EXPIRED, TaskState.PREPARING, TaskState.SUBMIT_FAILED),
    *(TaskState.SUBMITTED, TaskState.RUNNING, TaskState.FAILED, TaskState.SUCCEEDED),
)


def query(pool: Parts, question: queries.PoolQuery, now: float) -> View:
    match question:
        case queries.StatusQuery():
            return _status(pool, now)
        case queries.SummaryQuery():
            return _summary(pool)
        case queries.ShowQuery(tasks, definitions):
            return show.show(pool, tasks, definitions)
        case queries.DumpQuery():
            return _dump(pool, now)
        case queries.BroadcastsQuery(task):
            return _broadcasts(pool, task)
        case queries.WhyQuery(task):
            return why(pool, task, now)


def _status(pool: Parts, now: float) -> StatusView:
    cycles = pool.history.active
    tasks: list[TaskStatus] = [
        {
            "id": str(task.id),
            "state": task.state,
            "submit": task.submit,
            "held": task.held,
            "queued": task.queued,
            "runahead": task.runahead,
            "flows": sorted(task.flows),
        }
        for point in sorted(cycles)
        for _, task in sorted(cycles[point].tasks.items())
    ]
    return {**_heading(pool), "tasks": tasks, "attention": attention.of_run(pool, now)}


def _summary(pool: Parts) -> SummaryView:
    history = pool.history
    return {
        **_heading(pool),
        "counts": dict(Counter(task.state for task in history.tasks())),
        "cycles": [history.active[point].label for point in sorted(history.active)],
    }


def _heading(pool: Parts) -> Heading:
    workflow = pool.context.workflow_id
    return {"workflow": workflow, "state": pool.status.condition, "version": pool.graph.version}


def _dump(pool: Parts, now: float) -> DumpView:
    """With the keys of `cylc dump --raw`."""
    graph, definition, condition = pool.graph, pool.graph.definition, pool.status.condition
    summary = _summary(pool)
    cycles = summary["cycles"]
    namespaces: dict[str, DumpedNamespace] = {
        name: {
            "name": name,
            "meta": show.split_meta(show.meta_of(pool, name)),
            "firstParent": {"name": own.first_parents[0]} if own.first_parents else None,
        }
        for name, own in definition.namespaces.items()
    }
    return {
        "name": pool.context.workflow_name,
        "oldestActiveCyclePoint": cycles[0] if cycles else None,
        "newestActiveCyclePoint": cycles[-1] if cycles else None,
        "timeZoneInfo": _zone_info(definition.cycling.time_zone or "Z"),
        "lastUpdated": pool.journal.now or now,
        "runMode": pool.context.mode,
        "states": [name for name in TaskState if name in summary["counts"]],
        "namespaceDefinitionOrder": list(namespaces),
        "reloaded": pool.graph.version > 1,
        "stateTotals": {name: summary["counts"].get(name, 0) for name in _CYLC_ORDER},
        "meta": show.split_meta(show.meta_of(pool, None)),
        # To Cylc, a stalled run is running.
        "status": RunState.RUNNING if condition is RunState.STALLED else condition,
        "statusMsg": _status_message(pool),
        "families": [each for name, each in namespaces.items() if name in graph.family_names()],
        "tasks": [each for name, each in namespaces.items() if name in graph],
        "taskProxies": [show.proxy(pool, task) for task in pool.history.tasks()],
    }


def _status_message(pool: Parts) -> str:
    if pool.status.condition is not RunState.RUNNING:
        return pool.status.condition
    if pool.holds.hold_point is not None:
        return f"running to hold at {pool.graph.label(pool.holds.hold_point)}"
    end = (
        pool.graph.definition.final_point
        if pool.status.last_point is None
        else pool.status.last_point
    )
    stop = pool.status.stop_task or (None if end is None else pool.graph.label(end))
    return f"running to stop at {stop}" if stop else "running"


def _zone_info(zone: str) -> TimeZoneInfo:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    sign = -1 if zone[0] == "-" else 1
    return {
        "hours": sign * int(digits[:2]),
        "minutes": sign * int(digits[2:]),
        "stringBasic": "Z" if zone == "Z" else zone[0] + digits,
        "stringExtended": "Z" if zone == "Z" else f"{zone[0]}{digits[:2]}:{digits[2:]}",
    }


def _broadcasts(pool: Parts, task: str | None) -> BroadcastsView:
    if task is None:
        return _nested(
            (("*" if b.point is None else pool.graph.label(b.point), b.namespace, *b.path), b)
            for b in pool.broadcasts
        )
    unmatched: list[tuple[str, str]] = []
    tasks = pool.matcher.match([task], unmatched)
    taskdef = pool.graph.get(tasks[0].name, tasks[0].cycle.point) if len(tasks) == 1 else None
    if taskdef is None:
        hint = unmatched[0][1] if unmatched else "write it as CYCLE/NAME"
        raise WeirError(f'"{task}" is not one task of the graph\n  {hint}')
    return _nested((b.path, b) for b in pool.broadcasts.applying(taskdef, tasks[0].cycle.point))


def _nested(broadcasts: Iterable[tuple[tuple[str, ...], Broadcast]]) -> BroadcastsView:
    tree: dict[str, Any] = {}
    for (*sections, name), broadcast in broadcasts:
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        value = broadcast.value
        branch[name] = list(value) if isinstance(value, tuple) else value
    return tree
