"""The one writer of a run's database.

A step is one transaction, and one trip to aiosqlite's thread however many rows it has. If a
commit fails, nothing of it is stored, and the caller must stop: its memory is ahead.
"""

from __future__ import annotations

import asyncio
import os
import sqlite3
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AsyncExitStack, closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import aiosqlite

from platforms.files.filesystems import is_network_filesystem
from workflow.pool.model.rows import Changes, EventRow, JobRow, ListRow, TaskRow
from workflow.store import files, pruning, schema
from workflow.store.errors import explain
from workflow.store.identity import LAST_SEQ, Identity
from workflow.store.reader import DefinitionRow
from workflow.store.reading import ReadOnlyDatabase
from workflow.store.seal import is_sealed

# Without WAL, a commit waits for readers, and one of them may be the backup.
BUSY_SECONDS = 600.0
# A larger database is spared the check while it is sealed, to keep restarts quick.
ALWAYS_CHECKED_BYTES = 16 * 1024 * 1024
ROWS_PER_STATEMENT = 32
# The most that older SQLite allows.
VARIABLES_PER_STATEMENT = 999

# Rows are full of None, for which sqlite3 otherwise makes a slow and futile search for an adapter.
sqlite3.register_adapter(NoneType, dict[None, None]().get)

# With temporary files in /tmp, a full /tmp would fail a large commit.
_SETTINGS = "PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA cache_size = -8192;"

_Writes = list[tuple[str, Sequence[Sequence[object]]]]


def _insert(verb: str, table: str, fields: Sequence[str]) -> str:
    return f"{verb} INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})"


_TASKS = _insert("REPLACE", "tasks", TaskRow._fields)
_JOBS = _insert("REPLACE", "jobs", JobRow._fields)
_LISTS = _insert("REPLACE", "lists", ListRow._fields)
_EVENTS = _insert("INSERT", "events", EventRow._fields)
_DEFINITIONS = _insert("REPLACE", "definitions", DefinitionRow._fields)


class Applied(NamedTuple):
    """A definition to store, and what readers need of it without parsing it."""

    row: DefinitionRow
    run_info: Mapping[str, str]
    # Task, output and message.
    messages: Sequence[tuple[str, str, str]]


