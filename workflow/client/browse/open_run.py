"""One run as a server holds it. It has its own threads and processes, so it delays no other."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, aclosing, closing, suppress
from typing import Concatenate

from workflow.client.async_run import AsyncRun
from workflow.client.browse.spare import SpareWorker
from workflow.client.live.view import LiveView
from workflow.client.live.worker import WorkerProcess
from workflow.client.threads import Args, ThreadLimit, Value
from workflow.rundir.paths import RunDir

_CALLS_AT_ONCE = 4


class OpenRun:
    """Each way to read calls a function that blocks, giving it the run's folder first."""

    def __init__(self, run: AsyncRun, spare: SpareWorker) -> None:
        self.id = run.id
        # Held while the source is read or installed, each of which takes a fresh process.
        self.source_turn = asyncio.Lock()
        self._run = run
        self._spare = spare
        self._view: LiveView | None = None
        self._exit = AsyncExitStack()
        # Apart, so that neither a frozen scheduler nor a dead job host holds up the database.
        self._database = ThreadLimit(_CALLS_AT_ONCE)
        self._scheduler = ThreadLimit(_CALLS_AT_ONCE)
        self._hosts = ThreadLimit(_CALLS_AT_ONCE)
        self._worker = self._exit.enter_context(closing(WorkerProcess()))
        self._refreshes: dict[str, float] = {}

    async def close(self) -> None:
        await self._exit.aclose()

    async def view(self) -> LiveView:
        """The one live view that all viewers share, opened at first use."""
        if self._view is None:
            view = LiveView(self._run, _worker=self._spare.take())
            self._view = await self._exit.enter_async_context(view)
        return self._view

    def as_user(self, user: str) -> AsyncRun:
        return AsyncRun(self._run._dir, user=user)

    async def until(self, has_changed: Callable[[], object], timeout: float | None = None) -> None:
        """Return once a change of the view makes that true, or after `timeout` seconds."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout), aclosing((await self.view()).changes()) as changes:
                async for _ in changes:
                    if has_changed():
                        return

    async def take_turn(self, kind: str, seconds: float) -> None:
        """Space out all viewers' refreshes of one kind, so that more viewers cost no more."""
        now = time.monotonic()
        turn = max(self._refreshes.get(kind, now), now)
        self._refreshes[kind] = turn + seconds
        try:
            await asyncio.sleep(turn - now)
        except asyncio.CancelledError:
            self._refreshes[kind] -= seconds
            raise

    async def from_database(
        self, read: Callable[Concatenate[RunDir, Args], Value], *args: Args.args, **kw: Args.kwargs
    ) -> Value:
        return await self._database.run(read, self._run._dir, *args, **kw)

    async def from_scheduler(
        self, read: Callable[Concatenate[RunDir, Args], Value], *args: Args.args, **kw: Args.kwargs
    ) -> Value:
        return await self._scheduler.run(read, self._run._dir, *args, **kw)

    async def from_host(
        self, read: Callable[Concatenate[RunDir, Args], Value], *args: Args.args, **kw: Args.kwargs
    ) -> Value:
        return await self._hosts.run(read, self._run._dir, *args, **kw)

    async def in_worker(
        self, read: Callable[Concatenate[RunDir, Args], Value], *args: Args.args, **kw: Args.kwargs
    ) -> Value:
        """For what reads the stored definition, or computes for long."""
        return await self._worker.call(read, self._run._dir, *args, **kw)
