"""Where commands wait for their replies, and queries for a pool that is committed."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from workflow import __version__
from workflow.base.commands import Command
from workflow.base.errors import WeirError
from workflow.base.queries import (
    PingQuery,
    Query,
)
from workflow.base.states import RunState
from workflow.pool.model.messages import Reload, Reply, Request, RunContext
from workflow.protocol.messages import PingReply

if TYPE_CHECKING:
    from workflow.pool.pool import Pool
    from workflow.scheduler.inbox import Inbox


def new_request_id() -> str:
    return os.urandom(6).hex()


class RequestBroker:
    def __init__(self, pool: Pool, context: RunContext, inbox: Inbox) -> None:
        self._pool = pool
        self._context = context
        self._inbox = inbox
        self._waiting: dict[str, asyncio.Future[Reply]] = {}
        self._questions: list[tuple[Callable[[], object], asyncio.Future[Any]]] = []
        self._committed = False
        self._taking_commands = True
        self._closed = False

    def send(
        self, command: Command | Reload, request: str | None = None, user: str = ""
    ) -> asyncio.Future[Reply]:
        """The reply comes after the commit. The command stands even if nobody waits for it."""
        request = request or new_request_id()
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        if self._taking_commands:
            self._waiting[request] = reply
            self._inbox.put_request(Request(request, command, user or self._context.user))
        else:
            reply.set_result(Reply(request, error="the scheduler is exiting; nothing was done"))
        return reply

    def deliver(self, reply: Reply) -> None:
        waiting = self._waiting.pop(reply.request, None)
        if waiting and not waiting.done():
            waiting.set_result(reply)

    async def query(self, question: Query) -> Any:
        return await self.between_steps(lambda: self._look_up(question))

    async def between_steps(self, look_up: Callable[[], object]) -> Any:
        """Call it when the pool is as it was committed. Raises WeirError if it never will be."""
        if self._closed:
            raise self._gone()
        answer: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._questions.append((look_up, answer))
        if self._committed:
            self._answer_questions()
        return await answer

    @contextmanager
    def committing(self) -> Iterator[None]:
        """Hold queries back. After a failure they stay held: the pool is not to be trusted."""
        self._committed = False
        yield
        self._committed = True
        if self._questions:
            self._answer_questions()

    def stop_taking_commands(self) -> None:
        self._taking_commands = False
        for request in list(self._waiting):
            error = (
                "the scheduler ended before it could answer"
                f"\n  `weir events {self._context.workflow_id} --request {request}`"
                " shows what, if anything, was done"
            )
            self.deliver(Reply(request, error=error))

    def close(self) -> None:
        self.stop_taking_commands()
        self._closed = True
        for _, answer in self._questions:
            if not answer.done():
                answer.set_exception(self._gone())

    def _gone(self) -> WeirError:
        return WeirError(f"the scheduler of {self._context.workflow_id} is exiting")

    def _answer_questions(self) -> None:
        questions, self._questions = self._questions, []
        for look_up, answer in questions:
            if not answer.done():
                try:
                    answer.set_result(look_up())
                except Exception as error:
                    answer.set_exception(error)

    def _look_up(self, question: Query) -> object:
        if isinstance(question, PingQuery):
            return self._ping()

        return self._pool.query(question, time.time())

    def _ping(self) -> PingReply:
        pool, context = self._pool, self._context
        return {
            "workflow": context.workflow_id,
            "condition": pool.condition,
            "cause": pool.stall_cause if pool.condition == RunState.STALLED else None,
            "attention": pool.attention(time.time()),
            "version": pool.version,
            "host": context.host,
            "pid": os.getpid(),
            "uuid": context.uuid,
            "release": __version__,
            "mode": context.mode,
        }
