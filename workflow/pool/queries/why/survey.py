"""Many tasks at once: count them by what they are doing, and explain a few of each sort."""

from __future__ import annotations

from collections.abc import Iterable
from heapq import nsmallest

from workflow.pool.lifecycle import FINAL
from workflow.pool.queries.why.model import Reason, Spot
from workflow.pool.queries.why.scene import Scene
from workflow.pool.queries.why.telling import Teller
from workflow.pool.queries.why.trace import Trace
from workflow.pool.readiness import obstacles
from workflow.pool.task import Task

INCOMPLETE, RUNAHEAD = "incomplete", "beyond the runahead limit"
_BY_OBSTACLE = {
    "job": "waiting for an earlier job to end",
    "prerequisite": "waiting for other tasks",
    "runahead": RUNAHEAD,
    "xtrigger": "waiting for xtriggers",
    "retry": "waiting to retry",
    "held": "held",
}
_TRACED_OF_A_SORT = 50
_TOLD_OF_A_SORT = 3
MOST_TOLD = 8


def sort_of(scene: Scene, task: Task) -> str:
    if task.state != "waiting":
        return INCOMPLETE if task.state in FINAL else task.state
    if task.queued:
        return "ready"
    if task.runahead:
        return RUNAHEAD
    if found := obstacles(scene.state, task):
        return _BY_OBSTACLE[found[-1]]
    return "waiting for resources" if task.alloc or task.last_blocked else "ready"


def by_sort(scene: Scene, tasks: Iterable[Task]) -> dict[str, list[Task]]:
    sorts: dict[str, list[Task]] = {}
    for task in tasks:
        sorts.setdefault(sort_of(scene, task), []).append(task)
    return sorts


def samples(sorts: dict[str, list[Task]]) -> list[list[Spot]]:
    """The oldest of each sort, after any whose host has something to say."""
    return [
        [
            Spot(task.point, task.name, task.flows)
            for task in nsmallest(_TRACED_OF_A_SORT, tasks, key=_is_plain)
        ]
        for tasks in sorts.values()
    ]


def explain(scene: Scene, groups: list[list[Spot]], most: int = MOST_TOLD) -> list[Reason]:
    """The worst few of each group, and the worst of all last."""
    trace = Trace(scene)
    chosen: list[Spot] = []
    for group in groups:
        for spot in group[:_TRACED_OF_A_SORT]:
            trace.follow(spot)
        chosen += sorted(group, key=trace.rank, reverse=True)[:_TOLD_OF_A_SORT]
    # A task that leads to others goes before them, so that they are told as its causes.
    chosen.sort(key=lambda spot: (-trace.rank(spot), not trace.findings[spot][-1].leads))
    teller = Teller(trace)
    chains: list[list[Reason]] = []
    for spot in chosen:
        if len(chains) < most and teller.is_news(spot):
            chains.append(teller.tell(spot))
    return [reason for chain in reversed(chains) for reason in chain]


def _is_plain(task: Task) -> bool:
    if task.job:
        return not task.job.note
    return not task.last_blocked or task.last_blocked[0] == "resources"
