"""What a batch system's refusals have shown of its limit on submitted jobs.

The limit is taken to be the number of jobs that the user had when one was refused. That guess may
be low, and other people's jobs may count too, so now and then one job more is tried.
"""

from __future__ import annotations

from platforms.runners.base import OverLimit

# The first pause before a trial, shared among the jobs that wait. It doubles with each refusal, and
# halves with each job that a trial gets in, so refusals do not outnumber jobs.
TRIAL_SECONDS = 30.0
SHORTEST_PAUSE_SECONDS = 2.0
LONGEST_PAUSE_SECONDS = 300.0
# A user who is refused for this long while they have no job at all has a limit of none.
HOPELESS_SECONDS = 30.0


class Ceiling:
    """`submitted` is always the number of jobs that the user has in the batch system."""

    def __init__(self, refusal: OverLimit, now: float) -> None:
        self.refusal = refusal
        self.hopeless = False
        self._fits = 0
        # How many jobs more than that the next trial sends.
        self._step = 0
        # Single jobs refused in a row though there seemed to be room. Trials are not among them.
        self._misses = 0
        # Room that the run's own jobs have made by ending, while the count is no guide.
        self._freed = 0
        self._freed_at = now
        self._pause = 0.0
        self._trial_at = now
        self._had_jobs_at = now

    def room(self, submitted: int, now: float) -> int:
        if self._count_shows_room(submitted):
            return self._fits - submitted
        if self._freed and now >= self._freed_at:
            return self._freed
        return self._step or int(now >= self._trial_at)

    def counted(self, submitted: int, now: float) -> None:
        self._fits = max(self._fits, submitted)
        if submitted:
            self._had_jobs_at = now

    def accepted(self, jobs: int, submitted: int, now: float) -> None:
        """`submitted` includes them."""
        if self._freed:
            self._freed = max(0, self._freed - jobs)
        else:
            if submitted > self._fits or not self._count_shows_room(submitted - jobs):
                self._step = max(self._step, jobs) + jobs
                self._pause *= 0.5**jobs
            self._misses = 0
        self.counted(submitted, now)

    def refused(
        self, refusal: OverLimit, jobs: int, submitted: int, waiting: int, now: float
    ) -> None:
        """More than one job is an array, of which a half is tried next."""
        was_expected_to_fit = submitted < self._fits or not self._pause
        self.refusal, self._fits, self._step, self._freed = refusal, submitted, jobs // 2, 0
        if jobs > 1:
            return
        self._misses += was_expected_to_fit
        first = max(SHORTEST_PAUSE_SECONDS, TRIAL_SECONDS / waiting)
        self._pause = min(max(2 * self._pause, first), LONGEST_PAUSE_SECONDS)
        self._trial_at = now + self._pause
        idle_seconds = 0 if submitted else now - self._had_jobs_at
        self.hopeless = not refusal.shared and idle_seconds >= HOPELESS_SECONDS

    def job_ended(self, now: float) -> None:
        """One of the jobs that this limit is on."""
        if self._misses < 2:
            return
        if not self._freed:
            # A batch system still counts a job for a moment after its script has ended.
            self._freed_at = now + SHORTEST_PAUSE_SECONDS
        self._freed += 1

    def _count_shows_room(self, submitted: int) -> bool:
        """After two misses the limit seems to be on other jobs, so only a steep fall counts."""
        return submitted * (2 if self._misses >= 2 else 1) < self._fits
