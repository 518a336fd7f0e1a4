"""A stream to a child process of this machine."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Self, cast

from platforms.transport.base import READ_BYTES, Broken, NeverConnected, Stream

EXIT_GRACE_SECONDS = 1.0
STDERR_GRACE_SECONDS = 0.2
STDIN, STDOUT, STDERR = 0, 1, 2


class ProcessStream(Stream, asyncio.SubprocessProtocol):
    """A protocol of its own, since asyncio's `Process.wait` also waits for inherited pipes."""

    transport = "local"

    def __init__(self, host: str) -> None:
        super().__init__(host)
        self._process: asyncio.SubprocessTransport
        self._output = asyncio.StreamReader(limit=READ_BYTES)
        self._writable = asyncio.Event()
        self._writable.set()
        self._exited = asyncio.Event()
        self._stderr_ended = asyncio.Event()

    @classmethod
    async def start(cls, host: str, command: Sequence[str]) -> Self:
        try:
            # In a session of its own, Ctrl-C at the scheduler's terminal does not reach it.
            _, stream = await asyncio.get_running_loop().subprocess_exec(
                lambda: cls(host), *command, start_new_session=True
            )
        except OSError as error:
            raise NeverConnected(
                host,
                f"cannot start {command[0]}: {error.strerror}",
                "check that it is installed, and the limits on processes and open files",
            ) from error
        return stream

    async def write(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)
            await self._writable.wait()
        if self._input.is_closing():
            raise self._broken("the command no longer takes input")

    async def write_eof(self) -> None:
        self._input.close()

    async def read(self) -> bytes:
        return await self._output.read(READ_BYTES)

    async def wait(self) -> int:
        await self._exited.wait()
        # Its last words may still be in the pipe, which a child of its own may hold open.
        await _within(STDERR_GRACE_SECONDS, self._stderr_ended)
        status = cast(int, self._process.get_returncode())
        return status if status >= 0 else 128 - status

    async def close(self) -> None:
        try:
            self._input.close()
            self._output_pipe.close()
            await _within(EXIT_GRACE_SECONDS, self._exited)
        finally:
            self._process.close()
        await _within(EXIT_GRACE_SECONDS, self._exited)

    def _broken(self, problem: str) -> Broken:
        said = f" ({self.stderr_tail})" if self.stderr_tail else ""
        return Broken(self.host, problem + said, "check that nothing on the host is ending it")

    @property
    def _input(self) -> asyncio.WriteTransport:
        return cast(asyncio.WriteTransport, self._process.get_pipe_transport(STDIN))

    @property
    def _output_pipe(self) -> asyncio.BaseTransport:
        return cast(asyncio.BaseTransport, self._process.get_pipe_transport(STDOUT))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._process = cast(asyncio.SubprocessTransport, transport)
        self._output.set_transport(self._output_pipe)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        if fd == STDOUT:
            self._output.feed_data(data)
        else:
            self._keep_stderr(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == STDIN:
            self._writable.set()
        elif fd == STDOUT:
            self._output.feed_eof()
        else:
            self._stderr_ended.set()

    def process_exited(self) -> None:
        self._exited.set()

    def pause_writing(self) -> None:
        self._writable.clear()

    def resume_writing(self) -> None:
        self._writable.set()


async def run_briefly(host: str, command: Sequence[str]) -> tuple[int, str, str]:
    """Run a local step of connecting to `host`. Return its status, output and stderr."""
    stream = await ProcessStream.start(host, command)
    try:
        await stream.write_eof()
        output = b""
        while data := await stream.read():
            output += data
        return await stream.wait(), os.fsdecode(output), stream.stderr_tail
    finally:
        await stream.close()


async def _within(seconds: float, event: asyncio.Event) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
