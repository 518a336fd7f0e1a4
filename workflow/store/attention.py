"""What needs attention in a run, from its stored facts and without reading its definition."""

import json
import time

from workflow.base import concerns
from workflow.base.concerns import ConcernView, ShownBroadcast, StoredConcern
from workflow.base.deadlines import PROSPECTS_FACT, Prospect
from workflow.pool.model.rows import Changes
from workflow.store.history import cycling_of
from workflow.store.reader import Reader

_KINDS = ("concern", "broadcast")
# The last item of a broadcast's value marks those that an xtrigger made.
_FACTS = (
    "SELECT kind, key, value FROM facts"
    " WHERE kind = ? OR (kind = ? AND NOT json_extract(value, '$[2]'))"
    " OR (kind = 'run' AND key = ?)"
)


def alters_attention(changes: Changes) -> bool:
    return any(fact.kind in _KINDS or fact.key == PROSPECTS_FACT for fact in changes.facts)


def stored_attention(reader: Reader, workflow: str) -> list[ConcernView]:
    facts, now = reader.select(_FACTS, *_KINDS, PROSPECTS_FACT), time.time()
    stored = [StoredConcern(*json.loads(value)) for kind, _, value in facts if kind == "concern"]
    ahead = (row for kind, _, value in facts if kind == "run" for row in json.loads(value))
    stored += concerns.of_prospects(map(Prospect._make, ahead), now)
    settings = [
        (json.loads(key), json.loads(value)[1]) for kind, key, value in facts if kind == "broadcast"
    ]
    cycles: dict[int | None, str] = {None: "*"}
    if points := {key[0] for key, _ in settings} - {None}:
        cycling = cycling_of(reader.run_info())
        cycles |= {point: cycling.format_point(point) for point in points}
    broadcasts = [
        ShownBroadcast(cycles[point], namespace, path, text)
        for (point, namespace, *path), text in settings
    ]
    return concerns.attention(workflow, stored, broadcasts, now)
