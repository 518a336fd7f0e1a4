"""Removes the work directories that successful jobs leave empty, as Cylc does.

It takes a process on the host, so many go together, a moment later. A task's next job, on
whichever host, first calls that off or waits for it.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict
from contextlib import suppress

from platforms.concurrency import Tasks, pause
from platforms.hosts.interface import HostError, JobHost
from platforms.model import JobId

GATHER_SECONDS = 0.5
CLOSING_SECONDS = 2.0

Task = tuple[str, str]


class WorkDirs:
    def __init__(self) -> None:
        self._tasks = Tasks()
        self._closing = asyncio.Event()
        self._to_remove: dict[Task, JobHost] = {}
        self._removals: dict[Task, asyncio.Task[None]] = {}

    def discard(self, host: JobHost, job: JobId) -> None:
        if not self._to_remove:
            self._tasks.start(self._gather())
        self._to_remove[job[:2]] = host

    def keep(self, job: JobId) -> asyncio.Task[None] | None:
        """Returns a removal that is already under way, to be awaited."""
        self._to_remove.pop(job[:2], None)
        return self._removals.get(job[:2])

    async def close(self) -> None:
        self._closing.set()
        self._start_removals()
        await self._tasks.close(patience_seconds=CLOSING_SECONDS)

    async def _gather(self) -> None:
        await pause(GATHER_SECONDS, unless=self._closing)
        self._start_removals()

    def _start_removals(self) -> None:
        by_host: dict[JobHost, list[Task]] = defaultdict(list)
        for task, host in self._to_remove.items():
            by_host[host].append(task)
        self._to_remove.clear()
        for host, tasks in by_host.items():
            self._removals.update(
                dict.fromkeys(tasks, self._tasks.start(self._remove(host, tasks)))
            )

    async def _remove(self, host: JobHost, tasks: list[Task]) -> None:
        with suppress(HostError):
            await host.remove_work_dirs(tasks)
        for task in tasks:
            self._removals.pop(task, None)
