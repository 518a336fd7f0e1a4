"""Asks a batch system how many jobs the user has: soon after a change, and then ever less often."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable

from platforms.concurrency import Tasks
from platforms.doubt import Doubt
from platforms.runners.base import Unknown
from platforms.submit.limits.tally import Count

# The platform's `minimum query interval` applies as well.
FIRST_PAUSE_SECONDS = 0.25
LONGEST_PAUSE_SECONDS = 15.0

Query = Callable[[], Awaitable[int | Unknown | None]]


class Counting:
    def __init__(self, tasks: Tasks, answered: Callable[[int | None], None]) -> None:
        self.latest: Count | None = None
        self.is_possible = True
        # Why the last query failed.
        self.trouble = ""
        self._tasks = tasks
        self._answered = answered
        self._now = asyncio.get_running_loop().time
        self._sent_since = 0
        # Submissions that have failed, and how many had when the last query was asked.
        self._failures = self._failures_checked = 0
        self._asking = False
        self._next_at = 0.0
        self._pause = FIRST_PAUSE_SECONDS

    @property
    def may_be_down(self) -> bool:
        """It has answered before, but not since something failed. Jobs sent now might all fail."""
        unchecked = self._failures > self._failures_checked
        return self.latest is not None and (unchecked or bool(self.trouble))

    def submission_failed(self) -> None:
        self._failures += 1
        self.hurry()

    def add(self, jobs: int) -> None:
        self._sent_since += jobs

    def estimate(self, otherwise: int) -> int:
        return self.latest.jobs + self._sent_since if self.latest else otherwise

    def forget(self) -> None:
        """After a long time with no query, the estimate is of no use."""
        self.latest = None

    def hurry(self) -> None:
        self._next_at, self._pause = 0.0, FIRST_PAUSE_SECONDS

    def ask(self, query: Query) -> None:
        """Unless it is too soon."""
        if not self._asking and self._now() >= self._next_at:
            self._asking = True
            self._tasks.start(self._ask(query))

    async def _ask(self, query: Query) -> None:
        asked_at, included, failures = time.time(), self._sent_since, self._failures
        try:
            jobs = await query()
        except Doubt as doubt:
            jobs = Unknown(str(doubt))
        self._asking, self.is_possible = False, jobs is not None
        self._failures_checked = failures
        self.trouble = jobs.reason if isinstance(jobs, Unknown) else ""
        self._next_at = self._now() + self._pause
        self._pause = min(2 * self._pause, LONGEST_PAUSE_SECONDS)
        if isinstance(jobs, int):
            self.latest = Count(jobs, asked_at, time.time())
            self._sent_since -= included
        elif jobs is None:
            self.forget()
        self._answered(jobs if isinstance(jobs, int) else None)