class _StagingConnection(sqlite3.Connection):
    """Its `commit` first makes the writes that were staged.

    A trip to the thread costs more than a small step's statements, so they share the commit's.
    """

    def __init__(self, staged: deque[_Writes], *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._staged = staged

    def commit(self) -> None:
        try:
            # The first statement begins the transaction.
            for write in self._staged.popleft():
                for statement, rows in _grouped(*write):
                    self.executemany(statement, rows)
            super().commit()
        except BaseException:
            # After some errors, a full disk among them, SQLite has rolled back by itself.
            with suppress(sqlite3.Error):
                self.rollback()
            raise


class Writer:
    def __init__(
        self,
        path: Path,
        connection: aiosqlite.Connection,
        staged: deque[_Writes],
        identity: Identity,
        last_seq: int,
    ) -> None:
        self.path = path
        self._connection = connection
        self._staged = staged
        self._identity = identity
        self._last_seq = last_seq
        self._turn = asyncio.Lock()

    @classmethod
    async def open(
        cls, path: Path, *, wal: bool | None = None, check_claim: Callable[[], object] = bool
    ) -> Writer:
        """Create, or check and upgrade, the database. One that is refused is left untouched."""
        is_shared = is_network_filesystem(path)
        use_wal = not is_shared if wal is None else wal
        # Unlike DELETE, TRUNCATE makes a commit durable without also syncing the folder.
        settings = f"PRAGMA journal_mode = {'WAL' if use_wal else 'TRUNCATE'}; {_SETTINGS}"
        staged: deque[_Writes] = deque()
        factory = partial(_StagingConnection, staged)
        try:
            _prepare(path, settings, check_claim)
            check_claim()
            async with AsyncExitStack() as stack:
                connection = await stack.enter_async_context(
                    aiosqlite.connect(
                        path, timeout=BUSY_SECONDS, isolation_level="IMMEDIATE", factory=factory
                    )
                )
                await connection.executescript(settings)
                [(last_seq,)] = await connection.execute_fetchall(LAST_SEQ)
                writer = cls(path, connection, staged, Identity(path, cached=is_shared), last_seq)
                stack.pop_all()
        except sqlite3.Error as error:
            raise explain(path, error, "open") from None
        return writer

    async def commit(self, changes: Changes, applied: Applied | None = None) -> None:
        writes = _writes_of(changes) + (_writes_of_definition(applied) if applied else [])
        writes += pruning.deletions(changes.drop) if changes.drop else []
        if not writes:
            return
        async with self._turn:
            try:
                try:
                    await self._transact(writes)
                except UnicodeEncodeError:
                    await self._transact(_made_storable(writes))
            except sqlite3.Error as error:
                raise explain(self.path, error, "write") from None
            if changes.drop:
                await self._compact()
            self._identity.note_commit()
            if changes.events:
                self._last_seq = changes.events[-1].seq

    async def check(self) -> None:
        """Raises DatabaseLost unless what was committed is in the file that has the path."""
        async with self._turn:
            self._identity.check(self._last_seq)

    async def close(self) -> None:
        with suppress(sqlite3.Error):
            await self._connection.close()
        self._identity.close()

    async def _compact(self) -> None:
        """If this fails, as on a full disk, later rows still take the free pages."""
        with suppress(sqlite3.Error):
            [(is_sparse,)] = await self._connection.execute_fetchall(pruning.IS_WORTH_COMPACTING)
            if is_sparse:
                await self._connection.execute("VACUUM")

    async def _transact(self, writes: _Writes) -> None:
        self._staged.append(writes)
        await self._connection.commit()


def _prepare(path: Path, settings: str, check_claim: Callable[[], object]) -> None:
    schema.require_recent_sqlite()
    if not os.path.exists(path):
        _create(files.real(path))
    with closing(ReadOnlyDatabase(path)) as database:
        is_checked = path.stat().st_size > ALWAYS_CHECKED_BYTES and is_sealed(path)
        database.read(lambda link: None if is_checked else schema.require_intact(link, path))
    # The check may have taken minutes.
    check_claim()
    with closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        if (found := schema.format_of(connection, path)) < schema.current_format():
            connection.executescript(settings)
            schema.migrate(connection, found)


def _create(path: Path) -> None:
    """Whole or not at all, so that an empty file always means damage."""
    with files.draft_of(path) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("PRAGMA synchronous = OFF")
        schema.migrate(connection, 0)


def _writes_of(changes: Changes) -> _Writes:
    writes: _Writes = [(_EVENTS, changes.events), (_JOBS, changes.jobs), (_LISTS, changes.lists)]
    if changes.tasks:
        cycles = {row.cycle: row.point for row in changes.tasks}
        writes.append(("INSERT OR IGNORE INTO cycles VALUES (?, ?)", list(cycles.items())))
        writes.append((_TASKS, changes.tasks))
    if changes.facts:
        facts = {(row.kind, row.key): row for row in changes.facts}
        kept = [row for row in facts.values() if row.value is not None]
        gone = [key for key, row in facts.items() if row.value is None]
        writes.append(("REPLACE INTO facts VALUES (?, ?, ?)", kept))
        writes.append(("DELETE FROM facts WHERE kind = ? AND key = ?", gone))
    return [write for write in writes if write[1]]


def _writes_of_definition(applied: Applied) -> _Writes:
    return [
        (_DEFINITIONS, [applied.row]),
        ("REPLACE INTO run VALUES (?, ?)", list(applied.run_info.items())),
        ("REPLACE INTO messages VALUES (?, ?, ?)", applied.messages),
    ]


def _grouped(statement: str, rows: Sequence[Sequence[object]]) -> _Writes:
    """Inserts go many rows to a statement: running one costs more than storing a row."""
    head, is_insert, values = statement.partition(" VALUES ")
    size = min(ROWS_PER_STATEMENT, VARIABLES_PER_STATEMENT // statement.count("?"))
    whole = len(rows) - len(rows) % size if is_insert else 0
    if not whole:
        return [(statement, rows)]
    groups = [list(chain.from_iterable(rows[at : at + size])) for at in range(0, whole, size)]
    return [(f"{head} VALUES {', '.join([values] * size)}", groups), (statement, rows[whole:])]


def _made_storable(writes: _Writes) -> _Writes:
    """Bytes that were never UTF-8 reach Python as lone surrogates, which SQLite cannot hold."""

    def storable(row: Iterable[object]) -> list[object]:
        return [
            value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
            for value in row
        ]

    return [(statement, [storable(row) for row in rows]) for statement, rows in writes]
