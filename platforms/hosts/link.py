"""One conversation with a host's agent; shell/agent.sh describes the protocol.

Requests are sent without waiting for earlier replies. When the stream breaks, falls silent or is
damaged, every open request fails with Unreachable, and may or may not have been carried out.
"""

from __future__ import annotations

import asyncio
import itertools
import os
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from platforms.concurrency import Tasks
from platforms.hosts import replies
from platforms.hosts.interface import HostError, Unreachable
from platforms.model import Platform
from platforms.runners.base import Reply
from platforms.shell import compact_script
from platforms.tenure import Tenure
from platforms.transport.base import Stream, TransportError
from platforms.transport.connect import is_local, open_stream

HEARTBEAT_SECONDS = 5.0
MISSED_HEARTBEATS = 6
LOGIN_SECONDS = 60.0
COMMAND_SECONDS = 600.0
LONGEST_LINE_BYTES = 8_192
GARBLED = "the agent's reply was garbled"
# The main loop is last.
AGENT_FILES = (
    "census.sh",
    *(f"agent_{part}.sh" for part in ("files", "install", "jobs", "bells", "clean", "prune")),
    "agent_import.sh",
    "agent.sh",
)
NODE_AGENT_FILES = (*AGENT_FILES[:-1], "agent_node.sh", AGENT_FILES[-1])
# It speaks first, so that a profile which reads its input finds none of ours. It counts in bytes,
# without changing the locale of the commands that it starts.
BOOTSTRAP = (
    "set +p +o posix; export -n SHELLOPTS BASHOPTS code; "
    "marker=$1 users_locale=${LC_ALL-}; unset LC_ALL TMOUT GLOBIGNORE CDPATH; LC_ALL=C; "
    'printf "\\n%s 1 0 . 4 2:ok %s\\n" "$marker" "$marker"; '
    'read -r size && IFS= read -r -N "$size" code && eval "$code"'
)

Result = TypeVar("Result")
# Takes a bell's name, and the job's whole status file if that came with it.
OnBell = Callable[[str, bytes | None], None]


class OperationFailed(HostError):
    """The agent answered that it could not."""

    def __init__(self, host: str, complaint: str) -> None:
        super().__init__(host, complaint)
        self.complaint = complaint

    def __str__(self) -> str:
        return ": ".join(self.args)


class Purged(HostError):
    """The agent did nothing, since the named file has gone from the run directory."""


def bash_command(platform: Platform, host: str, code: str, *arguments: str) -> list[str]:
    """Runs `code` with the login profile's variables, and none of its options or functions."""
    command = ["bash", "-p", "-c", code, *arguments]
    if is_local(host) or not platform.config.use_login_shell:
        return command
    # Not as arguments, which the profile can change.
    steps = f"\\builtin trap - HUP INT PIPE TERM; \\builtin exec {shlex.join(command)}"
    return ["bash", "-l", "-c", steps]


