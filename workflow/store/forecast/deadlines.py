"""The stored alerts that still stand, and the deadlines that lay ahead at the last estimate."""

from __future__ import annotations

import json

from workflow.base.deadlines import PROSPECTS_FACT, VERDICT_FACT, Prospect, Verdict
from workflow.rundir.paths import RunDir
from workflow.store.errors import Damaged
from workflow.store.reader import Reader


def stored_deadlines(run: RunDir) -> tuple[list[Verdict], list[Prospect]]:
    query = "SELECT kind, value FROM facts WHERE kind = ? OR (kind = 'run' AND key = ?)"
    with Reader(run.database) as reader:
        rows = reader.select(query, VERDICT_FACT, PROSPECTS_FACT)
    verdicts: list[Verdict] = []
    prospects: list[Prospect] = []
    try:
        for kind, value in rows:
            if kind == VERDICT_FACT:
                verdicts.append(Verdict(*json.loads(value)))
            else:
                prospects += map(Prospect._make, json.loads(value))
    except (ValueError, TypeError) as error:
        raise Damaged(run.database, f"a row cannot be read: {error}") from None
    return [each for each in verdicts if each.standing], prospects
