"""A long run's history a few cycles at a time, so that no reader need hold all of it."""

from collections.abc import Iterator, Sequence

from workflow.pool.model.rows import EventRow, JobRow
from workflow.store.reader import EVENTS_PER_PAGE, Reader, columns

_CYCLE = "substr(task, 1, instr(task, '/') - 1)"
_POINT = f"(SELECT point FROM cycles WHERE cycle = {_CYCLE})"
_CYCLES_PER_PAGE = 2_000


def job_counts(reader: Reader) -> Iterator[tuple[int, str, int]]:
    """The point and the name of each cycle that has had jobs, and how many. Oldest first."""
    query = "SELECT point, cycle, count(*) FROM jobs WHERE point >= ? GROUP BY point ORDER BY point"
    [(first,)] = reader.select("SELECT min(point) FROM cycles")
    while page := reader.select(f"{query} LIMIT {_CYCLES_PER_PAGE}", first):
        yield from page
        first = page[-1][0] + 1


def time_span(reader: Reader) -> tuple[float, float]:
    """The times of the first and the last event."""
    query = "SELECT timestamp FROM events ORDER BY seq {} LIMIT 1"
    first, last = (reader.select(query.format(order)) or [(0.0,)] for order in ("ASC", "DESC"))
    return first[0][0], last[0][0]


def event_spans(reader: Reader) -> Iterator[tuple[int, int, int]]:
    """A point, and the first and last `seq` of some of its events. Together they span them all."""
    query = (
        f"SELECT point, first, last FROM (SELECT {_CYCLE} AS cycle, min(seq) AS first,"
        " max(seq) AS last FROM events WHERE seq > ? AND seq <= ? AND task NOT NULL GROUP BY 1)"
        " JOIN cycles USING (cycle)"
    )
    for start in range(0, reader.last_seq(), EVENTS_PER_PAGE):
        yield from reader.select(query, start, start + EVENTS_PER_PAGE)


def events_of(
    reader: Reader, points: tuple[int, int], span: tuple[int, int], names: Sequence[str]
) -> Iterator[EventRow]:
    """The events with these names of the tasks from one point to another, in a span of `seq`."""
    query = (
        f"SELECT {columns(EventRow, 'events')} FROM events WHERE seq >= ? AND seq <= ?"
        f" AND name IN ({', '.join('?' * len(names))}) AND {_POINT} BETWEEN ? AND ? ORDER BY seq"
    )
    first, last = span
    for start in range(first, last + 1, EVENTS_PER_PAGE):
        end = min(start + EVENTS_PER_PAGE - 1, last)
        yield from map(EventRow._make, reader.select(query, start, end, *names, *points))


def jobs_at(reader: Reader, points: tuple[int, int]) -> list[JobRow]:
    query = f"SELECT {columns(JobRow, 'jobs')} FROM jobs WHERE point BETWEEN ? AND ?"
    return list(map(JobRow._make, reader.select(query, *points)))


def latest_with_jobs(reader: Reader, count: int) -> list[str]:
    """The last cycles that have had a job, oldest first."""
    query = (
        "SELECT cycle FROM cycles WHERE EXISTS (SELECT 1 FROM jobs WHERE jobs.point = cycles.point)"
        " ORDER BY point DESC LIMIT ?"
    )
    return [cycle for (cycle,) in reversed(reader.select(query, count))]
