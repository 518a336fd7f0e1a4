"""Blocking calls for asyncio, on daemon threads.

A call to a dead host or disk may never return. On a thread of `asyncio.to_thread` it would keep
the process from exiting, and a few of them would leave no thread for the other runs.
"""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from concurrent.futures import Future
from typing import ParamSpec, TypeVar

Args = ParamSpec("Args")
Value = TypeVar("Value")


def in_thread(
    work: Callable[Args, Value], *args: Args.args, **kwargs: Args.kwargs
) -> asyncio.Future[Value]:
    """Cancelling the future abandons the call, which runs on."""
    result: Future[Value] = Future()
    result.set_running_or_notify_cancel()

    def run() -> None:
        try:
            result.set_result(work(*args, **kwargs))
        except Exception as error:
            result.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return asyncio.wrap_future(result)


async def chunks_in_thread(chunks: Iterator[bytes]) -> AsyncGenerator[bytes, None]:
    """A blocking stream, read only as fast as it is taken. Closing it may block too."""
    turn = threading.Lock()

    def take() -> bytes | None:
        with turn:
            return next(chunks, None)

    def close() -> None:
        with turn:
            if isinstance(chunks, Generator):
                chunks.close()

    try:
        while (chunk := await in_thread(take)) is not None:
            yield chunk
    finally:
        threading.Thread(target=close, daemon=True).start()


class ThreadLimit:
    """Allows so many calls at once. An abandoned call counts until it has returned."""

    def __init__(self, most: int) -> None:
        self._free = asyncio.Semaphore(most)

    async def run(
        self, work: Callable[Args, Value], *args: Args.args, **kwargs: Args.kwargs
    ) -> Value:
        await self._free.acquire()
        call = in_thread(work, *args, **kwargs)
        call.add_done_callback(self._release)
        return await asyncio.shield(call)

    def _release(self, call: asyncio.Future[Value]) -> None:
        # Otherwise asyncio logs the error of an abandoned call.
        call.exception()
        self._free.release()
