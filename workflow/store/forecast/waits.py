"""How long the tasks of the pool have waited, and when their live jobs started."""

from __future__ import annotations

from typing import NamedTuple

from workflow.base.events import EventName
from workflow.base.states import ACTIVE_STATES, TaskState
from workflow.store.forecast.habits import EVENTS_READ
from workflow.store.reader import EVENTS_PER_PAGE, Reader


class Waiting(NamedTuple):
    name: str
    # When it spawned or its retry began or, if it has a live job, when that was prepared.
    since: float | None = None
    # When that job started.
    started_at: float | None = None
    has_job: bool = False


def read_waits(reader: Reader, only: str | None = None) -> dict[str, Waiting]:
    """By task ID, for the pool or its tasks of a name. One spawned long ago has no `since`."""
    tasks = reader.select(
        "SELECT cycle, name, state, submit FROM main.tasks INDEXED BY pool"
        " WHERE in_pool AND coalesce(name = ?, 1)",
        only,
    )
    jobs = reader.select(
        "SELECT cycle, name, submit, prepared_at, started_at FROM main.jobs INDEXED BY open_jobs"
        " WHERE open"
    )
    times = {(cycle, name, submit): rest for cycle, name, submit, *rest in jobs}
    waiting = {f"{cycle}/{name}" for cycle, name, state, _ in tasks if state == TaskState.WAITING}
    spawned = _latest_starts_of_waits(reader, waiting)
    found = {}
    for cycle, name, state, submit in tasks:
        task = f"{cycle}/{name}"
        if state in ACTIVE_STATES and (job := times.get((cycle, name, submit))):
            found[task] = Waiting(name, job[0], job[1], has_job=True)
        else:
            found[task] = Waiting(name, spawned.get(task))
    return found


def _latest_starts_of_waits(reader: Reader, tasks: set[str]) -> dict[str, float]:
    found: dict[str, float] = {}
    last, only = reader.last_seq(), min(tasks) if len(tasks) == 1 else None
    for end in range(last, max(last - EVENTS_READ, 0), -EVENTS_PER_PAGE):
        if len(found) == len(tasks):
            break
        rows = reader.select(
            "SELECT task, timestamp FROM events WHERE seq > ? AND seq <= ? AND name IN (?, ?)"
            " AND coalesce(task = ?, 1) ORDER BY seq DESC",
            *(end - EVENTS_PER_PAGE, end, EventName.SPAWN, EventName.RETRY, only),
        )
        for task, when in rows:
            if task in tasks:
                found.setdefault(task, when)
    return found
