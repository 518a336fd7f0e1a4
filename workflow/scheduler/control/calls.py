"""What each call of the control protocol leads to."""

from __future__ import annotations

import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing
from typing import TYPE_CHECKING, Any

from workflow.base.commands import Prune, ReloadRequest
from workflow.base.queries import (
    Query,
    WhyQuery,
)
from workflow.pool.model.messages import Reply
from workflow.protocol.decoding import decode_command, decode_query
from workflow.protocol.messages import CommandReply
from workflow.protocol.watch import WATCH, encode_update
from workflow.protocol.wire import Call, Method, ProtocolError

if TYPE_CHECKING:
    from workflow.scheduler.broker import RequestBroker
    from workflow.scheduler.control.reloading import Reloader
    from workflow.scheduler.control.watch import Watchers
    from workflow.scheduler.effects.resources import Resources

log = logging.getLogger(__name__)


class Calls:
    def __init__(
        self,
        broker: RequestBroker,
        reloader: Reloader,
        watchers: Watchers,
        resources: Resources,
        prune: Callable[[Reply], Awaitable[Reply]],
    ) -> None:
        self._broker = broker
        self._reloader = reloader
        self._watchers = watchers
        self._resources = resources
        self._prune = prune

    async def answer(self, call: Call) -> AsyncGenerator[object, None]:
        if call.method == Method.COMMAND:
            yield _as_json(await self._command(call))
        elif call.method == Method.QUERY:
            yield await self._query(decode_query(call.name, call.args))
        elif call.name != WATCH.name:
            raise ProtocolError(
                "this scheduler is newer than the client; watch it with its release"
            )
        else:
            async with aclosing(self._watchers.watch()) as updates:
                async for update in updates:
                    yield encode_update(update)

    async def _query(self, query: Query) -> object:
        answer: Any = await self._broker.query(query)
        if isinstance(query, WhyQuery):
            named = {reason["task"] for reason in answer["reasons"]}
            if await self._resources.refresh_reasons(named):
                return await self._broker.query(query)
        return answer

    async def _command(self, call: Call) -> Reply:
        command = decode_command(call.name, call.args)
        if isinstance(command, ReloadRequest):
            reply = await self._reloader.reload(command, call.user)
        else:
            reply = await self._broker.send(command, user=call.user)
        if isinstance(command, Prune) and not reply.error:
            reply = await self._prune(reply)
        if reply.error:
            log.warning("%s refused (request %s): %s", call.name, reply.request, reply.error)
        return reply


def _as_json(reply: Reply) -> CommandReply:
    return {
        "request": reply.request,
        "changed": list(reply.changed),
        "unchanged": [{"task": task, "reason": reason} for task, reason in reply.unchanged],
        "unmatched": [{"pattern": pattern, "hint": hint} for pattern, hint in reply.unmatched],
        "notes": list(reply.notes),
        "error": reply.error,
        "data": dict(reply.data),
    }
