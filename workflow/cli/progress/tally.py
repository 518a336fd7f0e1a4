"""A run's progress, kept from the rows that its scheduler commits."""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

from workflow.pool.model.rows import JobRow

FINAL_STATES = ("succeeded", "failed", "submit-failed")
# A reader that falls further behind, such as a pager, misses lines and holds up nothing.
BACKLOG = 50_000


class Snapshot(NamedTuple):
    # Jobs that have changed since the last snapshot, each with when it did.
    news: list[tuple[float, JobRow]]
    missed: int
    # The oldest of the jobs that have not ended.
    active: list[JobRow]
    counts: Counter[str]
    condition: str
    # Why the run is stalled, if it is.
    stall: Sequence[str]
    # How many commits there have been: while it stays the same, nothing has happened.
    commits: int


class Tally:
    """Written on the scheduler's loop, where it must cost little, and read from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[tuple[int, str, int], JobRow] = {}
        self._news: deque[tuple[float, JobRow]] = deque(maxlen=BACKLOG)
        self._unread = 0
        self._counts: Counter[str] = Counter()
        self._condition = "running"
        self._stall: Sequence[str] = ()
        self._commits = 0

    def record(self, jobs: Iterable[JobRow], condition: str, stall: Sequence[str] = ()) -> None:
        now = time.time()
        with self._lock:
            self._condition, self._stall = condition, stall
            self._commits += 1
            for job in jobs:
                before = self._open.get(job[:3])
                if job.open:
                    self._open[job[:3]] = job
                elif before:
                    del self._open[job[:3]]
                if before and before.state == job.state and before.note == job.note:
                    continue
                if before:
                    self._counts[before.state] -= 1
                self._counts[job.state] += 1
                if job.note or job.state not in ("preparing", "submitted"):
                    self._news.append((now, job))
                    self._unread += 1

    def take(self, most_active: int) -> Snapshot:
        with self._lock:
            news, missed = list(self._news), self._unread - len(self._news)
            self._news.clear()
            self._unread = 0
            active = (job for job in self._open.values() if job.state not in FINAL_STATES)
            oldest = list(islice(active, most_active))
            return Snapshot(
                news, missed, oldest, +self._counts, self._condition, self._stall, self._commits
            )