class Link:
    def __init__(
        self, stream: Stream, marker: str, on_bell: OnBell, on_lost: Callable[[], None]
    ) -> None:
        self.host = stream.host
        self.transport = stream.transport
        self.failure: str | None = None
        # Whether anything has been sent, or is about to be, since the last read.
        self.is_acknowledged = False
        self._stream = stream
        self._marker = marker.encode()
        self._on_bell = on_bell
        self._on_lost = on_lost
        self._ids = itertools.count(1)
        self._open: dict[int, asyncio.Future[list[bytes]]] = {}
        # Unanswered requests that the agent takes in turn.
        self._in_turn: deque[int] = deque()
        self._pieces: dict[int, list[bytes]] = {}
        self._unsent: list[bytes] = []
        self._has_unsent = asyncio.Event()
        self._silent_beats = 0
        self._before_sending: Callable[[], None] = lambda: None
        self._tasks = Tasks(on_error=lambda error: self._fail(f"internal error: {error!r}"))

    @classmethod
    async def open(
        cls,
        platform: Platform,
        host: str,
        on_bell: OnBell = lambda name, status: None,
        on_lost: Callable[[], None] = lambda: None,
        onward: Callable[[str], str] | None = None,
    ) -> Link:
        """`onward` turns the agent's command into bash that runs it on a node beyond the host."""
        marker = f"weir-{os.urandom(6).hex()}"
        agent = (BOOTSTRAP, "weir-agent", marker)
        if onward:
            command = bash_command(platform, host, onward(shlex.join(["bash", "-p", "-c", *agent])))
        else:
            command = bash_command(platform, host, *agent)
        try:
            link = cls(await open_stream(platform, host, command), marker, on_bell, on_lost)
        except TransportError as error:
            raise Unreachable(str(error)) from error
        try:
            await link._start_agent(NODE_AGENT_FILES if onward else AGENT_FILES)
        except BaseException:
            await link.close()
            raise
        return link

    async def call(
        self,
        operation: str,
        arguments: Iterable[str],
        read: Callable[[replies.Fields], Result],
        *,
        texts: Sequence[str] = (),
        aside: bool = False,
        timed: bool = True,
    ) -> Result:
        """Have the agent run its `op_<operation>`. `aside` is for what may take a while.

        `texts` are long arguments, which it finds in an array of that name.
        One that is not `timed` may take as long as the agent answers its heartbeats.
        """
        if self.failure:
            raise Unreachable(self.failure)
        request = self._request(operation, arguments, texts, aside=aside)
        answer = self._open[request] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(COMMAND_SECONDS if aside and timed else None):
                match await answer:
                    case [b"ok", *fields]:
                        return read(fields)
                    case [b"error", complaint]:
                        said = complaint.decode(errors="replace").strip()
                        raise OperationFailed(self.host, said.partition("\n")[0])
                    case [b"purged", name]:
                        raise Purged(name.decode(errors="replace"))
                    case other:
                        raise ValueError(other)
        except ValueError:
            self._fail(GARBLED)
            raise Unreachable(f"{self.host}: {GARBLED}") from None
        except TimeoutError:
            problem = f"a command gave no answer in {COMMAND_SECONDS:.0f} s"
            raise Unreachable(f"{self.host}: {problem}") from None
        finally:
            del self._open[request]

    async def run(self, command: str, environment: Sequence[str] = ("", "")) -> Reply:
        """For a runner's or a site's own command."""
        return await self.call("run", [*environment, command], replies.captured, aside=True)

    def send_only_during(self, tenure: Tenure) -> None:
        self._before_sending = tenure.require

    def acknowledge(self) -> None:
        """Send an empty line to carry TCP's acknowledgement, unless that is taken care of."""
        if not self.is_acknowledged:
            self._send(b"\n")

    async def identify(self) -> replies.Identity:
        return await self.call("identify", (), replies.identity)

    async def close(self) -> None:
        self._fail("the connection was closed")
        await self._tasks.close()
        await self._stream.close()

    async def _start_agent(self, files: Sequence[str]) -> None:
        greeting = self._open[next(self._ids)] = asyncio.get_running_loop().create_future()
        self._tasks.start(self._read())
        self._tasks.start(self._write())
        try:
            await asyncio.wait_for(greeting, LOGIN_SECONDS)
        except TimeoutError:
            raise Unreachable(
                f"{self.host}: the login did not finish in {LOGIN_SECONDS:.0f} s; "
                "check that the login profile waits for no input"
            ) from None
        code = compact_script(*files).encode()
        self._send(b"%d\n%s" % (len(code), code))
        self._tasks.start(self._send_heartbeats())

    def _request(
        self,
        operation: str,
        arguments: Iterable[str],
        texts: Sequence[str] = (),
        *,
        aside: bool = False,
    ) -> int:
        words = [_for_bash(each) for each in (*arguments, *texts)]
        request = next(self._ids)
        if not aside:
            self._in_turn.append(request)
        sizes = [str(len(word)) for word in words]
        if texts:
            sizes.insert(-len(texts), "+")
        header = f"{request} {'aside' if aside else 'now'} {operation} {' '.join(sizes)}\n"
        self._send(b"".join([header.encode(), *words, b"\n"]))
        return request

    def _send(self, data: bytes) -> None:
        self.is_acknowledged = True
        self._unsent.append(data)
        self._has_unsent.set()

    async def _write(self) -> None:
        try:
            while await self._has_unsent.wait():
                self._has_unsent.clear()
                self._before_sending()
                unsent, self._unsent = self._unsent, []
                await self._stream.write(b"".join(unsent))
        except TransportError as error:
            self._fail(error.problem)

    async def _read(self) -> None:
        partial = b""
        try:
            while (data := await self._stream.read()) and not self.failure:
                self._silent_beats, self.is_acknowledged = 0, False
                *lines, partial = (partial + data).split(b"\n")
                partial = partial[-LONGEST_LINE_BYTES:]
                for line in lines:
                    if self._marker in line:
                        self._take(line)
            said = self._stream.stderr_tail.splitlines()[-1:]
            self._fail(" ".join(["the connection ended", *(f"({line})" for line in said)]))
        except TransportError as error:
            self._fail(error.problem)
        except ValueError:
            self._fail(GARBLED)

    def _take(self, line: bytes) -> None:
        """Raises ValueError if the line is damaged, or shows that another was lost."""
        _, framed, _ = line.split(self._marker)
        number, index, mark, size, escaped = framed[1:-1].split(b" ", 4)
        request, text = int(number), escaped.replace(b"%0A", b"\n").replace(b"%25", b"%")
        pieces = self._pieces.setdefault(request, [])
        if (int(index), int(size)) != (len(pieces), len(text)) or mark not in (b"+", b"."):
            raise ValueError(line)
        pieces.append(text)
        if mark == b"+":
            return
        fields = _split_fields(b"".join(self._pieces.pop(request)))
        if request == 0:
            _, name, *enclosed = fields
            self._on_bell(name.decode(errors="replace"), enclosed[0] if enclosed else None)
            return
        if request in self._in_turn and self._in_turn.popleft() != request:
            raise ValueError(line)
        if (answer := self._open.get(request)) and not answer.done():
            answer.set_result(fields)

    async def _send_heartbeats(self) -> None:
        """Beats are counted, not timed: a scheduler that was itself stopped blames no host."""
        while self._silent_beats < MISSED_HEARTBEATS:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._silent_beats += 1
            self._request("ping", ())
        self._fail(f"no answer for {HEARTBEAT_SECONDS * MISSED_HEARTBEATS:.0f} s")

    def _fail(self, problem: str) -> None:
        if self.failure:
            return
        self.failure = f"{self.host}: {problem}"
        for answer in self._open.values():
            if not answer.done():
                answer.set_exception(Unreachable(self.failure))
        self._on_lost()


def _for_bash(text: str) -> bytes:
    """Bash cannot hold a NUL."""
    return text.encode(errors="surrogateescape").replace(b"\0", b"")


def _split_fields(data: bytes) -> list[bytes]:
    fields, start = [], 0
    while start < len(data):
        colon = data.index(b":", start)
        start = colon + 1 + abs(int(data[start:colon]))
        fields.append(data[colon + 1 : start])
    if start != len(data):
        raise ValueError(data)
    return fields
