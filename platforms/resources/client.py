"""A scheduler's client of the ledger. Nothing here blocks the event loop.

Calls queue up and go in batches: on the loop if that waits for nothing, or else to one worker
thread. If the ledger cannot be used, the waiting requests are told why and the batch is tried
again, so no call is lost.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from platforms.concurrency import Tasks
from platforms.model import (
    Alloc,
    Answer,
    Blocked,
    BlockKind,
    CancelRequest,
    FreeGrant,
    JobId,
    Platform,
    RunInfo,
)
from platforms.resources.calls import (
    BindJob,
    DeclarePlatforms,
    DrainNodes,
    JoinLedger,
    LeaveLedger,
    LedgerCall,
)
from platforms.resources.errors import LedgerError
from platforms.resources.layout import LedgerPaths

if TYPE_CHECKING:
    from platforms.resources.account import Account

log = logging.getLogger(__name__)
RETRY_SECONDS = 2.0

# The answers to a batch of calls, and the reasons that were asked for.
Outcome = tuple[list[Answer], list[Blocked | None]]


class LedgerClient:
    """Use it inside a running loop, `hello` first. `emit` is called on that loop.

    With `private`, jobs are placed on a copy of the inventory in memory.
    """

    def __init__(
        self, run_root: Path, run: RunInfo, emit: Callable[[Answer], None], private: bool = False
    ) -> None:
        self._layout = None if private else LedgerPaths(run_root)
        self._run = run
        self._emit = emit
        self._calls: list[LedgerCall] = []
        self._binds: list[tuple[str, asyncio.Future[bool]]] = []
        self._questions: list[tuple[str, asyncio.Future[Blocked | None]]] = []
        self._account: Account | None = None
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="ledger")
        self._tasks = Tasks()
        self._worker: asyncio.Task[None] | None = None
        self._timer: asyncio.TimerHandle | None = None
        self._bell: int | None = None
        self._due = False
        self._closed = False
        self._failure_reasons: dict[str, Blocked] = {}
        self._failure = ""

    def hello(
        self, platforms: Sequence[Platform], granted: Sequence[str], waiting: Sequence[Alloc]
    ) -> None:
        """Keep the tickets that the run's database needs, and free the run's other grants.

        One of those that has a job is kept, and answered by Forgotten.
        Each of `waiting` is answered again. One of `granted` is answered, by Evicted, only if it
        had no job yet and went to another run while this one was down.
        """
        calls: list[LedgerCall] = [
            DeclarePlatforms(tuple(platforms), time.time()),
            JoinLedger(tuple(granted), tuple(waiting)),
        ]
        if granted or waiting or self._ledger_exists():
            self._send(calls)
        else:
            self._calls += calls

    def set_inventory(self, platforms: Sequence[Platform]) -> None:
        """Replace the platforms given before. Those that Weir does not place are ignored."""
        self._calls.append(DeclarePlatforms(tuple(platforms), time.time()))
        if self._account or self._ledger_exists():
            self._wake()

    def alloc(self, allocs: Sequence[Alloc]) -> None:
        """Each is answered by Granted, or by Blocked and later by Granted."""
        self._send(allocs)

    def cancel(self, tickets: Sequence[str]) -> None:
        """Withdraw waiting requests. A grant that crosses this still arrives and must be freed."""
        self._send(map(CancelRequest, tickets))

    def free(self, tickets: Sequence[str], job: JobId | None = None) -> None:
        """Each is answered by Freed, whether or not the ledger still knows it."""
        self._send(FreeGrant(ticket, job) for ticket in tickets)

    def drain(self, platform: str, nodes: Sequence[str], reason: str) -> None:
        """Drain nodes after a failed prolog or epilog. An earlier reason stays."""
        self._send([DrainNodes(platform, tuple(nodes), reason)])

    async def bind(self, ticket: str, job_id: JobId) -> bool:
        """Record the grant's job, before submitting it. False: it is revoked, so do not submit."""
        if self._closed:
            raise LedgerError("the resource ledger is closed")
        reply: asyncio.Future[bool] = asyncio.get_running_loop().create_future()
        self._binds.append((ticket, reply))
        self._send([BindJob(ticket, job_id)])
        return await reply

    async def explain(self, ticket: str) -> Blocked | None:
        """Why the request waits at this moment; None if it does not wait."""
        if self._closed:
            return None
        reply: asyncio.Future[Blocked | None] = asyncio.get_running_loop().create_future()
        self._questions.append((ticket, reply))
        self._wake()
        return await reply

    async def close(self) -> None:
        """Send what is queued and withdraw the waiting requests. Grants stay."""
        if self._closed:
            return
        if self._account or self._worker:
            self._send([LeaveLedger()])
        self._closed = True
        if self._worker:
            # It is cancelled if the run has been lost.
            await asyncio.wait([self._worker])
        loop = asyncio.get_running_loop()
        if self._timer:
            self._timer.cancel()
        if self._bell is not None:
            loop.remove_reader(self._bell)
        if self._account:
            await loop.run_in_executor(self._thread, self._account.close)
        for _, reply in self._binds:
            reply.cancel()
        self._thread.shutdown(wait=False)

    def _ledger_exists(self) -> bool:
        return self._layout is not None and self._layout.has_ledger()

    def _send(self, calls: Iterable[LedgerCall]) -> None:
        if batch := list(calls):
            self._calls += batch
            self._wake()

    def _wake(self) -> None:
        self._due = True
        if self._worker is None and not self._closed:
            self._worker = self._tasks.start(self._work())

    def _hear_bell(self) -> None:
        assert self._account and self._account.bell
        self._account.bell.silence()
        self._wake()

    async def _work(self) -> None:
        try:
            while self._due:
                self._due = False
                await self._exchange()
        finally:
            self._worker = None

    async def _exchange(self) -> None:
        calls, self._calls = self._calls, []
        questions, self._questions = self._questions, []
        binds = len(self._binds)
        asked = [ticket for ticket, _ in questions]
        try:
            answers, reasons = await self._step_somewhere(calls, asked)
        except Exception as error:
            self._calls[:0] = calls
            self._report_failure(error)
            reasons = [self._failure_reasons.get(ticket) for ticket in asked]
            self._set_timer(RETRY_SECONDS)
        else:
            self._failure, self._failure_reasons = "", {}
            self._deliver(answers, binds)
        for (_, reply), reason in zip(questions, reasons, strict=True):
            if not reply.done():
                reply.set_result(reason)

    async def _step_somewhere(self, calls: list[LedgerCall], asked: list[str]) -> Outcome:
        """A trip to the thread takes longer than a quick step, and a freed core idles meanwhile."""
        if self._account and not self._failure and self._account.can_be_quick(calls, time.time()):
            # It is locked, or has a fault that the thread meets too.
            with suppress(LedgerError):
                return self._step(calls, asked, quick=True)
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._step, calls, asked)

    def _step(self, calls: list[LedgerCall], asked: list[str], quick: bool = False) -> Outcome:
        if self._account is None:
            from platforms.resources.account import Account

            self._run.tenure.require()
            self._account = Account(self._layout, self._run)
        if self._failure:
            self._account.forget_reasons()
        now = time.time()
        answers = self._account.step(calls, now, quick=quick)
        return answers, [self._account.explain(ticket, now) for ticket in asked]

    def _deliver(self, answers: list[Answer], binds: int) -> None:
        account = self._account
        assert account
        if self._bell is None and account.bell:
            self._bell = account.bell.fileno()
            asyncio.get_running_loop().add_reader(self._bell, self._hear_bell)
        self._set_timer(account.seconds_to_next_step(time.time()))
        for answer in answers:
            self._emit(answer)
        for ticket, reply in self._binds[:binds]:
            if not reply.done():
                reply.set_result(ticket not in account.revoked)
        del self._binds[:binds]

    def _report_failure(self, error: Exception) -> None:
        if str(error) != self._failure:
            self._failure, self._failure_reasons = str(error), {}
            log.error("%s", error, exc_info=None if isinstance(error, LedgerError) else error)
        tickets = list(self._account.waiting) if self._account else []
        for call in self._calls:
            if isinstance(call, Alloc):
                tickets.append(call.ticket)
            elif isinstance(call, JoinLedger):
                tickets += [alloc.ticket for alloc in call.waiting]
        for ticket in tickets:
            if ticket not in self._failure_reasons:
                self._failure_reasons[ticket] = Blocked(ticket, BlockKind.RESOURCES, self._failure)
                self._emit(self._failure_reasons[ticket])

    def _set_timer(self, seconds: float | None) -> None:
        if self._timer:
            self._timer.cancel()
        loop = asyncio.get_running_loop()
        self._timer = None if seconds is None else loop.call_later(seconds, self._wake)
