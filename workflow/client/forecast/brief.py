"""The times that `why` and the terminal UI show for a task or a run."""

from __future__ import annotations

import time
from contextlib import suppress

from workflow.base.errors import WeirError
from workflow.base.ids import TaskId
from workflow.client.forecast.times import QUICK_TASKS, Glance
from workflow.client.forecast.wording import estimate_facts, nearest_deadline_text, times_facts
from workflow.rundir.paths import RunDir


def time_facts(run: RunDir, task: str | None) -> dict[str, str]:
    """Texts by label. Where a whole estimate would be slow or empty, those that need none."""
    glance = Glance(run, TaskId.parse(task or "").name)
    if glance.is_worth_estimating:
        from workflow.client.forecast.estimates import estimate

        with suppress(WeirError):
            found = estimate(run, task, QUICK_TASKS)
            is_another = found.task not in (task, None)
            facts = ({"task": found.task or ""} if is_another else {}) | estimate_facts(found)
            if text := nearest_deadline_text(found):
                facts.setdefault("deadline", text)
            return facts
    if task is None or not (task in glance.waits or task in glance.deadlines):
        return {}
    return times_facts(glance.times(task, None, None), time.time())
