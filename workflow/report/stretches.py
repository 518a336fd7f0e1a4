"""The cycles of a report in stretches of a few thousand jobs, each read only while it is needed."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache

from workflow.report.timings import EVENTS_READ, Timings, timings_from
from workflow.store import cycle_history
from workflow.store.reader import Reader

# A stretch ends with the cycle that takes it past this many jobs.
JOBS_PER_STRETCH = 5_000
# The one that a path is in, the one before, and those that far offsets lead to.
_KEPT = 4


class Stretches:
    """`now` is given for a live run, whose open jobs last until then."""

    def __init__(self, reader: Reader, has_cycle: Callable[[str], bool], now: float | None) -> None:
        self._reader = reader
        self._last_seq = reader.last_seq()
        self.started_at, last_event_at = cycle_history.time_span(reader)
        self._horizon = max(last_event_at, now or 0.0)
        labels = {point: cycle for cycle, point in reader.cycles().items() if has_cycle(cycle)}
        self._cycles: list[dict[str, int]] = []
        self._number_of: dict[int, int] = {}
        size = JOBS_PER_STRETCH
        for point, jobs in cycle_history.jobs_by_point(reader).items():
            if point not in labels:
                continue
            if size >= JOBS_PER_STRETCH:
                self._cycles.append({})
                size = 0
            self._cycles[-1][labels[point]], size = point, size + jobs
            self._number_of[point] = len(self._cycles) - 1
        self._spans = self._event_spans()
        self._read = lru_cache(maxsize=_KEPT)(self._read_afresh)

    def __iter__(self) -> Iterator[Timings]:
        """Oldest first."""
        return map(self._read, range(len(self._cycles)))

    def up_to(self, point: int, count: int = 1) -> list[Timings]:
        """The stretch that has the point, and those just before it. None has a cycle left out."""
        if (number := self._number_of.get(point)) is None:
            return []
        return [self._read(each) for each in range(max(number + 1 - count, 0), number + 1)]

    def _event_spans(self) -> list[tuple[int, int]]:
        if len(self._cycles) < 2:
            return [(1, self._last_seq)]
        by_cycle = cycle_history.event_spans(self._reader)
        spans = [[by_cycle[each] for each in some if each in by_cycle] for some in self._cycles]
        return [(min(some)[0], max(last for _, last in some)) if some else (1, 0) for some in spans]

    def _read_afresh(self, number: int) -> Timings:
        cycles, (first, last) = self._cycles[number], self._spans[number]
        # A stretch that is read twice must have the same jobs, though the run goes on.
        span = first, min(last, self._last_seq)
        events = cycle_history.events_of(self._reader, cycles, span, EVENTS_READ)
        return timings_from(
            events, cycle_history.jobs_at(self._reader, cycles.values()), self._horizon
        )
