"""The connection to a live scheduler, for asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Mapping
from typing import Any

from workflow.client import protocol
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS, link_errors, open_socket
from workflow.client.protocol import Call
from workflow.client.updates import Update
from workflow.rundir.paths import RunDir


class AsyncConnection:
    """Like `Connection`. Each call has a link of its own, so calls may overlap or be cancelled."""

    def __init__(self, run: RunDir, timeout: float | None = DEFAULT_TIMEOUT_SECONDS) -> None:
        self.run = run
        self._timeout = timeout

    async def command(self, name: str, args: Mapping[str, Any] | None = None) -> dict[str, Any]:
        reply: dict[str, Any] = await self._ask(Call("command", name, args or {}))
        return reply

    async def query(self, name: str, args: Mapping[str, Any] | None = None) -> Any:
        return await self._ask(Call("query", name, args or {}))

    async def watch(self) -> AsyncGenerator[Update, None]:
        """A snapshot, then changes, until the scheduler ends."""
        answers = self._answers(Call("watch", "", {}))
        try:
            async for answer in answers:
                update = Update.from_json(answer)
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
        request = protocol.encode_call(call)
        # In a thread: it reads a file that may be on a slow disk, and may log in to another host.
        link = await asyncio.to_thread(open_socket, self.run, self._timeout)
        reader, writer = await asyncio.open_unix_connection(
            sock=link, limit=protocol.MAX_ANSWER_BYTES
        )
        try:
            writer.write(request)
            while True:
                with link_errors(self.run, call):
                    async with asyncio.timeout(self._timeout):
                        line = await reader.readuntil()
                yield protocol.decode_answer(line)
        finally:
            writer.transport.abort()
