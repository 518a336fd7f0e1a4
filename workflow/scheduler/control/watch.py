"""Streams of committed changes, for the live view.

Each watcher gathers the latest row of what has changed, so a slow one gets fewer updates and
never a backlog. With nobody watching, a commit costs nothing here.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from workflow.base import states
from workflow.base.concerns import ConcernView
from workflow.base.states import RunState
from workflow.pool.model.messages import Shutdown
from workflow.pool.model.rows import Changes, JobRow, TaskRow
from workflow.protocol.watch import Update, job_update, task_update
from workflow.protocol.wire import HEARTBEAT_SECONDS
from workflow.store.attention import alters_attention, stored_attention
from workflow.store.errors import StoreError
from workflow.store.reader import Reader

if TYPE_CHECKING:
    from workflow.pool.pool import Pool

PAUSE_SECONDS = 0.03
# What needs attention is read again this often, since some of it lapses with time.
ATTENTION_SECONDS = 60.0
# A watcher that is this far behind starts afresh, from a snapshot.
MOST_ROWS_BEHIND = 250_000


class _Watcher:
    def __init__(self) -> None:
        self.tasks: dict[tuple[int, str], TaskRow] = {}
        self.jobs: dict[tuple[int, str, int], JobRow] = {}
        self.needs_snapshot = True
        self.attention_due = 0.0
        self.changed = asyncio.Event()

    def gather(self, changes: Changes) -> None:
        if len(self.tasks) + len(self.jobs) > MOST_ROWS_BEHIND:
            self.needs_snapshot = True
        if alters_attention(changes):
            self.attention_due = 0.0
        if not self.needs_snapshot:
            self.tasks.update({(row.point, row.name): row for row in changes.tasks})
            self.jobs.update({(row.point, row.name, row.submit): row for row in changes.jobs})

    def take(self) -> tuple[list[TaskRow], list[JobRow]]:
        rows = list(self.tasks.values()), list(self.jobs.values())
        self.tasks, self.jobs = {}, {}
        self.changed.clear()
        return rows


class Watchers:
    def __init__(self, pool: Pool, database: Path) -> None:
        self._pool = pool
        self._database = database
        self._watchers: set[_Watcher] = set()
        # As last committed.
        self._state = (RunState.RUNNING, 0, 0)
        self._ending: Shutdown | None = None

    def publish(self, changes: Changes) -> None:
        pool = self._pool
        seq = changes.events[-1].seq if changes.events else self._state[2]
        state = (RunState(pool.condition), pool.version, seq)
        if changes or state != self._state:
            self._state = state
            for watcher in self._watchers:
                watcher.gather(changes)
                watcher.changed.set()

    def end(self, ending: Shutdown) -> None:
        self._ending = ending
        self._state = (RunState.STOPPED, *self._state[1:])
        for watcher in self._watchers:
            watcher.changed.set()

    async def watch(self) -> AsyncGenerator[Update, None]:
        watcher = _Watcher()
        self._watchers.add(watcher)
        try:
            while True:
                update = await self._next_update(watcher)
                yield update
                if update.ending:
                    return
                await asyncio.sleep(PAUSE_SECONDS)
                with suppress(TimeoutError):
                    await asyncio.wait_for(watcher.changed.wait(), HEARTBEAT_SECONDS)
        finally:
            self._watchers.discard(watcher)

    async def _next_update(self, watcher: _Watcher) -> Update:
        state, ending = self._state, self._ending
        tasks, jobs = watcher.take()
        snapshot, watcher.needs_snapshot = watcher.needs_snapshot, False
        if snapshot:
            # What is committed meanwhile may be in it, and comes again in the next update.
            tasks, jobs = await asyncio.to_thread(self._read_pool)
        last = (states.Ending(ending.kind), ending.reason) if ending else None
        attention = None
        if time.monotonic() >= watcher.attention_due:
            watcher.attention_due = time.monotonic() + ATTENTION_SECONDS
            attention = await asyncio.to_thread(self._read_attention)
        rows = [*map(task_update, tasks)], [*map(job_update, jobs)]
        return Update(snapshot, *state, *rows, last, attention)

    def _read_attention(self) -> list[ConcernView] | None:
        """None if the database is lost, which must not keep the run's ending from a watcher."""
        with suppress(StoreError), Reader(self._database) as reader:
            return stored_attention(reader, self._pool.context.workflow_id)
        return None

    def _read_pool(self) -> tuple[list[TaskRow], list[JobRow]]:
        with Reader(self._database) as reader:
            return reader.at_one_commit(lambda: (reader.pool(), reader.open_jobs()))
