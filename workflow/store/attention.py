"""What needs attention in a run, from its stored facts and without reading its definition."""

import json
import time

from workflow.base import concerns
from workflow.base.concerns import ConcernView, ShownBroadcast, StoredConcern
from workflow.store.history import cycling_of
from workflow.store.reader import Reader

# The kinds of fact that it is made from.
FACT_KINDS = ("concern", "broadcast")
# The last item of a broadcast's value marks those that an xtrigger made.
_FACTS = (
    "SELECT kind, key, value FROM facts"
    " WHERE kind = ? OR (kind = ? AND NOT json_extract(value, '$[2]'))"
)


def stored_attention(reader: Reader, workflow: str) -> list[ConcernView]:
    facts = reader.select(_FACTS, *FACT_KINDS)
    stored = [StoredConcern(*json.loads(value)) for kind, _, value in facts if kind == "concern"]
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
    return concerns.attention(workflow, stored, broadcasts, time.time())
