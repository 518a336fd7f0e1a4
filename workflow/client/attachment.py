"""One job's events and output as they come, wherever it runs, until it has ended."""

from __future__ import annotations

import math
import queue
import re
import threading
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.states import REAL_MODES, JobState, TaskState
from workflow.client.history import EventCursor
from workflow.client.job_hosts.job_logs import job_file
from workflow.client.records import Event
from workflow.client.run import LOOK_SECONDS
from workflow.client.selection import select
from workflow.pool.model.rows import JobRow
from workflow.rundir.contact import live_contact
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader

_FILES = ("job.out", "job.err")
_CHUNKS_AHEAD = 64
_STATUS_FILE_SECONDS = 1.0


class Output(NamedTuple):
    # `job.out` or `job.err`.
    file: str
    data: bytes


class Remark(NamedTuple):
    text: str


class Exit(NamedTuple):
    status: int


def attach(
    run: RunDir, pattern: str, *, before_waiting: Callable[[], None]
) -> Iterator[Event | Output | Remark | Exit]:
    """Follow the job that is named, else the task's latest, or its next if it waits for one."""
    cycle, name, submit = _choose(run, pattern)
    task = f"{cycle}/{name}"
    cursor = EventCursor(run, task, follow=False)
    job: JobRow | None = None
    unwatched_since: float | None = None
    with closing(_Files(run)) as files:
        while True:
            # In this order, each is at least as new as the one before.
            is_live = live_contact(run) is not None
            is_over = job is not None and not job.open
            events = _of_job(_catch_up(cursor), submit)
            with Reader(run.database) as reader:
                job = next((j for j in reader.jobs(cycle, name) if j.submit == submit), None)
            for event in events:
                if event.name == EventName.FINISH and job:
                    yield from files.rest(job)
                yield event
            if job is None:
                if not is_live:
                    raise WeirError(
                        f"{task} has no job {submit:02d}, and {run.id} is not running"
                        f"\n  see `weir why {run.id}//{task}`"
                    )
            elif is_over or (job.finished_at and not is_live):
                yield from files.rest(job)
                yield Exit(0 if job.state == JobState.SUCCEEDED else job.exit_code or 1)
                return
            elif is_live:
                unwatched_since = None
            elif (
                unwatched_since is None or time.monotonic() > unwatched_since + _STATUS_FILE_SECONDS
            ):
                if (status := _recorded_status(run, job)) is not None:
                    yield from files.rest(job)
                    yield Exit(status)
                    return
                if unwatched_since is None:
                    yield Remark(f"{run.id} is not running; following the job without its events")
                unwatched_since = time.monotonic()
            if job and job.state in (JobState.SUBMITTED, JobState.RUNNING):
                files.follow(job)
            if job is None or job.open:
                before_waiting()
                yield from files.news(LOOK_SECONDS)


def _choose(run: RunDir, pattern: str) -> tuple[str, str, int]:
    with Reader(run.database) as reader:
        wanted = select(run, reader, pattern)
        if not wanted.exact or not (wanted.job or "1").isdecimal():
            raise WeirError(f'"{pattern}" may be several jobs; name one task, or one job')
        rows = reader.tasks(*wanted.exact)
    if wanted.job:
        return (*wanted.exact, int(wanted.job))
    latest = rows[0].submit if rows else 0
    is_waiting = rows and rows[0].in_pool and rows[0].state == TaskState.WAITING
    will_run_again = is_waiting and live_contact(run)
    return (*wanted.exact, latest + 1 if will_run_again or not latest else latest)


def _catch_up(cursor: EventCursor) -> list[Event]:
    events = cursor.read()
    while not cursor.is_caught_up:
        events += cursor.read()
    return events


def _of_job(events: list[Event], submit: int) -> list[Event]:
    """The job's own events, and those of its task from between the jobs before and after it."""
    start = max((e.seq for e in events if e.submit and e.submit < submit), default=0)
    end = min((e.seq for e in events if e.submit and e.submit > submit), default=math.inf)
    return [e for e in events if e.submit == submit or (not e.submit and start < e.seq < end)]


def _recorded_status(run: RunDir, job: JobRow) -> int | None:
    """The exit status that the job wrote down for a scheduler that has yet to read it."""
    with suppress(WeirError, OSError):
        ending = job_file(run, job, "job.status").end(20, 4096)
        if found := re.search(rb"^WEIR_JOB_EXIT_CODE=(\d+)\n", ending, re.MULTILINE):
            return int(found[1])
    return None


class _Files:
    """The job's two files. Following one blocks, so each has a thread."""

    def __init__(self, run: RunDir) -> None:
        self._run = run
        self._given = dict.fromkeys(_FILES, 0)
        self._news: queue.Queue[Output | Remark] = queue.Queue(_CHUNKS_AHEAD)
        self._threads: list[threading.Thread] = []
        self._is_closed = False

    def follow(self, job: JobRow) -> None:
        if self._threads or job.mode not in REAL_MODES:
            return
        for name in _FILES:
            self._threads.append(threading.Thread(target=self._pump, args=[job, name], daemon=True))
            self._threads[-1].start()

    def news(self, seconds: float) -> Iterator[Output | Remark]:
        deadline = time.monotonic() + seconds
        with suppress(queue.Empty):
            while (left := deadline - time.monotonic()) > 0:
                item = self._news.get(timeout=left)
                if self._is_closed:
                    continue
                if isinstance(item, Output):
                    self._given[item.file] += len(item.data)
                yield item

    def rest(self, job: JobRow) -> Iterator[Output | Remark]:
        """All that has not been given yet. A follower cannot tell when it has seen the end."""
        if self._is_closed:
            return
        self._is_closed = True
        if job.mode not in REAL_MODES:
            return
        for name in _FILES:
            skip = self._given[name]
            try:
                for chunk in job_file(self._run, job, name).read():
                    if len(chunk) > skip:
                        yield Output(name, chunk[skip:])
                    skip = max(0, skip - len(chunk))
            except (WeirError, OSError) as error:
                # A job that never started has no output to miss.
                if job.started_at:
                    yield Remark(f"cannot read {name}: {error}")

    def close(self) -> None:
        self._is_closed = True
        for thread in self._threads:
            thread.join(1.0)

    def _pump(self, job: JobRow, name: str) -> None:
        try:
            chunks = job_file(self._run, job, name).follow()
            for chunk in chunks:
                if chunk:
                    self._put(Output(name, chunk))
                if self._is_closed:
                    break
            if isinstance(chunks, Generator):
                chunks.close()
        except (WeirError, OSError) as error:
            self._put(Remark(f"cannot follow {name}; the rest comes when the job ends: {error}"))

    def _put(self, item: Output | Remark) -> None:
        while not self._is_closed:
            with suppress(queue.Full):
                return self._news.put(item, timeout=LOOK_SECONDS)
