"""One conversation with a host's agent; shell/agent.sh describes the protocol.

Requests are sent without waiting for earlier replies. When the stream breaks or falls silent,
every open request fails with Unreachable, and may or may not have been carried out.
"""

from __future__ import annotations

import asyncio
import itertools
import os
from collections.abc import Callable
from shlex import quote
from urllib.parse import unquote_to_bytes

from platforms.concurrency import Tasks
from platforms.hosts.interface import Unreachable
from platforms.model import Platform
from platforms.runners.base import Reply
from platforms.shell import script
from platforms.transport.base import Stream, TransportError
from platforms.transport.connect import is_local, open_stream

HEARTBEAT_SECONDS = 5.0
MISSED_HEARTBEATS = 6
LOGIN_SECONDS = 60.0
COMMAND_SECONDS = 600.0
LONGEST_LINE_BYTES = 8_192
SEPARATOR = "\x1eweir\x1e"
# It speaks first, so that a profile which reads its input finds none of ours.
BOOTSTRAP = (
    'marker=$1; printf "\\n%s 1 . \\n" "$marker"; '
    'read -r size && LC_ALL=C IFS= read -r -N "$size" code && eval "$code"'
)
# Takes a bell's name, and the job's whole status file if that came with it.
Ring = Callable[[str, bytes | None], None]


class Link:
    def __init__(self, stream: Stream, marker: str, ring: Ring, lost: Callable[[], None]) -> None:
        self.host = stream.host
        self.transport = stream.transport
        self.failure: str | None = None
        self._stream = stream
        self._marker = marker.encode() + b" "
        self._ring = ring
        self._lost = lost
        self._ids = itertools.count(1)
        self._open: dict[int, asyncio.Future[list[bytes]]] = {}
        self._pieces: dict[int, list[bytes]] = {}
        self._outbox: list[bytes] = []
        self._has_mail = asyncio.Event()
        self._silent_beats = 0
        self._tasks = Tasks()

    @classmethod
    async def open(
        cls,
        platform: Platform,
        host: str,
        ring: Ring = lambda bell, status: None,
        lost: Callable[[], None] = lambda: None,
    ) -> Link:
        marker = f"weir-{os.urandom(6).hex()}"
        command = ["bash", "-c", BOOTSTRAP, "weir-agent", marker]
        if not is_local(host) and platform.settings.get("use login shell", True):
            # The profile's variables are wanted; its aliases, traps and options are not.
            command = ["bash", "-l", "-c", 'exec "$@"', "weir-login", *command]
        try:
            link = cls(await open_stream(platform, host, command), marker, ring, lost)
        except TransportError as error:
            raise Unreachable(str(error)) from error
        try:
            await link._greet()
        except BaseException:
            await link.close()
            raise
        return link

    async def ask(self, code: str, *, aside: bool = False) -> list[bytes]:
        """Run bash in the agent and return its fields. `aside` is for what may take a while."""
        if self.failure:
            raise Unreachable(self.failure)
        request, answer = self._expect()
        self._send(b"%d %s " % (request, b"aside" if aside else b"now"), code)
        try:
            async with asyncio.timeout(COMMAND_SECONDS if aside else None):
                return await answer
        except TimeoutError:
            problem = f"a command gave no answer in {COMMAND_SECONDS:.0f} s"
            raise Unreachable(f"{self.host}: {problem}") from None
        finally:
            del self._open[request]

    async def run(self, command: str) -> Reply:
        (captured,) = await self.ask(f"run {quote(command)}", aside=True)
        return read_reply(captured.decode(errors="replace")) or Reply(255, "", "no reply")

    async def close(self) -> None:
        self._fail("the connection was closed")
        await self._tasks.close()
        await self._stream.close()

    async def _greet(self) -> None:
        _, greeting = self._expect()
        self._tasks.start(self._read())
        self._tasks.start(self._write())
        try:
            await asyncio.wait_for(greeting, LOGIN_SECONDS)
        except TimeoutError:
            raise Unreachable(
                f"{self.host}: the login did not finish in {LOGIN_SECONDS:.0f} s; "
                "check that the login profile waits for no input"
            ) from None
        self._send(b"", script("hook.sh", "agent.sh"))
        self._tasks.start(self._beat())

    def _expect(self) -> tuple[int, asyncio.Future[list[bytes]]]:
        request = next(self._ids)
        answer = self._open[request] = asyncio.get_running_loop().create_future()
        return request, answer

    def _send(self, header: bytes, code: str) -> None:
        body = code.encode(errors="surrogateescape").replace(b"\0", b"")
        self._outbox.append(b"%s%d\n%s" % (header, len(body), body))
        self._has_mail.set()

    async def _write(self) -> None:
        try:
            while await self._has_mail.wait():
                self._has_mail.clear()
                mail, self._outbox = self._outbox, []
                await self._stream.write(b"".join(mail))
        except TransportError as error:
            self._fail(error.problem)

    async def _read(self) -> None:
        partial = b""
        try:
            while data := await self._stream.read():
                self._silent_beats = 0
                *lines, partial = (partial + data).split(b"\n")
                partial = partial[-LONGEST_LINE_BYTES:]
                for line in lines:
                    if self._marker in line:
                        self._take(line.partition(self._marker)[2])
            said = self._stream.stderr_tail.splitlines()[-1:]
            self._fail(" ".join(["the connection ended", *(f"({line})" for line in said)]))
        except TransportError as error:
            self._fail(error.problem)
        except ValueError:
            self._fail("the agent's reply was garbled")

    def _take(self, line: bytes) -> None:
        number, mark, text = line.split(b" ", 2)
        request = int(number)
        self._pieces.setdefault(request, []).append(unquote_to_bytes(text))
        if mark != b".":
            return
        fields = _split_fields(b"".join(self._pieces.pop(request)))
        if request == 0:
            if fields:
                self._ring(fields[0].decode(errors="replace"), fields[1] if fields[1:] else None)
        elif (answer := self._open.get(request)) and not answer.done():
            answer.set_result(fields)

    async def _beat(self) -> None:
        """Beats are counted, not timed: a scheduler that was itself stopped blames no host."""
        while self._silent_beats < MISSED_HEARTBEATS:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._silent_beats += 1
            self._send(b"0 now ", ":")
        self._fail(f"no answer for {HEARTBEAT_SECONDS * MISSED_HEARTBEATS:.0f} s")

    def _fail(self, problem: str) -> None:
        if self.failure:
            return
        self.failure = f"{self.host}: {problem}"
        for answer in self._open.values():
            if not answer.done():
                answer.set_exception(Unreachable(self.failure))
        self._lost()


def read_reply(captured: str) -> Reply | None:
    """Read what the agent's `capture` made; None if it was cut short."""
    parts = captured.split(SEPARATOR)
    if len(parts) != 4 or not parts[1].isdecimal():
        return None
    stderr, status, stdout, _ = parts
    return Reply(int(status), f"{stdout}\n" if stdout else "", stderr)


def _split_fields(data: bytes) -> list[bytes]:
    fields, start = [], 0
    while start < len(data):
        colon = data.index(b":", start)
        start = colon + 1 + abs(int(data[start:colon]))
        fields.append(data[colon + 1 : start])
    return fields
