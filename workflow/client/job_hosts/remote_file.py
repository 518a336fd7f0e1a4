"""A job's log on its host, for callers that have no event loop."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterator
from contextlib import aclosing, asynccontextmanager
from typing import Self, TypeVar

from platforms.hosts.interface import HostError
from platforms.hosts.remote import RemoteRun, visit
from platforms.hosts.tailer import stream_output
from platforms.model import Platform
from workflow.base.errors import WeirError
from workflow.client.job_hosts.log_links import LOG_FOLDERS, leads_out
from workflow.client.job_hosts.remote import run_info
from workflow.rundir.paths import RunDir

_QUESTION_SECONDS = 30.0

Answer = TypeVar("Answer")


class RemoteFile:
    """Has the methods of LocalFile. Each call logs in, and raises WeirError if it cannot."""

    def __init__(
        self,
        run: RunDir,
        platform: Platform,
        host: str,
        path: str,
        viewer: str | None = None,
        tailer: str | None = None,
    ) -> None:
        """`path` is relative to the run. The site's commands, if given, stand in for the file."""
        self.host = host
        self._run = run_info(run)
        self._platform = platform
        self._path = path
        self._viewer = viewer
        self._tailer = tailer
        self._only_logs = False

    def only_in_logs(self) -> Self:
        """Refuse the file if it is a link that leads out of the run's logs."""
        self._only_logs = True
        return self

    def location(self) -> str:
        async def ask(there: RemoteRun) -> str:
            return f"{there.run_dir}/{self._path}"

        return self._ask(ask)

    def neighbours(self) -> list[str]:
        return self._ask(lambda there: there.names(os.path.dirname(self._path)))

    def size(self) -> int:
        return self._ask(lambda there: there.size(self._path))

    def read(self, start: int = 0) -> Iterator[bytes]:
        if self._viewer and not start:
            return _blocking(stream_output(self._platform, self.host, self._viewer))
        return _blocking(self._chunks(follow=False, last_lines=None, start=start))

    def follow(self, last_lines: int | None = None, start: int = 0) -> Iterator[bytes]:
        if self._tailer:
            return _blocking(self._tailed(self._tailer))
        return _blocking(self._chunks(follow=True, last_lines=last_lines, start=start))

    def end(self, lines: int, most_bytes: int) -> bytes:
        async def ask(there: RemoteRun) -> bytes:
            return await there.end(self._path, lines, most_bytes)

        return self._ask(ask)

    @asynccontextmanager
    async def _visit(self) -> AsyncIterator[RemoteRun]:
        async with visit(self._run, self._platform, self.host) as there:
            if self._only_logs and not await there.lies_within(self._path, LOG_FOLDERS):
                raise leads_out(self._path, self._run.workflow_id)
            yield there

    async def _chunks(
        self, *, follow: bool, last_lines: int | None, start: int = 0
    ) -> AsyncGenerator[bytes, None]:
        async with self._visit() as there:
            path = self._path
            chunks = (there.follow if follow else there.read)(path, last_lines, start)
            async for chunk in chunks:
                yield chunk

    async def _tailed(self, tailer: str) -> AsyncGenerator[bytes, None]:
        """A tailer never says that it has caught up, so any chunk may be the last for hours."""
        async with aclosing(stream_output(self._platform, self.host, tailer)) as chunks:
            async for chunk in chunks:
                yield chunk
                yield b""

    def _ask(self, question: Callable[[RemoteRun], Awaitable[Answer]]) -> Answer:
        async def log_in_and_ask() -> Answer:
            async with self._visit() as there:
                return await question(there)

        try:
            return asyncio.run(asyncio.wait_for(log_in_and_ask(), _QUESTION_SECONDS))
        except HostError as error:
            raise WeirError(str(error)) from None
        except TimeoutError:
            raise WeirError(f"{self.host}: no answer in {_QUESTION_SECONDS:g} s") from None


def _blocking(chunks: AsyncGenerator[bytes, None]) -> Iterator[bytes]:
    async def step() -> bytes | None:
        return await anext(chunks, None)

    async def close() -> None:
        await chunks.aclose()

    with asyncio.Runner() as runner:
        try:
            while (chunk := runner.run(step())) is not None:
                yield chunk
        except HostError as error:
            raise WeirError(str(error)) from None
        finally:
            runner.run(close())
