"""Keeps a board true to one run: from its scheduler if it has one, and else from its database.

It never gives up. Any failure shows as `disconnected`, with the reason, and it tries again.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import Callable, Coroutine, Sequence
from contextlib import aclosing, suppress
from dataclasses import replace
from weakref import WeakSet

from workflow.base.errors import WeirError
from workflow.base.queries import PingQuery
from workflow.base.states import Ending, RunState
from workflow.client.async_connection import AsyncConnection
from workflow.client.errors import NotRunning, TimedOut
from workflow.client.live import definitions, stored
from workflow.client.live.board import Board, Families, TaskNode
from workflow.client.live.outline import Outline
from workflow.client.live.records import LiveStatus
from workflow.client.live.worker import WorkerProcess, describe_error
from workflow.client.records import Concern, concerns_from
from workflow.client.threads import in_thread
from workflow.protocol.watch import TaskUpdate, Update, job_update
from workflow.rundir.contact import read_contact
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.watching import Position

# The event loop gets a turn after this many rows.
_ROWS_PER_BATCH = 400
_POLL_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 5.0
# How long the first rows wait for a scheduler, and for the families.
_FIRST_WAIT_SECONDS = 0.6
# A silent connection is kept this long, since each new one costs a frozen scheduler a snapshot.
_CONNECTION_SECONDS = 60.0


class Feed:
    def __init__(
        self, run: RunDir, worker: WorkerProcess, silence: float, on_change: Callable[[], None]
    ) -> None:
        self.board = Board()
        # The cycle that a viewer is in stays on the board, however long ago it finished.
        self.outlines: WeakSet[Outline] = WeakSet()
        self._run = run
        self._worker = worker
        self._silence_seconds = silence
        self._on_change = on_change
        self._status = LiveStatus()
        self._heard_at = time.monotonic()
        self._stall_cause = ""
        self._attention: tuple[Concern, ...] = ()
        # Set while the board is as the database had it at this position.
        self._stored_position: Position | None = None
        self._families: Families = {}
        self._families_version: int | None = None
        self._families_read = asyncio.Event()
        # Held while the board changes, and while a thread copies it.
        self._board_lock = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    @property
    def status(self) -> LiveStatus:
        status, silence = self._status, time.monotonic() - self._heard_at
        if self._attention:
            status = replace(status, attention=self._attention)
        if status.is_connected and silence > self._silence_seconds:
            note = f"no answer from its scheduler for {silence:.0f} s"
            return replace(status, state=RunState.DISCONNECTED, note=note, is_connected=False)
        if status.state is RunState.STALLED:
            return replace(status, note=self._stall_cause)
        return status

    def start(self) -> None:
        for work in (self._follow(), self._report_silence()):
            self._spawn(work)

    async def stop(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def keep_jobs_of(self, task: TaskNode) -> None:
        """Read a task's earlier jobs in the background, and keep them from then on."""

        async def read() -> None:
            with suppress(WeirError):
                for row in await in_thread(stored.jobs, self._run, task.subject):
                    jobs.setdefault(row.submit, job_update(row))
                self._on_change()

        if task.jobs is None:
            task.jobs = jobs = {task.job.submit: task.job} if task.job else {}
            self._spawn(read())

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _report_silence(self) -> None:
        while True:
            await asyncio.sleep(2 * _POLL_SECONDS)
            if self._status.is_connected and not self.status.is_connected:
                self._on_change()

    async def _follow(self) -> None:
        delay = 0.0
        while True:
            heard_at = self._heard_at
            try:
                contact = await in_thread(read_contact, self._run)
                if contact is None or contact.is_stale:
                    await self._read_database(has_died=contact is not None)
                else:
                    await self._watch_scheduler()
                delay = 0
            except Exception as error:
                note = describe_error(error).partition("\n")[0]
                state = RunState.DISCONNECTED
                self._publish(replace(self._status, state=state, note=note, is_connected=False))
                # Back off while nothing is heard, since each try may be a login to another host.
                delay = 2 * delay if self._heard_at == heard_at else 0
            delay = min(max(delay, _POLL_SECONDS), _LONGEST_RETRY_SECONDS)
            await asyncio.sleep(delay)

    async def _watch_scheduler(self) -> None:
        if self._status.can_start or self._status == LiveStatus():
            self._publish(
                replace(self._status, state=None, note="", is_connected=True, can_start=False)
            )
        if not self._status.is_loaded:
            with suppress(NeverStarted):
                await self._read_database_if_scheduler_is_slow()
        # One that is starting or ending holds the run without listening.
        expected = WeirError if self._status.state is RunState.STOPPED else NotRunning
        with suppress(expected, TimedOut):
            async with aclosing(AsyncConnection(self._run, _CONNECTION_SECONDS).watch()) as updates:
                async for update in updates:
                    await self._take(update)

    async def _read_database_if_scheduler_is_slow(self) -> None:
        position = await in_thread(stored.position, self._run)
        self._ask_for_families(position.version)
        try:
            await AsyncConnection(self._run, _FIRST_WAIT_SECONDS).query(PingQuery())
        except WeirError:
            await self._load(await in_thread(stored.pool, self._run))
            self._publish(replace(_status_at(position), is_connected=True))

    async def _read_database(self, has_died: bool) -> None:
        try:
            position = await in_thread(stored.position, self._run)
        except NeverStarted:
            exists = await in_thread(self._run.path.exists)
            self._stored_position = self._families_version = None
            self._attention = ()
            async with self._board_lock:
                self.board = Board()
            note = "it has not been started" if exists else "its folder has gone"
            status = LiveStatus(state=RunState.STOPPED, note=note, is_loaded=True, can_start=exists)
        else:
            self._ask_for_families(position.version)
            if position != self._stored_position:
                await self._load(await in_thread(stored.pool, self._run))
                self._attention = await in_thread(stored.attention, self._run)
                self._stored_position = position
            state = RunState.DISCONNECTED if has_died else RunState.STOPPED
            note = "its scheduler died" if has_died else _ending_note(position.ending)
            status = replace(_status_at(position), state=state, note=note, can_start=True)
        if status != self._status:
            self._publish(status)

    async def _take(self, update: Update) -> None:
        self._heard_at = time.monotonic()
        self._stored_position = None
        self._ask_for_families(update.version)
        await (self._load(update.tasks) if update.snapshot else self._apply(update))
        if update.attention is not None:
            self._attention = concerns_from(update.attention)
        is_news = update.snapshot or update.seq != self._status.seq
        if update.condition is RunState.STALLED and is_news:
            self._spawn(self._read_stall_cause())
        status = LiveStatus(
            state=update.condition,
            note=_ending_note(update.ending),
            version=update.version,
            seq=update.seq,
            is_loaded=True,
            is_connected=update.ending is None,
            as_of=time.time(),
        )
        self._publish(status)

    async def _load(self, pool: Sequence[TaskUpdate]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(_FIRST_WAIT_SECONDS):
                await self._families_read.wait()
        async with self._board_lock:
            keep = self._selected_points()
            self.board = await in_thread(stored.board, self._run, pool, self._families, keep)

    async def _apply(self, update: Update) -> None:
        async with self._board_lock:
            board, tasks, jobs = self.board, update.tasks, update.jobs
            if new := {task.point for task in tasks if task.cycle not in board.points}:
                # It may be an old cycle that was triggered again.
                past_tasks, past_jobs = await in_thread(stored.past, self._run, new)
                tasks, jobs = [*past_tasks, *tasks], [*past_jobs, *jobs]
            for start in range(0, len(tasks), _ROWS_PER_BATCH):
                await asyncio.sleep(0)
                board.apply(tasks[start : start + _ROWS_PER_BATCH])
            board.apply((), jobs)
            board.drop_old_cycles(self._selected_points())

    def _ask_for_families(self, version: int) -> None:
        if version != self._families_version:
            self._families_version = version
            self._spawn(self._read_families())

    async def _read_families(self) -> None:
        # Tasks can be watched and steered without their families.
        with suppress(WeirError, OSError):
            self._families = await self._worker.call(definitions.families, self._run)
        self._families_read.set()
        async with self._board_lock:
            if self.board.families != self._families:
                self.board = await in_thread(self.board.regrouped, self._families)
                self._on_change()

    async def _read_stall_cause(self) -> None:
        with suppress(WeirError):
            answer = await AsyncConnection(self._run, _CONNECTION_SECONDS).query(PingQuery())
            self._stall_cause = answer["cause"] or ""
            self._on_change()

    def _selected_points(self) -> set[int]:
        points, cycles = self.board.points, {outline.selected.cycle for outline in self.outlines}
        return {points[cycle] for cycle in cycles if cycle in points}

    def _publish(self, status: LiveStatus) -> None:
        self._status = status
        if status.is_connected:
            self._heard_at = time.monotonic()
        if status.state is not RunState.STALLED:
            self._stall_cause = ""
        self._on_change()


def _status_at(position: Position) -> LiveStatus:
    version, seq = position.version, position.seq
    return LiveStatus(version=version, seq=seq, is_loaded=True, as_of=position.last_event_at)


def _ending_note(ending: tuple[Ending, str] | None) -> str:
    match ending:
        case None:
            return ""
        case Ending.COMPLETED, _:
            return "it has completed"
        case kind, reason:
            return reason if kind is Ending.STOPPED else f"{kind}: {reason}"
