"""A run's jobs and events a page at a time, so that no answer grows with the run. It blocks."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from workflow.base.errors import WeirError
from workflow.client.history import EventCursor
from workflow.client.records import Event, Job, job_from
from workflow.client.selection import select
from workflow.pool.model.rows import JobRow
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader


def jobs_page(run: RunDir, pattern: str | None, after: str | None, limit: int) -> list[Job]:
    """In the order of `weir jobs`, from the one that follows the job `after`."""
    with Reader(run.database) as reader:
        return list(map(job_from, islice(_jobs(run, reader, pattern, after), limit)))


def events_page(
    run: RunDir, pattern: str | None, since: int, request: str | None, limit: int
) -> list[Event]:
    cursor, found = EventCursor(run, pattern, since, request, follow=False), list[Event]()
    while len(found) < limit and not cursor.is_done:
        found += cursor.read()
    return found[:limit]


def _jobs(run: RunDir, reader: Reader, pattern: str | None, after: str | None) -> Iterator[JobRow]:
    wanted = select(run, reader, pattern) if pattern else None
    cycles, start = reader.cycles(), None
    if after:
        cycle, _, job = after.partition("/")
        name, _, submit = job.partition("/")
        if cycle not in cycles or not submit.isdecimal():
            raise WeirError(f'"after" must be the ID of a job of {run.id}, as in 1/a/01')
        start = cycles[cycle], name, int(submit)
    for cycle, point in cycles.items():
        if (start and point < start[0]) or (wanted and not wanted.has_cycle(cycle)):
            continue
        for row in reader.jobs(cycle, wanted.exact[1] if wanted and wanted.exact else None):
            is_next = not start or (point, row.name, row.submit) > start
            if is_next and (not wanted or wanted.has(row.cycle, row.name, row.submit)):
                yield row
