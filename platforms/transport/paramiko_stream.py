"""Streams as channels of one lasting paramiko connection, which ends with the last of them."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import paramiko

from platforms.transport import remedies
from platforms.transport.base import READ_BYTES, Broken, NeverConnected, Stream
from platforms.transport.paramiko_login import LINK_ERRORS, Login
from platforms.transport.ssh_settings import SshSettings
from platforms.transport.worker import Worker

NO_EXIT_STATUS = -1
STDERR_GRACE_SECONDS = 1.0


class SharedLogin:
    """The connections to one host: one, unless its sshd allows no more sessions on that."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._stream_counts: dict[Login, int] = {}

    async def open(self, settings: SshSettings, command: str) -> Stream:
        worker = Worker(f"ssh {settings.host} login")
        try:
            async with self._turn:
                for login in list(self._stream_counts):
                    if login.alive:
                        with suppress(NeverConnected):
                            return await self._start(login, command, worker)
                login = Login(settings)
                try:
                    await worker.call(login.connect)
                except asyncio.CancelledError:
                    login.disconnect()
                    raise
                return await self._start(login, command, worker)
        finally:
            worker.stop()

    async def _start(self, login: Login, command: str, worker: Worker) -> Stream:
        self._stream_counts[login] = self._stream_counts.get(login, 0) + 1
        try:
            channel = await worker.call(partial(login.start, command))
        except BaseException as error:
            self._release(login)
            if not isinstance(error, LINK_ERRORS):
                raise
            settings = login.settings
            remedy = remedies.try_by_hand(settings.command, settings.host)
            raise NeverConnected(
                settings.host, f"no session was opened ({error})", remedy
            ) from error
        return ParamikoStream(login, channel, partial(self._release, login))

    def _release(self, login: Login) -> None:
        self._stream_counts[login] -= 1
        if not self._stream_counts[login]:
            del self._stream_counts[login]
            login.disconnect()


class ParamikoStream(Stream):
    transport = "paramiko"

    def __init__(
        self, login: Login, channel: paramiko.Channel, release: Callable[[], None]
    ) -> None:
        super().__init__(login.settings.host)
        self._login = login
        self._channel = channel
        self._release = release
        self._closed = False
        self._writer = Worker(f"ssh {self.host} input")
        self._reader = Worker(f"ssh {self.host} output")
        self._reading: asyncio.Future[bytes] | None = None
        # Both outputs share one window, so unread stderr would stall stdout and the exit status.
        drainer = Worker(f"ssh {self.host} stderr")
        self._drained = drainer.call(self._drain_stderr)
        drainer.stop()

    async def write(self, data: bytes) -> None:
        if self._closed or not await self._writer.call(partial(self._send, data)):
            raise self._broken("the command no longer takes input")

    async def write_eof(self) -> None:
        if not self._closed:
            self._writer.call(partial(_ignoring_link_errors, self._channel.shutdown_write))

    async def read(self) -> bytes:
        if self._closed:
            return b""
        # A read that is cancelled leaves its bytes for the next one.
        if self._reading is None:
            self._reading = self._reader.call(partial(_received, self._channel.recv))
        data = await asyncio.shield(self._reading)
        self._reading = None
        if not (data or self._closed or self._channel.eof_received or self._login.alive):
            raise self._broken("the command's output was cut short")
        return data

    async def wait(self) -> int:
        if self._closed:
            status = self._channel.exit_status
        else:
            status = await self._reader.call(self._channel.recv_exit_status)
            await asyncio.wait([self._drained], timeout=STDERR_GRACE_SECONDS)
        if status == NO_EXIT_STATUS:
            raise self._broken("the command was killed")
        return status

    async def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        # A thread of its own, since the writer may be stuck behind a full window.
        closer = Worker(f"ssh {self.host} close")
        closer.call(partial(_ignoring_link_errors, self._channel.close))
        for worker in (closer, self._writer, self._reader):
            worker.stop()
        self._release()

    def _send(self, data: bytes) -> bool:
        # `sendall` copies the rest after each packet, and spins once the input has been ended.
        sent = 0
        with suppress(*LINK_ERRORS):
            while sent < len(data) and (
                count := self._channel.send(data[sent : sent + READ_BYTES])
            ):
                sent += count
        return sent == len(data)

    def _drain_stderr(self) -> None:
        while data := _received(self._channel.recv_stderr):
            self._keep_stderr(data)

    def _broken(self, problem: str) -> Broken:
        if not self._login.alive:
            return Broken(self.host, self._login.failure_reason, remedies.CHECK_LINK)
        said = f" ({self.stderr_tail})" if self.stderr_tail else ""
        return Broken(self.host, problem + said, "check that nothing on the host is ending it")


def _received(receive: Callable[[int], bytes]) -> bytes:
    # Receiving may send a window update, which fails on a lost link.
    with suppress(*LINK_ERRORS):
        return receive(READ_BYTES)
    return b""


def _ignoring_link_errors(action: Callable[[], None]) -> None:
    with suppress(*LINK_ERRORS):
        action()
