"""What needs attention in the run, or bears on one task."""

from collections.abc import Iterable

from workflow.base import concerns
from workflow.base.concerns import ConcernKind, ConcernView, ShownBroadcast, StoredConcern
from workflow.base.deadlines import Prospect
from workflow.base.states import RunMode, TaskState
from workflow.pool.graph.matching import Match
from workflow.pool.parts import Parts
from workflow.pool.run.broadcasts import Broadcast


def of_run(pool: Parts, now: float) -> list[ConcernView]:
    """It costs nothing for each task in the pool."""
    broadcasts = _shown(pool, pool.broadcasts.by_hand())
    ahead = concerns.of_prospects(map(Prospect._make, pool.deadlines.prospects or ()), now)
    return concerns.attention(pool.context.workflow_id, (*pool.concerns, *ahead), broadcasts, now)


def of_task(pool: Parts, each: Match, now: float) -> list[ConcernView]:
    """The broadcasts that it gets, whether it will be skipped, and any broken handler."""
    found = [one for one in pool.concerns if one.kind == ConcernKind.HANDLER]
    broadcasts: list[ShownBroadcast] = []
    if taskdef := pool.graph.get(each.name, each.cycle.point):
        point, record = each.cycle.point, each.record
        applying = pool.broadcasts.applying(taskdef, point)
        broadcasts = _shown(pool, (one for one in applying if not one.literal))
        skips = pool.broadcasts.settings_at(taskdef, point).run_mode == RunMode.SKIP
        is_to_come = record is None or record.state is TaskState.WAITING
        if skips and is_to_come and pool.context.mode == RunMode.LIVE:
            message = f"{each.id} is in skip mode, so it will run no job"
            found.append(StoredConcern(ConcernKind.SKIPPED, message, str(each.id)))
    return concerns.attention(pool.context.workflow_id, found, broadcasts, now)


def _shown(pool: Parts, broadcasts: Iterable[Broadcast]) -> list[ShownBroadcast]:
    label = pool.graph.label
    return [
        ShownBroadcast("*" if point is None else label(point), namespace, path, text)
        for point, namespace, path, text, *_ in broadcasts
    ]
