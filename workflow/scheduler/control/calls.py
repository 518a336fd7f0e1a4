"""What each call of the control protocol leads to."""

from __future__ import annotations

import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from workflow.client.protocol import Call
from workflow.pool.messages import Reply
from workflow.scheduler.decoding import AskReload, decode_command

if TYPE_CHECKING:
    from workflow.scheduler.broker import Desk
    from workflow.scheduler.control.reloading import Reloader
    from workflow.scheduler.control.watch import Watchers
    from workflow.scheduler.effects.resources import Resources

log = logging.getLogger(__name__)


class Calls:
    def __init__(
        self, desk: Desk, reloader: Reloader, watchers: Watchers, resources: Resources
    ) -> None:
        self._desk = desk
        self._reloader = reloader
        self._watchers = watchers
        self._resources = resources

    async def answer(self, call: Call) -> AsyncGenerator[object, None]:
        if call.method == "command":
            yield _as_json(await self._command(call))
        elif call.method == "query":
            yield await self._query(call)
        else:
            async with aclosing(self._watchers.watch()) as updates:
                async for update in updates:
                    yield update._asdict()

    async def _query(self, call: Call) -> object:
        answer: Any = await self._desk.query(call.name, call.args)
        if call.name == "why":
            named = {reason["task"] for reason in answer["reasons"]}
            if await self._resources.refresh_reasons(named):
                return await self._desk.query(call.name, call.args)
        return answer

    async def _command(self, call: Call) -> Reply:
        command = decode_command(call.name, call.args)
        if isinstance(command, AskReload):
            reply = await self._reloader.reload(command)
        else:
            reply = await self._desk.send(command)
        if reply.error:
            log.warning("%s refused (request %s): %s", call.name, reply.request, reply.error)
        return reply


def _as_json(reply: Reply) -> dict[str, object]:
    return {
        "request": reply.request,
        "changed": reply.changed,
        "unchanged": [{"task": task, "reason": reason} for task, reason in reply.unchanged],
        "unmatched": [{"pattern": pattern, "hint": hint} for pattern, hint in reply.unmatched],
        "notes": reply.notes,
        "error": reply.error,
        "data": dict(reply.data),
    }
