"""The runs that somebody is using. Each stays open a while longer, so that coming back is quick."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from workflow.client import AsyncRun
from workflow.client.browse.open_run import OpenRun
from workflow.client.browse.spare import SpareWorker
from workflow.client.threads import in_thread
from workflow.web import limits
from workflow.web.limits import Refused

_LINGER_SECONDS = 300.0


@dataclass
class _Entry:
    run: OpenRun
    users: int = 0
    used_at: float = 0.0


class Runs:
    def __init__(self) -> None:
        self.spare = SpareWorker()
        self._open: dict[str, _Entry] = {}

    @asynccontextmanager
    async def using(self, workflow: str) -> AsyncIterator[OpenRun]:
        run = await in_thread(AsyncRun, workflow)
        while run.id not in self._open and len(self._open) >= limits.OPEN_RUNS:
            if not (idle := self._idle()):
                raise Refused(503, f"at most {limits.OPEN_RUNS} runs can be open at once")
            await self._close(idle[0])
        if (entry := self._open.get(run.id)) is None:
            entry = self._open[run.id] = _Entry(OpenRun(run, self.spare))
        entry.users += 1
        try:
            yield entry.run
        finally:
            entry.users -= 1
            entry.used_at = time.monotonic()

    async def close_idle_ones(self) -> None:
        """For ever. Once cancelled, it closes them all."""
        try:
            while True:
                await asyncio.sleep(_LINGER_SECONDS / 10)
                since = time.monotonic() - _LINGER_SECONDS
                while (idle := self._idle()) and idle[0].used_at < since:
                    await self._close(idle[0])
        finally:
            for entry in list(self._open.values()):
                await self._close(entry)

    def _idle(self) -> list[_Entry]:
        idle = (entry for entry in self._open.values() if not entry.users)
        return sorted(idle, key=lambda entry: entry.used_at)

    async def _close(self, entry: _Entry) -> None:
        del self._open[entry.run.id]
        await asyncio.shield(entry.run.close())
