"""Questions about the pool, answered as JSON. None changes it, so a stopped run takes them too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from workflow.base import queries
from workflow.base.errors import WeirError
from workflow.pool import showing
from workflow.pool.broadcasts import Broadcast
from workflow.pool.lifecycle import STATES
from workflow.pool.matching import match

if TYPE_CHECKING:
    from workflow.pool.pool import Pool

Json = dict[str, Any]

_CYLC_ORDER = (
    *("waiting", "expired", "preparing", "submit-failed"),
    *("submitted", "running", "failed", "succeeded"),
)


def query(pool: Pool, question: queries.PoolQuery, now: float) -> Json:
    match question:
        case queries.StatusQuery():
            return _status(pool)
        case queries.SummaryQuery():
            return _summary(pool)
        case queries.ShowQuery(tasks, definitions):
            return showing.show(pool.state, list(tasks), list(definitions))
        case queries.DumpQuery():
            return _dump(pool, now)
        case queries.BroadcastsQuery(task):
            return _broadcasts(pool, task)
        case queries.WhyQuery(task):
            from workflow.pool.queries.why.query import why

            return why(pool, task, now)


def _status(pool: Pool) -> Json:
    cycles = pool.state.history.active
    tasks = [
        {
            "id": task.id,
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
    return {**_heading(pool), "tasks": tasks}


def _summary(pool: Pool) -> Json:
    history = pool.state.history
    return {
        **_heading(pool),
        "counts": dict(Counter(task.state for task in history.tasks())),
        "cycles": [history.active[point].label for point in sorted(history.active)],
    }


def _heading(pool: Pool) -> Json:
    workflow = pool.state.context.workflow_id
    return {"workflow": workflow, "state": pool.condition, "version": pool.version}


def _dump(pool: Pool, now: float) -> Json:
    """With the keys of `cylc dump --raw`."""
    state, definition = pool.state, pool.definition
    summary = _summary(pool)
    cycles = summary["cycles"] or [None]
    namespaces = {
        name: {
            "name": name,
            "meta": showing.split_meta(showing.meta_of(state, name)),
            "firstParent": {"name": own.first_parents[0]} if own.first_parents else None,
        }
        for name, own in definition.namespaces.items()
    }
    return {
        "name": state.context.workflow_name,
        "oldestActiveCyclePoint": cycles[0],
        "newestActiveCyclePoint": cycles[-1],
        "timeZoneInfo": _zone_info(definition.cycling.time_zone or "Z"),
        "lastUpdated": state.now or now,
        "runMode": state.context.mode,
        "states": [name for name in STATES if name in summary["counts"]],
        "namespaceDefinitionOrder": list(namespaces),
        "reloaded": pool.version > 1,
        "stateTotals": {name: summary["counts"].get(name, 0) for name in _CYLC_ORDER},
        "meta": showing.split_meta(showing.meta_of(state, None)),
        # To Cylc, a stalled run is running.
        "status": "running" if pool.condition == "stalled" else pool.condition,
        "statusMsg": _status_message(pool),
        "families": [each for name, each in namespaces.items() if name in definition.families],
        "tasks": [each for name, each in namespaces.items() if name in definition.tasks],
        "taskProxies": [showing.proxy(state, task) for task in state.history.tasks()],
    }


def _status_message(pool: Pool) -> str:
    state = pool.state
    if pool.condition != "running":
        return pool.condition
    if state.controls.hold_point is not None:
        return f"running to hold at {state.label(state.controls.hold_point)}"
    end = pool.definition.final_point if state.stop_point is None else state.stop_point
    stop = state.controls.stop_task or (None if end is None else state.label(end))
    return f"running to stop at {stop}" if stop else "running"


def _zone_info(zone: str) -> Json:
    digits = zone[1:].replace(":", "").ljust(4, "0")
    sign = -1 if zone[0] == "-" else 1
    return {
        "hours": sign * int(digits[:2]),
        "minutes": sign * int(digits[2:]),
        "stringBasic": "Z" if zone == "Z" else zone[0] + digits,
        "stringExtended": "Z" if zone == "Z" else f"{zone[0]}{digits[:2]}:{digits[2:]}",
    }


def _broadcasts(pool: Pool, task: str | None) -> Json:
    state = pool.state
    if task is None:
        return _nested(
            (("*" if b.point is None else state.label(b.point), b.namespace, *b.path), b)
            for b in state.broadcasts
        )
    unmatched: list[tuple[str, str]] = []
    tasks = match(state, [task], unmatched)
    taskdef = state.definition.tasks.get(tasks[0].name) if len(tasks) == 1 else None
    if taskdef is None:
        hint = unmatched[0][1] if unmatched else "write it as CYCLE/NAME"
        raise WeirError(f'"{task}" is not one task of the graph\n  {hint}')
    point = tasks[0].cycle.point
    order = (*reversed(taskdef.ancestors), taskdef.name)
    found = [b for b in state.broadcasts if b.point in (None, point) and b.namespace in order]
    found.sort(key=lambda b: (b.point is not None, order.index(b.namespace)))
    return _nested((b.path, b) for b in found)


def _nested(broadcasts: Iterable[tuple[tuple[str, ...], Broadcast]]) -> Json:
    tree: Json = {}
    for (*sections, name), broadcast in broadcasts:
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        value = broadcast.value
        branch[name] = list(value) if isinstance(value, tuple) else value
    return tree
