"""A job in the dispatcher's care, and its queue of messages.

Others only post messages. The job's one coroutine takes them and decides, so nothing races.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Coroutine
from dataclasses import dataclass
from typing import TypeVar

from platforms.doubt import Doubt
from platforms.model import (
    JobAddress,
    JobSpec,
    Killed,
    KnownJob,
    PollAnswer,
    Polled,
    Remark,
    RemarkKind,
    Report,
)
from platforms.routing import Route

KILLED_EARLY = "killed before it was submitted"


@dataclass(frozen=True, slots=True)
class ReadStatus:
    """The status file may have grown."""

    # The whole file, if it came with the bell.
    enclosed: bytes | None = None


@dataclass(frozen=True, slots=True)
class CheckAlive:
    """The job may have ended without a word."""


@dataclass(frozen=True, slots=True)
class PollRequest:
    request: str | None


@dataclass(frozen=True, slots=True)
class KillRequest:
    request: str | None
    # Not for a kill that the dispatcher itself decided on.
    wants_answer: bool = True


JobMessage = ReadStatus | CheckAlive | PollRequest | KillRequest
Kind = TypeVar("Kind", ReadStatus, CheckAlive, PollRequest, KillRequest)
Result = TypeVar("Result")


class KilledWhileWaiting(Exception):
    pass


class LiveJob:
    def __init__(self, spec: JobSpec, emit: Callable[[Report], None], known: KnownJob | None):
        self.spec = spec
        self.id = spec.job
        self.emit = emit
        self.adopted = known is not None
        # An allocation's own job has none: it is not in the database, and its script is Weir's.
        self.has_task = True
        # These five say what the scheduler has been told.
        self.address = _address_of(known) if known else None
        self.accepted = bool(known and known.accepted)
        self.started = bool(known and known.started_at is not None)
        self.lines_read = known.lines_read if known else 0
        self.prolog_passed = bool(known and known.prolog_passed)
        # By its status file, once that has been read.
        self.started_at: float | None = None
        # The way by which it was last reached.
        self.route: Route | None = None
        # A kill stands until it has been carried out, even once it was answered with an error.
        self.must_end = False
        # What it waits for, where that is too usual to be reported. A poll is told.
        self.waiting_for = ""
        # Counts messages, so that whoever waits for something else can tell that one came.
        self.posted = 0
        self._messages: list[JobMessage] = []
        self._remarks: dict[RemarkKind, str] = {}
        self._woken = False
        self._waiter: asyncio.Future[None] | None = None

    @property
    def note(self) -> str:
        return "; ".join(self._remarks.values()) or self.waiting_for

    def post(self, message: JobMessage) -> None:
        self._messages.append(message)
        self.posted += 1
        self.must_end |= isinstance(message, KillRequest)
        self.wake()

    def take(self, kind: type[Kind], most: int | None = None) -> list[Kind]:
        """Remove the oldest messages of one kind from the queue."""
        taken: list[Kind] = []
        left: list[JobMessage] = []
        for message in self._messages:
            if isinstance(message, kind) and len(taken) != most:
                taken.append(message)
            else:
                left.append(message)
        self._messages = left
        return taken

    def count(self, kind: type[JobMessage]) -> int:
        return [*map(type, self._messages)].count(kind)

    def wake(self) -> None:
        self._woken = True
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    async def wait(self, until: float | None = None) -> None:
        """Until a message or a wake-up comes, or until that time on the loop's clock."""
        if not self._woken:
            loop = asyncio.get_running_loop()
            self._waiter = loop.create_future()
            timer = None if until is None else loop.call_at(until, self.wake)
            try:
                await self._waiter
            finally:
                if timer:
                    timer.cancel()
        self._woken = False

    def start(self, work: Coroutine[object, None, Result]) -> asyncio.Task[Result]:
        """Run the work beside the job's coroutine, which must take its result or cancel it."""
        task = asyncio.create_task(work)
        task.add_done_callback(lambda _: None if task.cancelled() else self.wake())
        return task

    async def unless_killed(self, work: Coroutine[object, None, Result]) -> Result:
        task = self.start(work)
        try:
            while not task.done():
                if self.must_end:
                    raise KilledWhileWaiting
                await self.wait()
            return task.result()
        finally:
            task.cancel()

    def remark(self, kind: RemarkKind, text: str) -> bool:
        """Say why the job is where it is. Empty text withdraws it. Returns whether it is news."""
        if self._remarks.get(kind, "") == text:
            return False
        if text:
            self._remarks[kind] = text
        else:
            del self._remarks[kind]
        self.emit(Remark(self.id, kind, text))
        return True

    def withdraw_remarks(self, keep: RemarkKind | None = None) -> None:
        for kind in [kind for kind in self._remarks if kind is not keep]:
            self.remark(kind, "")

    def report_doubt(self, doubt: Doubt) -> bool:
        """Give the reason to all who ask. Returns whether it is a new one."""
        self.withdraw_remarks(keep=doubt.kind)
        is_news = self.remark(doubt.kind, str(doubt))
        self.answer_polls(PollAnswer.UNKNOWN, str(doubt))
        when = "its host answers" if doubt.kind is RemarkKind.UNREACHABLE else "that is possible"
        self.answer_kills(f"{doubt}; the job will be killed once {when}")
        return is_news

    def answer_polls(self, state: PollAnswer, note: str = "", most: int | None = None) -> None:
        for poll in self.take(PollRequest, most):
            self.emit(Polled(self.id, state, note, poll.request))

    def answer_kills(self, error: str = "") -> None:
        for kill in self.take(KillRequest):
            if kill.wants_answer:
                self.emit(Killed(self.id, error, kill.request))


def _address_of(known: KnownJob) -> JobAddress | None:
    if known.address or not (known.platform and known.host):
        return known.address
    return JobAddress(known.platform, known.host, runner_id=known.runner_id or "")
