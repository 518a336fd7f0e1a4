"""What a run's database says of how its last scheduler ended."""

import json
from pathlib import Path
from typing import NamedTuple

from workflow.base.states import Ending
from workflow.pool.model.journal import FactKind
from workflow.store.reader import Reader


class StoredEnding(NamedTuple):
    has_started: bool
    # The kind and reason of its shutdown, if it committed one.
    ending: tuple[Ending, str] | None = None
    # It had acknowledged `weir stop`.
    was_stopping: bool = False


def stored_ending(database: Path) -> StoredEnding:
    """Raises StoreError."""
    with Reader(database) as reader:
        seq, rows = reader.at_one_commit(lambda: (reader.last_seq(), reader.facts(FactKind.RUN)))
    texts = {row.key: row.value for row in rows}
    try:
        ending = json.loads(texts.get("last_ending") or "null")
        ending = ending and (Ending(ending[0]), str(ending[1]))
    except (ValueError, TypeError, LookupError):
        # A start reports the garbled row.
        ending = None
    return StoredEnding(seq > 0, ending, "stopping" in texts)
