"""The connection to a live scheduler, for asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator
from typing import Any

from workflow.base.queries import Query
from workflow.client.connection import (
    DEFAULT_TIMEOUT_SECONDS,
    link_errors,
    open_socket,
    with_release_hint,
)
from workflow.client.threads import in_thread
from workflow.protocol import wire
from workflow.protocol.messages import ClientCommand, CommandReply, call_for
from workflow.protocol.watch import WATCH, Update, decode_update
from workflow.protocol.wire import Call
from workflow.rundir.paths import RunDir


class AsyncConnection:
    """Like `Connection`. Each call has a link of its own, so calls may overlap or be cancelled."""

    def __init__(self, run: RunDir, timeout: float | None = DEFAULT_TIMEOUT_SECONDS) -> None:
        self.run = run
        self._timeout = timeout

    async def command(self, command: ClientCommand, user: str = "") -> CommandReply:
        reply: CommandReply = await self._ask(call_for(command, user))
        return reply

    async def query(self, query: Query) -> Any:
        return await self._ask(call_for(query))

    async def watch(self) -> AsyncGenerator[Update, None]:
        """A snapshot, then changes, until the scheduler ends."""
        answers = self._answers(WATCH)
        try:
            async for answer in answers:
                update = decode_update(answer)
                yield update
                if update.ending:
                    return
        finally:
            await answers.aclose()

    async def _ask(self, call: Call) -> Any:
        answers = self._answers(call)
        try:
            return await anext(answers)
        finally:
            await answers.aclose()

    async def _answers(self, call: Call) -> AsyncGenerator[Any, None]:
        request = wire.encode_call(call)
        # In a thread: it reads a file that may be on a slow disk, and may log in to another host.
        link = await in_thread(open_socket, self.run, self._timeout)
        reader, writer = await asyncio.open_unix_connection(sock=link, limit=wire.MAX_ANSWER_BYTES)
        try:
            writer.write(request)
            while True:
                with link_errors(self.run, call):
                    async with asyncio.timeout(self._timeout):
                        line = await reader.readuntil()
                yield wire.decode_answer(line)
        except wire.Refusal as refusal:
            raise await in_thread(with_release_hint, self.run, refusal) from None
        finally:
            writer.transport.abort()
