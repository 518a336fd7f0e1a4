"""The routes that read logs: a piece, a search, and the whole file."""

from __future__ import annotations

import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from dataclasses import dataclass
from typing import Annotated, TypeVar
from urllib.parse import quote

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from workflow.client import Subject, WeirError
from workflow.client.browse.logs import Log
from workflow.client.threads import chunks_in_thread
from workflow.web import limits
from workflow.web.calls import Call, Count, Name, OfTasks, Services, error_response, subject_of
from workflow.web.limits import Refused
from workflow.web.tokens import Token

Value = TypeVar("Value")

# The others hold a job's script and environment, and the scheduler's log has broadcasts' values.
_FOR_VIEWERS = ("job.out", "job.err", "job.status")
_CHECK_SECONDS = 1.0


class OfLog(OfTasks, frozen=True, kw_only=True):
    """With no task, the scheduler's log."""

    file: Name = "job.out"

    def subject(self, may_steer: bool) -> Subject:
        """Raises unless that role may read the file."""
        subject = subject_of(self.split()[1] or "")
        if not may_steer and not (subject.task and self.file in _FOR_VIEWERS):
            raise Refused(403, f"a viewer may read only a job's {', '.join(_FOR_VIEWERS)}")
        return subject


class _Piece(OfLog, frozen=True, kw_only=True):
    start: Count | None = None
    end: Count | None = None


class _Search(OfLog, frozen=True, kw_only=True):
    text: Annotated[str, Meta(min_length=1, max_length=limits.SEARCH_CHARACTERS)]
    start: Count = 0


async def _read(call: Call, asked: OfLog, read: Callable[[Log], Value]) -> Value:
    subject = asked.subject(call.token.may_steer)
    async with call.services.runs.using(asked.split()[0]) as run:
        return await run.from_host(lambda folder: read(Log(folder, subject, asked.file)))


async def answer_piece(call: Call) -> Response:
    asked = call.query(_Piece)
    if (start := asked.start) is None:
        return call.answer(await _read(call, asked, lambda log: log.piece_before(asked.end)))
    if asked.end is not None:
        raise Refused(400, 'give "start" or "end", not both')
    return call.answer(await _read(call, asked, lambda log: log.piece_from(start)))


async def answer_search(call: Call) -> Response:
    asked = call.query(_Search)
    return call.answer(await _read(call, asked, lambda log: log.search(asked.text, asked.start)))


@dataclass(frozen=True)
class _Download:
    token: Token
    log: Log
    name: str
    made_at: float


class Downloads:
    """A browser can send no header with a download, so it first gets a ticket that works once."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._tickets: dict[str, _Download] = {}
        self._under_way = 0

    async def answer_whole(self, call: Call) -> Response:
        return self._stream(await self._prepare(call))

    async def answer_ticket(self, call: Call) -> Response:
        download, ticket = await self._prepare(call), secrets.token_urlsafe(32)
        self._drop_old_tickets()
        self._tickets[ticket] = download
        return call.answer({"url": f"download/{ticket}"})

    async def redeem(self, request: Request) -> Response:
        self._drop_old_tickets()
        try:
            if (download := self._tickets.pop(request.path_params["ticket"], None)) is None:
                raise Refused(401, f"this link works once, within {limits.TICKET_SECONDS} s")
            await self._services.access.confirm(download.token)
            return self._stream(download)
        except Refused as error:
            return error_response(error)

    def _drop_old_tickets(self) -> None:
        since = time.monotonic() - limits.TICKET_SECONDS
        self._tickets = {key: each for key, each in self._tickets.items() if each.made_at > since}

    async def _prepare(self, call: Call) -> _Download:
        def found(log: Log) -> Log:
            # Once the answer has begun, it is too late to say that there is no such file.
            log.piece_from(0)
            return log

        asked = call.query(OfLog)
        workflow, task = asked.split()
        parts = [workflow, task, asked.file] if task else [workflow, "scheduler.log"]
        name = "_".join(parts).replace("/", "_")
        return _Download(call.token, await _read(call, asked, found), name, time.monotonic())

    def _stream(self, download: _Download) -> Response:
        if self._under_way >= limits.DOWNLOADS:
            raise Refused(429, f"at most {limits.DOWNLOADS} logs can be downloaded at once")
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(download.name, safe='')}",
            "Cache-Control": "no-store",
        }
        response = _Counted(self._chunks(download), 200, headers, "application/octet-stream")
        response.count = self._count
        return response

    def _count(self, step: int) -> None:
        self._under_way += step

    async def _chunks(self, download: _Download) -> AsyncIterator[bytes]:
        checked_at = time.monotonic()
        async with aclosing(chunks_in_thread(download.log.read())) as chunks:
            async for chunk in chunks:
                if time.monotonic() > checked_at + _CHECK_SECONDS:
                    await self._services.access.confirm(download.token)
                    checked_at = time.monotonic()
                yield chunk


class _Counted(StreamingResponse):
    count: Callable[[int], None]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self.count(1)
        try:
            await super().__call__(scope, receive, send)
        except (WeirError, OSError) as error:
            # The answer is left unfinished, so the browser does not take the file for whole.
            logging.getLogger(__name__).warning("a download was cut short: %s", error)
        finally:
            self.count(-1)
