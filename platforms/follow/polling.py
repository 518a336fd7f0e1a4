"""When a job is next polled. Times are on the loop's clock, which never steps."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, repeat

from platforms.model import JobSpec, Platform

SHORTEST_SECONDS = 0.1
# Early looks at a job in a batch system's queue, to learn why it waits.
GLANCE_SECONDS = (2.0, 30.0)


class PollTimer:
    def __init__(self, spec: JobSpec, platform: Platform, *, batch: bool) -> None:
        self._spec = spec
        self._settings = platform.config
        self._batch = batch
        self._set_at = 0.0
        self._regular: Iterator[float] = iter(())
        self._next_regular = math.inf
        # Beside the regular polls: glances while it is queued, and those past its time limit.
        self._extra: Iterator[float] = iter(())
        self._next_extra = math.inf

    @property
    def due(self) -> float:
        return min(self._next_regular, self._next_extra)

    @property
    def slack_seconds(self) -> float:
        """How old an answer may be, so that polls which are due close together share a query."""
        return (self.due - self._set_at) / 10

    def queued(self, now: float) -> None:
        own = self._spec.submission_polling_seconds
        glances = (now + seconds for seconds in GLANCE_SECONDS if self._batch)
        self._begin(now, own or self._settings.submission_polling_intervals, glances)

    def running(self, now: float, for_seconds: float) -> None:
        past_limit: Iterator[float] = iter(())
        if limit := self._spec.time_limit_seconds:
            waits = self._settings.execution_time_limit_polling_intervals
            past_limit = _times(now + max(0, limit - for_seconds), waits)
        own = self._spec.execution_polling_seconds
        self._begin(now, own or self._settings.execution_polling_intervals, past_limit)

    def advance(self, now: float) -> bool:
        """Move past the polls that are due. Returns whether a regular one was among them."""
        regular = self._next_regular <= now
        self._set_at = now
        while self._next_regular <= now:
            self._next_regular = next(self._regular)
        while self._next_extra <= now:
            self._next_extra = next(self._extra, math.inf)
        return regular

    def _begin(self, now: float, waits: Sequence[float], extra: Iterator[float]) -> None:
        self._set_at = now
        self._regular, self._extra = _times(now, waits), extra
        self._next_regular, self._next_extra = next(self._regular), next(extra, math.inf)


def _times(start: float, waits: Sequence[float]) -> Iterator[float]:
    """The last wait repeats."""
    endless = (max(wait, SHORTEST_SECONDS) for wait in chain(waits, repeat(waits[-1])))
    return (start + elapsed for elapsed in accumulate(endless))
