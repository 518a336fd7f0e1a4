"""The ledger that all of a user's schedulers on one machine share. There is no server.

Whoever changes it places everybody's requests in the same transaction, and rings the schedulers
concerned *before* the commit: they then queue for the lock, and a crash cannot lose the wake-up.
A failed transaction changes nothing, and the copy in memory is then read afresh.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from platforms.model import Alloc, RunInfo
from platforms.resources import bell, database, freed, ownership
from platforms.resources.errors import MOVE_THE_LEDGER, LedgerError
from platforms.resources.inventory import Inventory
from platforms.resources.layout import LedgerPaths
from platforms.resources.placement.book import Book
from platforms.resources.placement.placer import DrainState
from platforms.resources.placement.requests import ResourceRequest
from platforms.resources.proof import has_vacated

# A process that falls further behind than this reads everything again.
JOURNAL_LENGTH = 20_000


class PlatformRows(NamedTuple):
    """What one machine's ledger holds of a platform."""

    grants: list[ResourceRequest]
    # Of each run that has a request on it.
    run_dirs: dict[str, str]
    # For each of its nodes.
    drains: dict[str, DrainState | None]
    stops: set[tuple[str, str]]


class Ledger:
    """`run` is the scheduler that opens it, if any. With no `layout` it is private, in memory."""

    def __init__(self, layout: LedgerPaths | None, run: str | None = None) -> None:
        self.layout = layout
        self.book = Book()
        self.epoch = -1
        # The runs whose schedulers are alive, as of this transaction.
        self.live: set[str] = set()
        self.has_absent_runs = False
        # Grants of `run` that it may not have seen yet. The scheduler empties this.
        self.unseen_grants: list[ResourceRequest] = []
        self._run = run
        self._seq = 0
        self._ring_all = False
        self._is_quick = False
        # SQLite changes it when another connection commits.
        self._data_version = -1
        self._has_advanced = False
        # Removed only once the transaction that acted on them is committed.
        self._used_notes: list[freed.Note] = []
        with self._reporting():
            self._sql = database.connect(layout.database if layout else None)
            self.allows_quick = database.has_wal(self._sql)
            self._file = os.stat(layout.database) if layout else None

    def close(self) -> None:
        self._sql.close()

    @contextmanager
    def transaction(self, now: float, *, quick: bool = False) -> Iterator[None]:
        """All other methods are called inside this. Placement runs at its end.

        A `quick` one fails if the ledger is locked, and a power cut may undo it.
        """
        with self._reporting():
            if quick != self._is_quick:
                database.set_quick(self._sql, quick)
                self._is_quick = quick
            self._sql.execute("BEGIN IMMEDIATE")
            try:
                self._check_file()
                (version,) = self._sql.execute("PRAGMA data_version").fetchone()
                if self.epoch < 0 or version != self._data_version:
                    with database.decoding():
                        self._catch_up()
                    self._data_version = version
                self._drop_dead_runs()
                yield
                self.place(now)
                self._trim_journal()
                self._sql.execute("COMMIT")
            except BaseException:
                self.epoch = -1
                self.unseen_grants.clear()
                self._used_notes.clear()
                self._sql.rollback()
                raise
            while self._used_notes:
                self._used_notes.pop().path.unlink(missing_ok=True)

    def place(self, now: float) -> None:
        self.refresh()
        started = self.book.place(now)
        if started:
            self._sql.executemany(
                "UPDATE requests SET granted = ?, granted_at = ? WHERE id = ?",
                [(database.encode_grant(r.grant), now, r.id) for r in started if r.grant],
            )
        self.unseen_grants += [request for request in started if request.run == self._run]
        concerned = self.live if self._ring_all else {request.run for request in started}
        self._ring_all = False
        if self.layout:
            for run in concerned:
                if run != self._run:
                    bell.ring(self.layout.folder, run)

    # Runs and their requests.

    def join(self, run: RunInfo) -> None:
        self._sql.execute("REPLACE INTO runs VALUES (?, ?, 1)", (run.workflow_id, run.run_dir))
        self.live.add(run.workflow_id)

    def leave(self, run: str) -> None:
        for request in self.book.of_run(run):
            if request.grant is None:
                self.remove(request)
        self._sql.execute("UPDATE runs SET connected = 0 WHERE run = ?", (run,))
        self.live.discard(run)

    def add(self, run: str, alloc: Alloc) -> None:
        cursor = self._sql.execute(
            "INSERT INTO requests (run, alloc) VALUES (?, ?)", (run, database.encode_alloc(alloc))
        )
        assert cursor.lastrowid
        self.book.add(ResourceRequest(cursor.lastrowid, run, alloc))

    def remove(self, request: ResourceRequest) -> None:
        self._sql.execute("DELETE FROM requests WHERE id = ?", (request.id,))
        self.book.remove(request)

    def bind(self, request: ResourceRequest, job: str) -> None:
        self._sql.execute("UPDATE requests SET job = ? WHERE id = ?", (job, request.id))
        request.job = job

    def rename(self, request: ResourceRequest, ticket: str) -> ResourceRequest:
        """Give a grant another ticket."""
        assert request.grant
        alloc, grant = replace(request.alloc, ticket=ticket), replace(request.grant, ticket=ticket)
        self._sql.execute(
            "UPDATE requests SET alloc = ? WHERE id = ?", (database.encode_alloc(alloc), request.id)
        )
        self.book.remove(request)
        self.book.add(renamed := replace(request, alloc=alloc, grant=grant))
        return renamed

    def drop_freed(self) -> None:
        """Free the grants that their runs have freed from other machines."""
        for note in freed.notes(self.layout) if self.layout else ():
            for request in self.book.of_run(note.run):
                if request.job == note.job:
                    self.remove(request)
            self._used_notes.append(note)

    def reclaim(self) -> None:
        """Free those grants of absent schedulers that no process can be using."""
        if self.has_absent_runs:
            self.drop_freed()
        absent = self._sql.execute("SELECT run, run_dir FROM runs WHERE NOT connected").fetchall()
        for run, run_dir in absent:
            for request in self.book.of_run(run):
                assert request.grant
                if request.job:
                    if has_vacated(run_dir, request.job, request.grant):
                        self.remove(request)
                elif self.book.anyone_waits():
                    # The run may have a job for it on record, which must now never be sent.
                    ticket = request.alloc.ticket
                    self._sql.execute("REPLACE INTO revoked VALUES (?, ?)", (run, ticket))
                    self.remove(request)

    def keep_revoked(self, run: str, tickets: Iterable[str]) -> set[str]:
        """Which of these were revoked. The run's other revocations are forgotten."""
        rows = self._sql.execute("SELECT ticket FROM revoked WHERE run = ?", (run,))
        revoked = {ticket for (ticket,) in rows}
        kept = revoked.intersection(tickets)
        self._sql.executemany(
            "DELETE FROM revoked WHERE run = ? AND ticket = ?", [(run, t) for t in revoked - kept]
        )
        return kept

    def tidy(self) -> None:
        """Forget runs that are gone and hold nothing, and let go of platforms that are unused."""
        if self.layout is None:
            return
        self.refresh()
        for (run,) in self._sql.execute("SELECT run FROM runs WHERE NOT connected").fetchall():
            if not self.book.by_run.get(run):
                self._sql.execute("DELETE FROM runs WHERE run = ?", (run,))
                # A scheduler that is starting has its bell before it joins.
                if run == self._run or not bell.is_alive(self.layout.folder, run):
                    bell.remove(self.layout.folder, run)
        in_use = {request.alloc.platform for request in self.book.requests.values()}
        in_use.update(name for name, p in self.book.placers.items() if p.drained or p.stops)
        ownership.release_all_but(self.layout, in_use)

    # Inventories, drains and stops. `book` shows a change after `refresh`.

    def declare(self, inventory: Inventory, read_at: float) -> None:
        body, platform = inventory.to_json(), inventory.platform
        known = self._sql.execute(
            "SELECT body, read_at FROM inventories WHERE platform = ?", (platform,)
        ).fetchone()
        if known and known[1] > read_at and self.live - {self._run}:
            return
        self._sql.execute("REPLACE INTO inventories VALUES (?, ?, ?)", (platform, body, read_at))
        if not known or known[0] != body:
            self._advance_epoch()

    def set_drains(self, drains: dict[str, DrainState]) -> None:
        if drains != self.book.drains:
            self._sql.execute("DELETE FROM drains")
            rows = [(node, *state) for node, state in drains.items()]
            self._sql.executemany("INSERT INTO drains VALUES (?, ?, ?)", rows)
            self._advance_epoch()
            self.refresh()

    def set_stops(self, stops: set[tuple[str, str]]) -> None:
        if stops != self.book.stops:
            self._sql.execute("DELETE FROM stops")
            self._sql.executemany("INSERT INTO stops VALUES (?, ?)", stops)
            self._advance_epoch()
            self.refresh()

    def claim(self, platform: str) -> str | None:
        """Why this machine may not use the platform, if it may not."""
        if self.layout and self.book.placer(platform).inventory.is_shared:
            return ownership.claim(self.layout, platform)
        return None

    def is_taken(self, platform: str) -> bool:
        """Whether another machine has the platform, or is taking it."""
        if self.layout is None or not self.book.placer(platform).inventory.is_shared:
            return False
        return ownership.is_taken(self.layout, platform)

    def take_in(self, platform: str, rows: PlatformRows) -> None:
        """Replace all that this ledger holds of the platform."""
        for request in list(self.book.requests.values()):
            if request.alloc.platform == platform:
                self.remove(request)
        for request in rows.grants:
            assert request.grant
            run, texts = (
                request.run,
                (database.encode_alloc(request.alloc), database.encode_grant(request.grant)),
            )
            self._sql.execute(
                "INSERT OR IGNORE INTO runs VALUES (?, ?, 0)", (run, rows.run_dirs[run])
            )
            self._sql.execute(
                "INSERT INTO requests VALUES (NULL, ?, ?, ?, ?, ?)",
                (run, *texts, request.granted_at, request.job),
            )
        self._catch_up()
        drains = {**self.book.drains, **rows.drains}
        self.set_drains({node: state for node, state in drains.items() if state})
        self.set_stops({stop for stop in self.book.stops if stop[0] != platform} | rows.stops)
        # A scheduler here may hold some of them.
        self._ring_all = True

    def refresh(self) -> None:
        if self._has_advanced:
            self._rebuild(self.book.requests.values())

    def _advance_epoch(self) -> None:
        self._sql.execute("UPDATE epoch SET number = number + 1")
        self._has_advanced = True
        self._ring_all = True

    def _rebuild(self, requests: Iterable[ResourceRequest]) -> None:
        execute = self._sql.execute
        inventories = execute("SELECT platform, body FROM inventories ORDER BY platform")
        self.book = Book(
            [Inventory.from_json(*row) for row in inventories],
            {node: DrainState(*state) for node, *state in execute("SELECT * FROM drains")},
            execute("SELECT * FROM stops"),
        )
        for request in requests:
            self.book.add(request)
        (self.epoch,) = execute("SELECT number FROM epoch").fetchone()
        self._has_advanced = False

    def _check_file(self) -> None:
        """Granting from a file that the others no longer open would book cores twice."""
        if self.layout is None or self._file is None:
            return
        path = self.layout.database
        with suppress(FileNotFoundError):
            if os.path.samestat(os.stat(path), self._file):
                database.check_format(self._sql, path)
                return
        raise LedgerError(
            f"the resource ledger {path} was removed while in use: "
            "stop this run with --now, and play it again once its jobs have ended"
        )

    def _catch_up(self) -> None:
        execute = self._sql.execute
        (oldest,) = execute("SELECT min(seq) FROM journal").fetchone()
        if self.epoch < 0 or (oldest or 0) > self._seq + 1:
            self._rebuild(())
            rows = execute("SELECT * FROM requests")
        else:
            changed = "SELECT id FROM journal WHERE seq > ?"
            for (number,) in execute(changed, (self._seq,)):
                if number in self.book.requests:
                    self.book.remove(self.book.requests[number])
            if execute("SELECT number FROM epoch").fetchone()[0] != self.epoch:
                self._rebuild(self.book.requests.values())
            rows = execute(f"SELECT * FROM requests WHERE id IN ({changed})", (self._seq,))
        for request in map(database.decode_request, rows):
            self.book.add(request)
            if request.grant and request.run == self._run:
                self.unseen_grants.append(request)

    def _drop_dead_runs(self) -> None:
        runs = self._sql.execute("SELECT run, connected FROM runs").fetchall()
        self.live = {run for run, connected in runs if connected}
        for run in sorted(self.live):
            if self.layout and run != self._run and not bell.is_alive(self.layout.folder, run):
                self.leave(run)
        self.has_absent_runs = len(self.live) < len(runs)

    def _trim_journal(self) -> None:
        self._seq = self._sql.execute("SELECT max(seq) FROM journal").fetchone()[0] or 0
        if not self._is_quick:
            self._sql.execute("DELETE FROM journal WHERE seq <= ?", (self._seq - JOURNAL_LENGTH,))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, database.DamageError) as error:
            where = self.layout.database if self.layout else "in memory"
            if database.is_damage(error):
                raise LedgerError(
                    f"the resource ledger {where} is damaged ({error}): once the jobs that it "
                    "placed have ended, move it aside and a new one is made"
                ) from error
            if database.lacks_locks(error):
                raise LedgerError(
                    f"the resource ledger {where} needs file locks ({error}): {MOVE_THE_LEDGER}"
                ) from error
            # SQLite reports some failures for want of space as a bare I/O error.
            cause = "its disk is full" if self.layout and self.layout.is_full() else error
            raise LedgerError(f"cannot use the resource ledger {where}: {cause}") from error
