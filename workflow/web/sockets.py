"""A page's socket. It says what is on its screen, and gets the latest form of that.

The page sends `{"token"}` first, and then `{"slot", "serial", "topic", "arguments"}` to watch
something in a slot, or only `{"slot"}` to empty it. Each answer is whole, but for rows that the
slot's last answer had too, which come as their places in it. So no copy can drift, and a slow page
gets fewer answers and never a backlog. A page that misses a message's number reconnects.
"""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from starlette.websockets import WebSocket, WebSocketDisconnect

from workflow import __version__
from workflow.client.live.overview import owner
from workflow.web import limits
from workflow.web.calls import Arguments, Count, Name, Services, converted, decoded, json_text
from workflow.web.limits import Rate, Refused
from workflow.web.tokens import Token
from workflow.web.topics import TOPICS
from workflow.web.watching import Answer, Watch, Watching

_BEAT_SECONDS = 1.0
# Close codes from here up are the application's. The rest of the code is an HTTP status.
_OWN_CODES = 4000
_LONGEST_REASON = 120


class _Greeting(Arguments, frozen=True):
    token: str


class _Request(Arguments, frozen=True):
    slot: Name
    serial: Count = 0
    topic: Name | None = None
    arguments: Any = None


@dataclass
class _Slot:
    serial: int = 0
    watch: Watch | None = None
    # What is wrong with the request, in place of a watch.
    refusal: Answer | None = None
    is_owed: bool = True
    sent: Answer = Answer()  # noqa: RUF009


class Sockets:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._watching = Watching(services)
        self._count = 0
        self._waiting: dict[asyncio.Timeout, None] = {}

    async def serve(self, socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            await socket.accept()
            try:
                token = await self._services.access.identify(await self._greeting(socket))
                if self._count >= limits.SOCKETS:
                    raise Refused(503, f"at most {limits.SOCKETS} pages can be open at once")
                self._count += 1
                try:
                    await _Page(socket, token, self._services, self._watching).serve()
                finally:
                    self._count -= 1
            except Refused as refusal:
                reason = str(refusal).encode("ascii", "replace")[:_LONGEST_REASON].decode()
                # It may have gone meanwhile.
                with suppress(RuntimeError):
                    await socket.close(_OWN_CODES + refusal.status, reason)

    async def _greeting(self, socket: WebSocket) -> str:
        """Those who stay silent make way for newcomers, so they cannot keep anyone out."""
        if len(self._waiting) >= limits.WAITING_SOCKETS:
            del self._waiting[oldest := next(iter(self._waiting))]
            if not oldest.expired():
                oldest.reschedule(0)
        try:
            async with asyncio.timeout(limits.TOKEN_SECONDS) as patience:
                self._waiting[patience] = None
                return decoded(await _receive(socket), _Greeting).token
        except TimeoutError:
            raise Refused(408, f"the token must come within {limits.TOKEN_SECONDS} s") from None
        finally:
            self._waiting.pop(patience, None)


async def _receive(socket: WebSocket) -> str | bytes:
    message = await socket.receive()
    if message["type"] == "websocket.disconnect":
        raise WebSocketDisconnect
    return message.get("text") or message.get("bytes") or ""


class _Page:
    def __init__(
        self, socket: WebSocket, token: Token, services: Services, watching: Watching
    ) -> None:
        self._socket = socket
        self._token = token
        self._services = services
        self._watching = watching
        self._slots: dict[str, _Slot] = {}
        self._changed = asyncio.Event()
        self._seq = 0

    async def serve(self) -> None:
        """Raises when the page has gone, or has been refused."""
        tasks = [asyncio.create_task(work) for work in (self._read(), self._write(), self._check())]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            for slot in self._slots.values():
                self._unwatch(slot)

    async def _check(self) -> None:
        while True:
            await asyncio.sleep(_BEAT_SECONDS)
            await self._services.access.confirm(self._token)
            self._changed.set()

    async def _read(self) -> None:
        rate = Rate("messages of one page", *limits.MESSAGE_RATE)
        while True:
            message = await _receive(self._socket)
            rate.spend()
            self._take(decoded(message, _Request))

    def _take(self, request: _Request) -> None:
        slot = self._slots.setdefault(request.slot, _Slot())
        self._unwatch(slot)
        if request.topic is None:
            del self._slots[request.slot]
            return
        if len(self._slots) > limits.WATCHES_PER_SOCKET:
            raise Refused(429, f"a page can watch at most {limits.WATCHES_PER_SOCKET} things")
        slot.serial, slot.refusal, slot.is_owed = request.serial, None, True
        try:
            if request.topic not in TOPICS:
                raise Refused(400, f'there is no topic "{request.topic}"; reload the page')
            topic = converted(request.arguments, TOPICS[request.topic])
        except Refused as refusal:
            slot.refusal = Answer(error=json_text(str(refusal)))
            self._changed.set()
            return
        slot.watch = Watch(topic, self._token.may_steer, self._changed.set)
        self._watching.add(slot.watch)

    def _unwatch(self, slot: _Slot) -> None:
        if slot.watch:
            self._watching.remove(slot.watch)
        slot.watch = None

    async def _write(self) -> None:
        name = self._token.name or owner()
        hello = {"name": name, "role": self._token.role, "release": __version__}
        await self._send(f'"hello":{json_text(hello)}')
        while True:
            await self._changed.wait()
            self._changed.clear()
            updates = filter(None, (_update(*each) for each in self._slots.items()))
            await self._send(f'"updates":[{",".join(updates)}]')

    async def _send(self, fields: str) -> None:
        self._seq += 1
        try:
            await self._socket.send_text(f'{{"seq":{self._seq},"time":{time.time()},{fields}}}')
        except RuntimeError:
            # That is how the server says that it has closed the socket itself.
            raise WebSocketDisconnect from None


def _update(name: str, slot: _Slot) -> str | None:
    answer = slot.watch.latest if slot.watch else slot.refusal
    if answer is None or (answer is slot.sent and not slot.is_owed):
        return None
    # The page may have dropped the slot's rows before it asked anew.
    places = {} if slot.is_owed else {row: str(at) for at, row in enumerate(slot.sent.rows)}
    rows = ",".join(places.get(row, row) for row in answer.rows)
    slot.sent, slot.is_owed = answer, False
    return (
        f'{{"slot":{json_text(name)},"serial":{slot.serial},"error":{answer.error},'
        f'"data":{answer.data},"rows":[{rows}]}}'
    )
