"""A long run's history a few cycles at a time, so that no reader need hold all of it."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from workflow.pool.model.rows import EventRow, JobRow
from workflow.store.reader import EVENTS_PER_PAGE, Reader, columns

_CYCLE = "substr(task, 1, instr(task, '/') - 1)"


def jobs_by_point(reader: Reader) -> dict[int, int]:
    """How many jobs each cycle has had, oldest first."""
    return dict(reader.select("SELECT point, count(*) FROM jobs GROUP BY point ORDER BY point"))


def time_span(reader: Reader) -> tuple[float, float]:
    """The times of the first and the last event."""
    query = "SELECT timestamp FROM events ORDER BY seq {} LIMIT 1"
    first, last = (reader.select(query.format(order)) or [(0.0,)] for order in ("ASC", "DESC"))
    return first[0][0], last[0][0]


def event_spans(reader: Reader) -> dict[str, tuple[int, int]]:
    """By cycle, the `seq` of its first event and of its last."""
    spans: dict[str, tuple[int, int]] = {}
    query = (
        f"SELECT {_CYCLE}, min(seq), max(seq) FROM events"
        " WHERE seq > ? AND seq <= ? AND task NOT NULL GROUP BY 1"
    )
    for start in range(0, reader.last_seq(), EVENTS_PER_PAGE):
        for cycle, first, last in reader.select(query, start, start + EVENTS_PER_PAGE):
            spans[cycle] = spans.get(cycle, (first,))[0], last
    return spans


def events_of(
    reader: Reader, cycles: Mapping[str, int], span: tuple[int, int], names: Sequence[str]
) -> Iterator[EventRow]:
    """The events with these names of the cycles' tasks, from within a span of `seq`."""
    query = (
        f"SELECT {columns(EventRow, 'events')} FROM events WHERE seq >= ? AND seq <= ?"
        f" AND name IN ({', '.join('?' * len(names))})"
        f" AND (SELECT point FROM cycles WHERE cycle = {_CYCLE}) BETWEEN ? AND ? ORDER BY seq"
    )
    points, (first, last) = (min(cycles.values()), max(cycles.values())), span
    for start in range(first, last + 1, EVENTS_PER_PAGE):
        end = min(start + EVENTS_PER_PAGE - 1, last)
        for event in map(EventRow._make, reader.select(query, start, end, *names, *points)):
            if event.task and event.task.partition("/")[0] in cycles:
                yield event


def jobs_at(reader: Reader, points: Collection[int]) -> list[JobRow]:
    query = f"SELECT {columns(JobRow, 'jobs')} FROM jobs WHERE point BETWEEN ? AND ?"
    return list(map(JobRow._make, reader.select(query, min(points), max(points))))


def latest_with_jobs(reader: Reader, count: int) -> list[str]:
    """The last cycles that have had a job, oldest first."""
    query = (
        "SELECT cycle FROM cycles WHERE EXISTS (SELECT 1 FROM jobs WHERE jobs.point = cycles.point)"
        " ORDER BY point DESC LIMIT ?"
    )
    return [cycle for (cycle,) in reversed(reader.select(query, count))]
