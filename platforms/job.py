"""A job in the dispatcher's care: what has been asked of it, and the means to wake its coroutine.

Others only set flags here. All decisions are that one coroutine's, so none of them race.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from platforms.hosts.interface import JobHost
from platforms.model import JobSpec, Killed, Polled, Remark, Report

Result = TypeVar("Result")


class Doomed(Exception):
    """The job was killed while it waited."""


class Job:
    def __init__(self, spec: JobSpec, emit: Callable[[Report], None]) -> None:
        self.spec = spec
        self.id = spec.job
        self.emit = emit
        self.host: JobHost | None = None
        self.accepted = False
        self.started = False
        # A kill stands until it has been carried out, even once it was answered with an error.
        self.doomed = False
        # Its status file may have grown.
        self.rung = False
        # The whole of that file, if it came with the latest bell.
        self.enclosed: bytes | None = None
        # Its process may have ended.
        self.suspect = False
        # Requests that are still to be answered.
        self.kills: list[str | None] = []
        self.polls: list[str | None] = []
        self._remarks: dict[str, str] = {}
        self._woken = False
        self._waiter: asyncio.Future[None] | None = None

    @property
    def note(self) -> str:
        return "; ".join(self._remarks.values())

    def ring(self, enclosed: bytes | None = None) -> None:
        self.rung, self.enclosed = True, enclosed
        self.wake()

    def wake(self) -> None:
        self._woken = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def sleep(self, until: float | None = None) -> None:
        """Until woken, or until that time on the loop's clock."""
        if not self._woken:
            loop = asyncio.get_running_loop()
            self._waiter = loop.create_future()
            timer = None if until is None else loop.call_at(until, self.wake)
            try:
                await self._waiter
            finally:
                if timer:
                    timer.cancel()
        self._woken = False

    async def unless_doomed(self, work: Coroutine[Any, Any, Result]) -> Result:
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: self.wake())
        try:
            while not task.done():
                if self.doomed:
                    raise Doomed
                await self.sleep()
            return task.result()
        finally:
            task.cancel()

    def remark(self, kind: str, text: str) -> None:
        """Say why the job is where it is, if that is news. Empty text withdraws the remark."""
        if self._remarks.get(kind, "") != text:
            if text:
                self._remarks[kind] = text
            else:
                del self._remarks[kind]
            self.emit(Remark(self.id, kind, text))

    def withdraw_remarks(self) -> None:
        for kind in list(self._remarks):
            self.remark(kind, "")

    def answer_polls(self, state: str, note: str = "", count: int | None = None) -> None:
        for request in self.polls[:count]:
            self.emit(Polled(self.id, state, note, request))
        del self.polls[:count]

    def answer_kills(self, error: str = "") -> None:
        for request in self.kills:
            self.emit(Killed(self.id, error, request))
        self.kills.clear()

    def report_unreachable(self, problem: str) -> None:
        self.remark("unreachable", problem)
        self.answer_polls("unknown", problem)
        self.answer_kills(f"{problem}; the job will be killed once its host answers")
