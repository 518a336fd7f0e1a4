"""Small asyncio tools: owned tasks, batches that never wait to fill, and back-off."""

from __future__ import annotations

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar

LOG = logging.getLogger(__name__)
Item = TypeVar("Item")
Result = TypeVar("Result")
FAILED_TASK = "a background task failed"


def escalate(error: BaseException) -> None:
    """Hand an error to the loop's exception handler, by which a scheduler aborts."""
    asyncio.get_running_loop().call_exception_handler({"message": FAILED_TASK, "exception": error})


class Tasks:
    """Tasks that end with their owner. An error in one always reaches someone who acts on it."""

    def __init__(self, on_error: Callable[[BaseException], None] = escalate) -> None:
        self._running: set[asyncio.Task[Any]] = set()
        self._on_error = on_error

    def start(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """For work that nobody awaits. Its error is logged, and goes to `on_error`."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._forget)
        return task

    def share(self, work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
        """For work that others await. Its error is theirs to handle."""
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        return task

    def cancel(self) -> None:
        for task in self._running:
            task.cancel()

    async def wait(self) -> None:
        while self._running:
            await asyncio.wait(self._running)

    async def close(self, patience_seconds: float = 0) -> None:
        if self._running and patience_seconds:
            await asyncio.wait(self._running, timeout=patience_seconds)
        while self._running:
            self.cancel()
            await asyncio.wait(self._running)

    def log(self, error: BaseException) -> None:
        LOG.error("internal error", exc_info=error)

    def _forget(self, task: asyncio.Task[Any]) -> None:
        self._running.discard(task)
        if not task.cancelled() and (error := task.exception()):
            self.log(error)
            self._on_error(error)


class Batcher(Generic[Item, Result]):
    """Works on one batch at a time. Whatever arrives meanwhile makes the next.

    Each caller gets its own answer, or the batch's exception.
    """

    def __init__(
        self, tasks: Tasks, work: Callable[[list[Item]], Awaitable[Sequence[Result]]], size: int
    ) -> None:
        self._tasks = tasks
        self._work = work
        self._size = size
        self._waiting: deque[tuple[Item, asyncio.Future[Result]]] = deque()
        self._busy = False

    def __call__(self, item: Item) -> asyncio.Future[Result]:
        answer: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, answer))
        if not self._busy:
            self._busy = True
            self._tasks.start(self._drain())
        return answer

    async def _drain(self) -> None:
        try:
            while self._waiting:
                count = min(self._size, len(self._waiting))
                await self._answer([self._waiting.popleft() for _ in range(count)])
        finally:
            self._waiting.clear()
            self._busy = False

    async def _answer(self, batch: list[tuple[Item, asyncio.Future[Result]]]) -> None:
        try:
            results = await self._work([item for item, _ in batch])
            for (_, answer), result in zip(batch, results, strict=True):
                if not answer.done():
                    answer.set_result(result)
        except Exception as error:
            for _, answer in batch:
                if not answer.done():
                    answer.set_exception(error)


class Retry:
    """A back-off that many share: all who wait are called together."""

    def __init__(self, first_seconds: float = 0.1, longest_seconds: float = 30.0) -> None:
        self._first_seconds = self._next_seconds = first_seconds
        self._longest_seconds = longest_seconds
        self._waiting: dict[Callable[[], None], None] = {}

    def then(self, callback: Callable[[], None]) -> None:
        if not self._waiting:
            asyncio.get_running_loop().call_later(self._next_seconds, self._call_all)
            self._next_seconds = min(2 * self._next_seconds, self._longest_seconds)
        self._waiting[callback] = None

    def reset(self) -> None:
        """What was awaited has worked. That is no news to those whose trouble is another."""
        if not self._waiting:
            self._next_seconds = self._first_seconds

    def _call_all(self) -> None:
        waiting, self._waiting = self._waiting, {}
        for callback in waiting:
            callback()


def back_off(first_seconds: float, longest_seconds: float) -> Iterator[float]:
    delay = first_seconds
    while True:
        yield delay
        delay = min(2 * delay, longest_seconds)


async def pause(seconds: float, unless: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await unless.wait()
