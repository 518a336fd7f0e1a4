"""Keeps a board true to one run, from its scheduler or else its database, for as long as it takes.

A thread reads, and hands small batches to the UI's thread. It waits for each to be taken, so the
scheduler merges what piles up, and the board is never changed while a thread looks at it.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.client.connection import Connection, NotRunning, TimedOut
from workflow.client.updates import Update
from workflow.pool.model.rows import TaskRow
from workflow.rundir.contact import read_contact
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.reader import Reader
from workflow.tui import stored
from workflow.tui.background import Post, describe, hand_over
from workflow.tui.board import Board, Brief, Families
from workflow.tui.worker import Worker

ROWS_PER_BATCH = 400
_LOOK_SECONDS = 0.25
_LONGEST_REST_SECONDS = 5.0
# How long the first screen waits for a scheduler, and for the families.
_FIRST_WAIT_SECONDS = 0.6
# A silent link is kept this long, since each new one costs a frozen scheduler a snapshot.
_LINK_SECONDS = 60.0


class Standing(NamedTuple):
    condition: str
    note: str = ""
    version: int = 0
    seq: int = 0
    # Whether a scheduler is, or should be, talking to us.
    is_linked: bool = False
    # Whether it is known to have no scheduler.
    can_start: bool = False
    # When the board was last known to be true, in seconds since the epoch.
    as_of: float | None = None


_UNKNOWN = Standing("connecting")


class _Closed(Exception):
    pass


class Feed:
    def __init__(self, run: RunDir, worker: Worker, post: Post, silence_seconds: float) -> None:
        self.board = Board()
        self.is_loaded = False
        # The cycle that the user is in stays, however long ago it finished.
        self.kept_point: int | None = None
        self._run = run
        self._worker = worker
        self._post = post
        self._silence_seconds = silence_seconds
        self._standing = _UNKNOWN
        self._heard_at = time.monotonic()
        self._closed = threading.Event()
        self._stored_mark: stored.Mark | None = None
        self._families: Families = {}
        self._families_version: int | None = None
        self._families_read = threading.Event()
        # Held by whichever thread is reading the board or handing over changes to it.
        self._turn = threading.Lock()
        threading.Thread(target=self._follow, daemon=True).start()

    @property
    def standing(self) -> Standing:
        standing, silence = self._standing, time.monotonic() - self._heard_at
        if standing.is_linked and silence > self._silence_seconds:
            note = f"no answer from its scheduler for {silence:.0f} s"
            return standing._replace(condition="disconnected", note=note, is_linked=False)
        return standing

    def close(self) -> None:
        self._closed.set()

    def _follow(self) -> None:
        rest = 0.0
        with suppress(_Closed):
            while not self._closed.wait(rest):
                heard_at = self._heard_at
                try:
                    self._look()
                    rest = _LOOK_SECONDS
                except _Closed:
                    raise
                except Exception as error:
                    self._lose(describe(error).partition("\n")[0])
                    # Each try may be a login to another host.
                    rest = 2 * rest if self._heard_at == heard_at else 0
                    rest = min(max(rest, _LOOK_SECONDS), _LONGEST_REST_SECONDS)

    def _look(self) -> None:
        contact = read_contact(self._run)
        if contact is None or contact.is_stale:
            self._show_stored(has_died=contact is not None)
            return
        if self._standing.can_start or self._standing == _UNKNOWN:
            _, _, version, seq, _, _, as_of = self._standing
            self._stand(Standing("connecting", "", version, seq, is_linked=True, as_of=as_of))
        if not self.is_loaded:
            self._show_stored_if_slow()
        # One that is starting or ending holds the run without listening.
        expected = WeirError if self._standing.condition == "stopped" else NotRunning
        with suppress(expected, TimedOut), Connection(self._run, _LINK_SECONDS) as connection:
            for update in connection.watch():
                self._take(update)

    def _show_stored_if_slow(self) -> None:
        with suppress(NeverStarted), Reader(self._run.database) as reader:
            mark = stored.mark(reader)
            self._ask_for_families(mark.version)
            try:
                with Connection(self._run, _FIRST_WAIT_SECONDS) as connection:
                    connection.ping()
            except WeirError:
                self._load(reader, reader.pool())
                self._stand(Standing("connecting", "", *mark[:2], True, as_of=mark.moment))

    def _show_stored(self, has_died: bool) -> None:
        try:
            with Reader(self._run.database) as reader:
                mark = stored.mark(reader)
                self._ask_for_families(mark.version)
                if mark != self._stored_mark:
                    self._load(reader, reader.pool())
                    self._stored_mark = mark
        except NeverStarted:
            exists = self._run.path.exists()
            note = "it has not been started" if exists else "its folder has gone"
            self._stored_mark = self._families_version = None
            with self._turn:
                self._hand_over(partial(self._swap, Board()))
            self._stand(Standing("stopped", note, can_start=exists))
            return
        condition, note = "stopped", _ending_note(mark.ending)
        if has_died:
            condition, note = "disconnected", "its scheduler died"
        standing = Standing(condition, note, mark.version, mark.seq, False, True, mark.moment)
        if standing != self._standing:
            self._stand(standing)

    def _take(self, update: Update) -> None:
        self._heard_at = time.monotonic()
        self._stored_mark = None
        self._ask_for_families(update.version)
        if update.snapshot:
            with Reader(self._run.database) as reader:
                self._load(reader, update.tasks)
        else:
            with self._turn:
                self._apply(update)
        note, is_linked = _ending_note(update.ending), update.ending is None
        now = time.time()
        self._stand(
            Standing(update.condition, note, update.version, update.seq, is_linked, as_of=now)
        )

    def _load(self, reader: Reader, pool: Sequence[TaskRow]) -> None:
        kept = self.kept_point
        tasks, jobs = stored.history(reader, stored.points_to_show(reader, pool, kept))
        self._families_read.wait(_FIRST_WAIT_SECONDS)
        with self._turn:
            board = Board(self._families)
            board.apply([*pool, *tasks], jobs)
            board.drop_old_cycles(kept)
            self._hand_over(partial(self._swap, board))

    def _apply(self, update: Update) -> None:
        board, tasks = self.board, update.tasks
        jobs = [(job.point, job.name, Brief.of(job)) for job in update.jobs]
        if new := [point for point in {row.point for row in tasks} if not board.has_cycle(point)]:
            # It may be an old cycle that was triggered again.
            with Reader(self._run.database) as reader:
                earlier_tasks, earlier_jobs = stored.history(reader, new)
            tasks, jobs = [*earlier_tasks, *tasks], earlier_jobs + jobs
        if len(tasks) + len(jobs) <= ROWS_PER_BATCH:
            self._hand_over(partial(board.apply, tasks, jobs))
            return
        for start in range(0, len(tasks), ROWS_PER_BATCH):
            self._hand_over(partial(board.apply, tasks[start : start + ROWS_PER_BATCH]))
        for start in range(0, len(jobs), ROWS_PER_BATCH):
            self._hand_over(partial(board.apply, (), jobs[start : start + ROWS_PER_BATCH]))

    def _ask_for_families(self, version: int) -> None:
        def read() -> None:
            # Tasks can be watched and steered without their families.
            with suppress(WeirError, OSError):
                families = self._worker.call("families", self._run)
                if version == self._families_version and families != self._families:
                    self._families = families
            self._families_read.set()
            with suppress(_Closed), self._turn:
                self._regroup()

        if version != self._families_version:
            self._families_version = version
            threading.Thread(target=read, daemon=True).start()

    def _regroup(self) -> None:
        families = self._families
        if self.is_loaded and self.board.families != families:
            self._hand_over(partial(self._swap, self.board.regrouped(families)))

    def _swap(self, board: Board) -> None:
        self.board, self.is_loaded = board, True

    def _lose(self, note: str) -> None:
        self._stand(self._standing._replace(condition="disconnected", note=note, is_linked=False))

    def _stand(self, standing: Standing) -> None:
        def settle() -> None:
            self.board.drop_old_cycles(self.kept_point)
            self._standing = standing
            if standing.is_linked:
                self._heard_at = time.monotonic()

        with self._turn:
            self._hand_over(settle)

    def _hand_over(self, change: Callable[[], object]) -> None:
        hand_over(self._post, change, self._closed)
        if self._closed.is_set():
            raise _Closed


def _ending_note(ending: tuple[str, str] | None) -> str:
    if ending is None:
        return ""
    kind, reason = ending
    return {"completed": "it has completed", "stopped": reason}.get(kind, f"{kind}: {reason}")
