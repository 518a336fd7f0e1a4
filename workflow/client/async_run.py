"""One run, for asyncio. Disk work goes to threads, and every wait can be cancelled."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Mapping
from typing import Any, Self

from workflow.client.allocating import Allocation
from workflow.client.async_connection import AsyncConnection
from workflow.client.forecast.records import Deadlines, Estimate, TaskTimes
from workflow.client.history import EventCursor, EventWait
from workflow.client.imports import Import
from workflow.client.records import Event, Explanation, Job, Plan, Pruning, Status
from workflow.client.results import Result, checked_result, refused
from workflow.client.run import LOOK_SECONDS, PING_SECONDS, Run
from workflow.client.steering import Steering
from workflow.client.threads import in_thread
from workflow.protocol.messages import ClientCommand
from workflow.protocol.wire import Refusal


class AsyncRun(Steering[Coroutine[Any, Any, Result]]):
    """`Run`, with every method awaited and `events` an async iterator. Calls may overlap."""

    @classmethod
    async def install(
        cls, source: str | os.PathLike[str], *, name: str | None = None, run_name: str | None = None
    ) -> Self:
        run = await asyncio.to_thread(Run.install, source, name=name, run_name=run_name)
        return cls(run._dir)

    @staticmethod
    async def import_cylc(
        cylc_id: str,
        *,
        name: str | None = None,
        data: bool = True,
        dry_run: bool = False,
        progress: Callable[[int, int], object] | None = None,
    ) -> Import:
        return await asyncio.to_thread(
            Run.import_cylc, cylc_id, name=name, data=data, dry_run=dry_run, progress=progress
        )

    @staticmethod
    async def validate(
        source: str | os.PathLike[str], *, variables: Mapping[str, Any] | None = None
    ) -> list[str]:
        return await asyncio.to_thread(Run.validate, source, variables=variables)

    async def clean(self, *parts: str, local_only: bool = False, force: bool = False) -> list[str]:
        clean = self._blocking.clean
        return await asyncio.to_thread(clean, *parts, local_only=local_only, force=force)

    async def play(
        self,
        *,
        variables: Mapping[str, Any] | None = None,
        mode: str | None = None,
        paused: bool = False,
        initial_point: str | None = None,
        final_point: str | None = None,
        start_point: str | None = None,
        stop_point: str | None = None,
        host: str | None = None,
        take_over: bool = False,
    ) -> None:
        await asyncio.to_thread(
            self._blocking.play,
            variables=variables,
            mode=mode,
            paused=paused,
            initial_point=initial_point,
            final_point=final_point,
            start_point=start_point,
            stop_point=stop_point,
            host=host,
            take_over=take_over,
        )

    async def revive(self) -> bool:
        return await asyncio.to_thread(self._blocking.revive)

    async def reinstall(self) -> None:
        await asyncio.to_thread(self._blocking.reinstall)

    async def plan(self) -> Plan:
        return await asyncio.to_thread(self._blocking.plan)

    async def prune(self, before: str | int, *, dry_run: bool = False) -> Pruning:
        return await asyncio.to_thread(self._blocking.prune, before, dry_run=dry_run)

    async def status(self) -> Status:
        return await asyncio.to_thread(self._blocking.status)

    async def why(self, task: str | None = None) -> Explanation:
        return await asyncio.to_thread(self._blocking.why, task)

    async def eta(self, task: str | None = None) -> Estimate:
        return await asyncio.to_thread(self._blocking.eta, task)

    async def times(self) -> dict[str, TaskTimes]:
        return await asyncio.to_thread(self._blocking.times)

    async def deadlines(self) -> Deadlines:
        return await asyncio.to_thread(self._blocking.deadlines)

    async def allocations(self, *, ended: bool = False) -> list[Allocation]:
        return await asyncio.to_thread(self._blocking.allocations, ended=ended)

    async def broadcasts(self) -> dict[str, dict[str, Any]]:
        return await asyncio.to_thread(self._blocking.broadcasts)

    async def jobs(self, task: str | None = None) -> list[Job]:
        return await asyncio.to_thread(self._blocking.jobs, task)

    async def log(
        self, task: str | None = None, file: str | None = None, *, last: int | None = None
    ) -> str:
        return await asyncio.to_thread(self._blocking.log, task, file, last=last)

    async def events(
        self,
        task: str | None = None,
        *,
        since: int = 0,
        request: str | None = None,
        follow: bool = False,
    ) -> AsyncIterator[Event]:
        cursor = EventCursor(self._dir, task, since, request, follow=follow)
        while True:
            for event in await asyncio.to_thread(cursor.read_and_warn):
                yield event
            if cursor.is_done:
                return
            if cursor.is_caught_up:
                await asyncio.sleep(LOOK_SECONDS)

    async def wait(
        self, task: str | None, event: str, *, since: int = 0, timeout: float | None = None
    ) -> Event:
        waiting = EventWait(self._dir, task, event, since, timeout)
        while (found := await asyncio.to_thread(waiting.look)) is None:
            await asyncio.sleep(LOOK_SECONDS)
        return found

    async def wait_stopped(self, *, timeout: float | None = None) -> None:
        start = time.monotonic()
        while not await asyncio.to_thread(self._blocking._has_stopped, start, timeout):
            await asyncio.sleep(LOOK_SECONDS)

    async def wait_finished(self, *, timeout: float | None = None) -> str:
        start = time.monotonic()
        while (outcome := await asyncio.to_thread(self._blocking._outcome, start, timeout)) is None:
            await asyncio.sleep(PING_SECONDS)
        return outcome

    @property
    def _blocking(self) -> Run:
        return Run(self._dir, timeout=self._timeout, user=self._user)

    async def _work(self, blocking: Callable[[], Result]) -> Result:
        # It may wait for a frozen scheduler, which must not keep the process from exiting.
        return await in_thread(blocking)

    async def _send(self, command: ClientCommand) -> Result:
        try:
            reply = await AsyncConnection(self._dir, self._timeout).command(command, self._user)
        except Refusal as error:
            raise refused(error) from None
        return checked_result(reply)
