"""A blocking connection to a live scheduler, here or on another host that shares the run."""

from __future__ import annotations

import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from workflow import __version__
from workflow.base.errors import WeirError
from workflow.base.queries import PingQuery, PoolQuery
from workflow.client.errors import Disconnected, NotRunning, TimedOut
from workflow.protocol import address, wire
from workflow.protocol.messages import ClientCommand, CommandReply, PingReply, call_for
from workflow.protocol.wire import Call, Method
from workflow.rundir.contact import live_contact
from workflow.rundir.paths import RunDir

if TYPE_CHECKING:
    from workflow.protocol.watch import Update

# Long, because reload, poll and kill are answered when they are done.
DEFAULT_TIMEOUT_SECONDS = 300.0
_HINT_SECONDS = 5.0


def open_socket(run: RunDir, timeout: float | None = DEFAULT_TIMEOUT_SECONDS) -> socket.socket:
    """A connected socket that leads to the run's scheduler."""
    contact = live_contact(run)
    if contact is None:
        raise NotRunning(run)
    if not contact.is_local:
        from workflow.client.relay import open_relay

        return open_relay(run, contact, timeout)
    link = socket.socket(socket.AF_UNIX)
    link.settimeout(timeout)
    try:
        address.connect(link, contact.socket)
    except OSError as error:
        link.close()
        if isinstance(error, FileNotFoundError | ConnectionRefusedError):
            raise NotRunning(run) from None
        raise Disconnected(f"cannot reach the scheduler of {run.id}: {error}") from None
    return link


@contextmanager
def link_errors(run: RunDir, call: Call) -> Iterator[None]:
    """Explain a link that broke or fell silent during a call."""
    doubt = ""
    if call.method == Method.COMMAND:
        doubt = f"\n  the command may have been applied all the same: see `weir events {run.id}`"
    try:
        yield
    except TimeoutError:
        problem = "did not answer in time, and may be frozen or overloaded"
        raise TimedOut(f"the scheduler of {run.id} {problem}{doubt}") from None
    except (OSError, EOFError):
        raise Disconnected(f"lost the connection to the scheduler of {run.id}{doubt}") from None


def with_release_hint(run: RunDir, refusal: wire.Refusal) -> wire.Refusal:
    """A scheduler of another release may refuse a request only because it is new to it."""
    try:
        with Connection(run, _HINT_SECONDS) as connection:
            release = connection.ping()["release"]
    except WeirError:
        return refusal
    if release == __version__:
        return refusal
    return wire.Refusal(
        f"{refusal}\n  the scheduler is Weir {release}, and this is Weir {__version__}"
        f"\n  to change over and keep its jobs: `weir stop --now {run.id}`, `weir play {run.id}`"
    )


class Connection:
    """One request at a time. It connects at first use, and again after any break.

    Each method may raise NotRunning, Disconnected or wire.Refusal, which are all WeirErrors.
    """

    def __init__(self, run: RunDir, timeout: float | None = DEFAULT_TIMEOUT_SECONDS) -> None:
        self.run = run
        self._timeout = timeout
        self._link: socket.socket | None = None
        self._received = bytearray()

    def command(self, command: ClientCommand, user: str = "") -> CommandReply:
        """Send a command, and return its reply once that is committed."""
        reply: CommandReply = self.call(call_for(command, user))
        return reply

    def query(self, query: PoolQuery) -> Any:
        return self.call(call_for(query))

    def ping(self) -> PingReply:
        reply: PingReply = self.call(call_for(PingQuery()))
        return reply

    def watch(self) -> Iterator[Update]:
        """A snapshot, then changes, until the scheduler ends. This uses up the connection."""
        from workflow.protocol.watch import WATCH, decode_update

        try:
            update = decode_update(self.call(WATCH))
            yield update
            while update.ending is None:
                with link_errors(self.run, WATCH):
                    line = self._read_line()
                update = decode_update(wire.decode_answer(line))
                yield update
        finally:
            self.close()

    def set_timeout(self, timeout: float | None) -> None:
        self._timeout = timeout
        if self._link:
            self._link.settimeout(timeout)

    def close(self) -> None:
        if self._link:
            self._link.close()
        self._link = None
        self._received.clear()

    def __enter__(self) -> Connection:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def call(self, call: Call) -> Any:
        request = wire.encode_call(call)
        if self._link and self._was_closed(self._link):
            self.close()
        self._link = self._link or open_socket(self.run, self._timeout)
        try:
            with link_errors(self.run, call):
                self._link.sendall(request, socket.MSG_NOSIGNAL)
                line = self._read_line()
        except BaseException:
            # A late answer must never be taken for that of the next request.
            self.close()
            raise
        try:
            return wire.decode_answer(line)
        except wire.Refusal as refusal:
            if call == call_for(PingQuery()):
                raise
            raise with_release_hint(self.run, refusal) from None

    @staticmethod
    def _was_closed(link: socket.socket) -> bool:
        """Between requests, only the end of the stream can make a link readable."""
        import select

        poller = select.poll()
        poller.register(link, select.POLLIN)
        return bool(poller.poll(0))

    def _read_line(self) -> bytes:
        searched = 0
        while (end := self._received.find(b"\n", searched)) < 0:
            searched = len(self._received)
            chunk = self._link.recv(1 << 18) if self._link else b""
            if not chunk or searched > wire.MAX_ANSWER_BYTES:
                raise EOFError
            self._received += chunk
        line = bytes(self._received[:end])
        del self._received[: end + 1]
        return line
