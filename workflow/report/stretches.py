"""The cycles of a report in stretches of a few thousand jobs, each read only while it is needed."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import lru_cache
from math import inf

from workflow.report.timings import EVENTS_READ, Timings, timings_from
from workflow.store import cycle_history
from workflow.store.reader import Reader

# A stretch ends with the cycle that takes it past this many jobs.
JOBS_PER_STRETCH = 2_000
# The one that a path is in, the one before, and those that far offsets lead to.
_KEPT = 4


class Stretches:
    """`now` is given for a live run, whose open jobs last until then."""

    def __init__(self, reader: Reader, has_cycle: Callable[[str], bool], now: float | None) -> None:
        self._reader = reader
        self._last_seq = reader.last_seq()
        self.started_at, last_event_at = cycle_history.time_span(reader)
        self._horizon = max(last_event_at, now or 0.0)
        self._has_cycle = has_cycle
        # The first and the last point of each.
        self._points: list[tuple[int, int]] = []
        size = JOBS_PER_STRETCH
        for point, cycle, jobs in cycle_history.job_counts(reader):
            if not has_cycle(cycle):
                continue
            if size >= JOBS_PER_STRETCH:
                self._points.append((point, point))
                size = 0
            self._points[-1], size = (self._points[-1][0], point), size + jobs
        self._spans = self._event_spans()
        self._read = lru_cache(maxsize=_KEPT)(self._read_afresh)

    def __iter__(self) -> Iterator[Timings]:
        """Oldest first."""
        return map(self._read, range(len(self._points)))

    def up_to(self, point: int, count: int = 1) -> list[Timings]:
        """The stretch that has the point, and those just before it."""
        if (number := self._number_of(point)) is None:
            return []
        return [self._read(each) for each in range(max(number + 1 - count, 0), number + 1)]

    def _number_of(self, point: int) -> int | None:
        number = bisect_right(self._points, (point, inf)) - 1
        return number if number >= 0 and point <= self._points[number][1] else None

    def _event_spans(self) -> list[tuple[int, int]]:
        if len(self._points) < 2:
            return [(1, self._last_seq)]
        spans = [(self._last_seq + 1, 0)] * len(self._points)
        for point, first, last in cycle_history.event_spans(self._reader):
            if (number := self._number_of(point)) is not None:
                spans[number] = min(spans[number][0], first), max(spans[number][1], last)
        return spans

    def _read_afresh(self, number: int) -> Timings:
        points, (first, last) = self._points[number], self._spans[number]
        jobs = [j for j in cycle_history.jobs_at(self._reader, points) if self._has_cycle(j.cycle)]
        cycles = {job.cycle for job in jobs}
        # A stretch that is read twice must have the same jobs, though the run goes on.
        span = first, min(last, self._last_seq)
        events = cycle_history.events_of(self._reader, points, span, EVENTS_READ)
        wanted = (each for each in events if each.task and each.task.partition("/")[0] in cycles)
        return timings_from(wanted, jobs, self._horizon)
