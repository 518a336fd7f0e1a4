"""The control socket. Whatever a client does, or fails to do, ends at most its own connection."""

from __future__ import annotations

import asyncio
import logging
import os
import socket
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.protocol import wire
from workflow.protocol.address import is_abstract, is_own_user, short_address
from workflow.protocol.wire import Call
from workflow.rundir.claim import Claim
from workflow.rundir.paths import RunDir

log = logging.getLogger(__name__)

# Leaves descriptors for jobs under `ulimit -n 1024`.
MOST_CLIENTS = 256
SLOW_READER_SECONDS = 120.0
PARTING_SECONDS = 1.0

Answerer = Callable[[Call], AsyncGenerator[object, None]]


class ControlServer:
    """It listens from the start, so clients queue until `open`."""

    def __init__(self, claim: Claim, answer: Answerer) -> None:
        self._claim = claim
        self._answer = answer
        self._socket = _listen(claim.contact.socket)
        self._server: asyncio.Server | None = None
        self._clients: set[asyncio.Task[None]] = set()
        # Those that owe a request, or have yet to read an answer; the longest waited for first.
        self._idle: dict[asyncio.StreamWriter, None] = {}
        self._closing = False

    async def open(self) -> None:
        self._server = await asyncio.start_server(
            self._accept,
            sock=self._socket,
            limit=wire.MAX_REQUEST_BYTES,
            backlog=MOST_CLIENTS // 2,
        )
        # asyncio takes its backlog both as the queue's length and as how many to accept at once.
        self._socket.listen(socket.SOMAXCONN)

    async def close(self) -> None:
        """Let the answers that are ready go out."""
        self._closing = True
        # Without the claim, a socket of this name is another scheduler's.
        if self._claim.holds() and not is_abstract(address := self._claim.contact.socket):
            Path(address).unlink(missing_ok=True)
        (self._server or self._socket).close()
        for writer in self._idle:
            writer.close()
        if self._clients:
            _, late = await asyncio.wait(self._clients, timeout=PARTING_SECONDS)
            for client in late:
                client.cancel()
            await asyncio.gather(*late, return_exceptions=True)

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # An abstract socket has no folder whose mode keeps others out.
        if not is_own_user(writer.get_extra_info("socket")):
            _turn_away(writer, "only the run's owner may use this socket")
            return
        if len(self._clients) >= MOST_CLIENTS:
            if not self._idle:
                _turn_away(writer, f"the scheduler is busy with {MOST_CLIENTS} clients; try again")
                return
            laggard = next(iter(self._idle))
            del self._idle[laggard]
            laggard.transport.abort()
        self._idle[writer] = None
        client = asyncio.create_task(self._serve(reader, writer))
        self._clients.add(client)
        client.add_done_callback(self._clients.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        # So that a drained stream has nothing left to lose when it is closed.
        writer.transport.set_write_buffer_limits(0)
        try:
            with suppress(OSError, EOFError):
                while not self._closing and await self._serve_one(reader, writer):
                    pass
        except Exception:
            # The client learns of it, since its connection ends.
            log.exception("cannot serve a client")
        finally:
            self._idle.pop(writer, None)
            writer.transport.abort()

    async def _serve_one(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> bool:
        """Whether the client may go on. After garbage, it may not."""
        self._idle[writer] = None
        try:
            try:
                line = await reader.readuntil()
            except asyncio.LimitOverrunError:
                raise wire.too_large() from None
            call = wire.decode_call(line)
        except wire.ProtocolError as error:
            await self._send(writer, wire.encode_error(error))
            return False
        self._idle.pop(writer, None)
        async with aclosing(self._encoded_answers(call)) as answers:
            async for answer in answers:
                await self._send(writer, answer)
        # A client that sends requests without pause takes turns with the rest.
        await asyncio.sleep(0)
        return True

    async def _encoded_answers(self, call: Call) -> AsyncGenerator[bytes, None]:
        try:
            async with aclosing(self._answer(call)) as results:
                async for result in results:
                    yield wire.encode_result(result)
        except WeirError as error:
            yield wire.encode_error(error)
        except Exception as error:
            log.exception("cannot answer the %s %r", call.method, call.name[:80])
            yield wire.encode_error(f"the scheduler cannot answer that: {error!r}")

    async def _send(self, writer: asyncio.StreamWriter, line: bytes) -> None:
        self._idle[writer] = None
        writer.write(line)
        async with asyncio.timeout(SLOW_READER_SECONDS):
            await writer.drain()
        self._idle.pop(writer, None)


def choose_address(run: RunDir, *, unique: bool = False) -> str:
    """`.service/socket` or, where the file system cannot hold a socket, an abstract name."""
    name = f"weir-{os.urandom(16).hex()}"
    trial = run.service / name
    try:
        with socket.socket(socket.AF_UNIX) as link, short_address(trial) as address:
            link.bind(address)
        trial.unlink()
    except OSError:
        return f"@{name}"
    return f"{run.socket}.{os.urandom(6).hex()}" if unique else str(run.socket)


def _listen(address: str) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX)
    try:
        with short_address(address) as short:
            listener.bind(short)
        if not is_abstract(address):
            os.chmod(address, 0o600)
        listener.listen(socket.SOMAXCONN)
    except OSError as error:
        listener.close()
        raise WeirError(f"cannot make the control socket {address}: {error.strerror}") from None
    return listener


def _turn_away(writer: asyncio.StreamWriter, reason: str) -> None:
    writer.write(wire.encode_error(reason))
    writer.close()
