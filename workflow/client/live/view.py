"""A run as it is now, live or stopped, for any number of viewers in one event loop."""

from __future__ import annotations

import asyncio
import codecs
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, suppress
from dataclasses import replace
from itertools import islice
from typing import Self

from workflow.base.errors import WeirError
from workflow.base.queries import WhyQuery
from workflow.client.async_connection import AsyncConnection
from workflow.client.async_run import AsyncRun
from workflow.client.errors import NotRunning
from workflow.client.forecast.records import Estimate
from workflow.client.live import definitions, stored
from workflow.client.live.board import TaskNode
from workflow.client.live.feed import Feed
from workflow.client.live.records import RUN, LiveStatus, Neighbour, Row, Subject
from workflow.client.live.tree import Tree
from workflow.client.live.worker import WorkerProcess
from workflow.client.records import Event, Explanation, Job, explanation_from, job_from
from workflow.client.threads import ThreadLimit, chunks_in_thread, in_thread
from workflow.client.upstreams import with_upstreams
from workflow.store.watching import EventFilter

_WHY_SECONDS = 30.0
_READS_AT_ONCE = 4
_MOST_FAILED = 20


class LiveView:
    """Follows a run for the length of an `async with` block, through stops, crashes and restarts.

    `silence` is how many seconds without a word from the scheduler make it `disconnected`.
    """

    def __init__(
        self, run: AsyncRun, *, silence: float = 5.0, _worker: WorkerProcess | None = None
    ) -> None:
        self.run = run
        self._dir = run._dir
        self._why_seconds = max(silence, _WHY_SECONDS)
        self._worker = _worker or WorkerProcess()
        # Its own, so that an estimate never holds up an explanation.
        self._estimator = WorkerProcess()
        self._feed = Feed(self._dir, self._worker, silence, self._wake_listeners)
        self._listeners: set[asyncio.Event] = set()
        # Apart, so that a dead job host does not hold up the database.
        self._database_reads = ThreadLimit(_READS_AT_ONCE)
        self._host_reads = ThreadLimit(_READS_AT_ONCE)
        self._is_open = False

    async def __aenter__(self) -> Self:
        self._is_open = True
        self._feed.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._is_open = False
        self._wake_listeners()
        self._worker.close()
        self._estimator.close()
        await self._feed.stop()

    @property
    def status(self) -> LiveStatus:
        return self._feed.status

    async def changes(self) -> AsyncGenerator[LiveStatus, None]:
        """The status now, and again whenever it or a row may have changed, until the view closes.

        Changes that come while the caller is busy are merged into one.
        """
        if not self._is_open:
            raise WeirError("the view is not open; use it in `async with`")
        changed = asyncio.Event()
        self._listeners.add(changed)
        try:
            while self._is_open:
                yield self.status
                await changed.wait()
                changed.clear()
        finally:
            self._listeners.discard(changed)

    @property
    def cycles(self) -> list[str]:
        """Those that the view holds, oldest first."""
        points = self._feed.board.points
        return sorted(points, key=points.__getitem__)

    @property
    def failed(self) -> list[Subject]:
        """The first few tasks that have failed and hold up the run; `row()` counts them all."""
        return [task.subject for task in islice(self._feed.board.failed, _MOST_FAILED)]

    def tree(self) -> Tree:
        """A new window on the run, with its own folds, filter and selection."""
        return Tree(self._feed)

    def row(self, subject: Subject = RUN) -> Row | None:
        """None if the view does not hold it: it has not spawned, or its cycle is long over."""
        node = self._feed.board.find(subject)
        if isinstance(node, TaskNode) and subject.submit:
            self._feed.keep_jobs_of(node)
            return node.as_row(submit=subject.submit)
        return node.as_row() if node else None

    async def why(self, subject: Subject = RUN) -> Explanation:
        """From the database while no scheduler answers. No job's stderr is fetched."""
        query = WhyQuery(subject.id if subject.cycle else None)
        if self.status.is_connected:
            with suppress(NotRunning):
                answer = await AsyncConnection(self._dir, self._why_seconds).query(query)
                return explanation_from(await in_thread(with_upstreams, answer))
        found = await self._worker.call(definitions.why, self._dir, query)
        return found if subject.cycle else replace(found, state=self.status.state or found.state)

    async def eta(self, subject: Subject = RUN) -> Estimate:
        """As `Run.eta`, but made in another process, so the event loop is not slowed."""
        task = subject.id if subject.cycle else None
        return await self._estimator.call(definitions.estimate, self._dir, task)

    async def time_facts(self, subject: Subject = RUN) -> dict[str, str]:
        """Its usual duration, wait, expected finish and deadline, in the words of `weir why`."""
        task = subject.id if subject.cycle else None
        return await self._estimator.call(definitions.time_facts, self._dir, task)

    async def neighbours(self, task: Subject) -> tuple[list[Neighbour], list[Neighbour]]:
        """The tasks just upstream of it in the graph, and those just downstream."""
        return await self._worker.call(definitions.neighbours, self._dir, task)

    async def history(
        self, names: Iterable[str], *, cycles: int = 20, before: str | None = None
    ) -> list[Row]:
        """The tasks of these names in the last cycles, or those before a cycle; latest first."""
        read = self._database_reads.run
        return await read(stored.history, self._dir, list(names), cycles, before)

    async def jobs(self, task: Subject) -> list[Job]:
        """Every job of a task, oldest first."""
        return list(map(job_from, await self._database_reads.run(stored.jobs, self._dir, task)))

    async def stderr(self, job: Subject, *, last: int = 12) -> list[str]:
        """The last lines of a job's stderr, from its host if need be."""
        return await self._host_reads.run(stored.stderr, self._dir, job, last)

    async def events(
        self,
        subject: Subject = RUN,
        *,
        last: int = 1000,
        names: Iterable[str] = (),
        request: str | None = None,
        of_tasks: bool = True,
        before: int | None = None,
    ) -> AsyncGenerator[list[Event], None]:
        """A subject's last events, which may be none, and then new ones as they come.

        A batch holds at most `last`, so a caller that falls further behind misses some. The other
        arguments keep only events of those names, of one request, of no task, or before a `seq`.
        """
        only = EventFilter(tuple(names), request, of_tasks, before)
        after, read_at = 0, None
        async with aclosing(self.changes()) as changes:
            async for status in changes:
                if status.seq == read_at:
                    continue
                families = self._feed.board.families
                events, after = await self._database_reads.run(
                    stored.latest_events, self._dir, subject, families, after, max(last, 0), only
                )
                if events or read_at is None:
                    yield events
                read_at = status.seq

    async def log(
        self, subject: Subject = RUN, file: str = "job.out", *, last: int = 1000
    ) -> AsyncGenerator[str, None]:
        """The last lines of a job's file and then what is added, in pieces that may end anywhere.

        The first piece may be empty. For anything but a task or a job, it is the scheduler's log.
        """
        chunks = await in_thread(stored.follow_log, self._dir, subject, file, max(last, 0))
        decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode
        is_first = True
        async with aclosing(chunks_in_thread(chunks)) as stream:
            async for chunk in stream:
                if not self._is_open:
                    return
                if chunk or is_first:
                    yield decode(chunk)
                is_first = False

    def _wake_listeners(self) -> None:
        for listener in self._listeners:
            listener.set()
