"""The progress of a run whose scheduler is in this process, as in `weir run`.

The watch stream merges a job's changes, and a log needs every one. So this is fed by each commit.
"""

from __future__ import annotations

import threading
import time
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, NamedTuple

from workflow.base.errors import WeirError
from workflow.base.queries import WhyQuery
from workflow.base.states import FINAL_STATES, JobState, RunState
from workflow.base.why_text import reason_lines
from workflow.client.connection import Connection
from workflow.client.forecast.records import Estimate
from workflow.client.live import definitions
from workflow.client.live.worker import WorkerProcess
from workflow.client.records import Concern, Job, concerns_from, job_from
from workflow.client.run import Run
from workflow.pool.model.rows import Changes, JobRow
from workflow.store import history
from workflow.store.attention import alters_attention

if TYPE_CHECKING:
    from workflow.pool.pool import Pool

# A reader that falls further behind, such as a pager, misses lines and holds up nothing.
BACKLOG = 50_000
_ANSWER_SECONDS = 2.0


class Snapshot(NamedTuple):
    # Jobs that have changed since the last snapshot, each with when it did.
    news: list[tuple[float, Job]]
    missed: int
    # The oldest of the jobs that have not ended.
    active: list[Job]
    counts: Counter[str]
    condition: RunState
    # Why the run is stalled, if it is.
    stall: Sequence[str]
    # How many commits there have been: while it stays the same, nothing has happened.
    commits: int
    attention: Sequence[Concern] = ()


class Tally:
    """Written on the scheduler's loop, where it must cost little, and read from another thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._open: dict[tuple[int, str, int], JobRow] = {}
        self._news: deque[tuple[float, JobRow]] = deque(maxlen=BACKLOG)
        self._unread = 0
        self._counts: Counter[str] = Counter()
        self._condition = RunState.RUNNING
        self._stall: Sequence[str] = ()
        self._commits = 0
        self._attention: Sequence[Concern] = ()

    def record(self, jobs: Iterable[JobRow], condition: str, stall: Sequence[str] = ()) -> None:
        now = time.time()
        with self._lock:
            self._condition, self._stall = RunState(condition), stall
            self._commits += 1
            for job in jobs:
                key = job.point, job.name, job.submit
                before = self._open.get(key)
                if job.open:
                    self._open[key] = job
                elif before:
                    del self._open[key]
                if before and before.state == job.state and before.note == job.note:
                    continue
                if before:
                    self._counts[before.state] -= 1
                self._counts[job.state] += 1
                if job.note or job.state not in (JobState.PREPARING, JobState.SUBMITTED):
                    self._news.append((now, job))
                    self._unread += 1

    def follow_attention(self, pool: Pool, changes: Changes) -> None:
        if alters_attention(changes):
            self._attention = concerns_from(pool.attention(time.time()))

    def take(self, most_active: int) -> Snapshot:
        with self._lock:
            news, missed = list(self._news), self._unread - len(self._news)
            self._news.clear()
            self._unread = 0
            active = (job for job in self._open.values() if job.state not in FINAL_STATES)
            oldest = list(islice(active, most_active))
            rest = +self._counts, self._condition, self._stall, self._commits
        # Outside the lock, which the scheduler's loop takes too.
        changes = [(when, job_from(job)) for when, job in news]
        return Snapshot(changes, missed, list(map(job_from, oldest)), *rest, self._attention)


class Estimates:
    """Made in another process, since this one's interpreter is the scheduler's."""

    def __init__(self, run: Run) -> None:
        self._run = run._dir
        self._worker = WorkerProcess()

    def make(self) -> Estimate:
        return self._worker.call_blocking(definitions.estimate, self._run, None)

    def close(self) -> None:
        self._worker.close()


def waiting_lines(run: Run) -> list[str] | None:
    """What the run waits for. None if its scheduler does not answer soon."""
    try:
        with Connection(run._dir, _ANSWER_SECONDS) as connection:
            return list(reason_lines(connection.query(WhyQuery())))
    except WeirError:
        return None


def attention(run: Run) -> Sequence[Concern]:
    """Of a run that has ended; nothing if its database is lost."""
    from workflow.client.live import stored

    try:
        return stored.attention(run._dir)
    except WeirError:
        return ()


def job_counts(run: Run) -> dict[str, int]:
    return history.job_counts(run._dir)


def failures(run: Run) -> list[Job]:
    """Those that no later job has made good; first those that still hold up the run."""
    return list(map(job_from, history.last_jobs_that_failed(run._dir)))


def last_stderr(run: Run, job: Job, lines: int) -> list[str]:
    from workflow.client.live.records import Subject
    from workflow.client.live.stored import stderr

    cycle, name, submit = job.id.split("/")
    return stderr(run._dir, Subject(cycle, name, int(submit)), lines)
