"""The one writer of a run's database.

A step is one transaction and one trip to aiosqlite's thread, however many rows it has. If a commit
fails, nothing of it is stored, and the caller must stop: its memory is ahead of the database.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from types import NoneType
from typing import Any, NamedTuple

import aiosqlite

from platforms.files.filesystems import is_network_filesystem
from workflow.pool.model.rows import Changes, EventRow, JobRow, TaskRow
from workflow.store import files, schema
from workflow.store.errors import explain
from workflow.store.reader import DefinitionRow, open_read_only
from workflow.store.seal import is_sealed

# Without WAL, a commit waits for readers, and one of them may be the backup.
BUSY_SECONDS = 600.0
# A larger database is spared the check while it is sealed, to keep restarts quick.
ALWAYS_CHECKED_BYTES = 16 * 1024 * 1024
# The most that older SQLite allows.
VARIABLES_PER_STATEMENT = 999

# Rows are full of None, for which sqlite3 otherwise makes a slow and futile search for an adapter.
sqlite3.register_adapter(NoneType, dict[None, None]().get)

_Writes = list[tuple[str, Sequence[Sequence[object]]]]


def _insert(verb: str, table: str, fields: Sequence[str]) -> str:
    return f"{verb} INTO {table} ({', '.join(fields)}) VALUES ({', '.join('?' * len(fields))})"


_TASKS = _insert("REPLACE", "tasks", TaskRow._fields)
_JOBS = _insert("REPLACE", "jobs", JobRow._fields)
_EVENTS = _insert("INSERT", "events", EventRow._fields)
_DEFINITIONS = _insert("REPLACE", "definitions", DefinitionRow._fields)


class Applied(NamedTuple):
    """A definition to store, and what readers need of it without parsing it."""

    row: DefinitionRow
    run_info: Mapping[str, str]
    # Task, output and message.
    messages: Sequence[tuple[str, str, str]]


class _Connection(aiosqlite.Connection):
    async def apply(self, work: Callable[..., None], *arguments: object) -> None:
        """Run several statements for the price of one await."""
        execute: Callable[..., Any] = self._execute
        await execute(work, self._conn, *arguments)


class Writer:
    def __init__(self, path: Path, connection: _Connection) -> None:
        self.path = path
        self._connection = connection

    @classmethod
    async def open(cls, path: Path, *, wal: bool | None = None) -> Writer:
        """Create, or check and upgrade, the database. One that is refused is left untouched."""
        use_wal = not is_network_filesystem(path) if wal is None else wal
        # Connecting here keeps a refusal out of the thread, which would otherwise outlive it.
        try:
            connection = _connect(path, use_wal)
        except sqlite3.Error as error:
            raise explain(path, error, "open") from None
        writer = _Connection(lambda: connection, iter_chunk_size=64)
        await writer
        return cls(path, writer)

    async def commit(self, changes: Changes, applied: Applied | None = None) -> None:
        writes = _writes_of(changes) + (_writes_of_definition(applied) if applied else [])
        if not writes:
            return
        try:
            try:
                await self._connection.apply(_transact, writes)
            except UnicodeEncodeError:
                await self._connection.apply(_transact, _made_storable(writes))
        except sqlite3.Error as error:
            raise explain(self.path, error, "write") from None

    async def close(self) -> None:
        with suppress(sqlite3.Error):
            await self._connection.close()


def _connect(path: Path, wal: bool) -> sqlite3.Connection:
    schema.require_recent_sqlite()
    if not os.path.exists(path):
        _create(path)
    with closing(open_read_only(path)) as reader:
        found = schema.format_of(reader, path)
        if path.stat().st_size <= ALWAYS_CHECKED_BYTES or not is_sealed(path):
            schema.require_intact(reader, path)
    connection = sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        # Unlike DELETE, TRUNCATE makes a commit durable without also syncing the folder.
        connection.execute(f"PRAGMA journal_mode = {'WAL' if wal else 'TRUNCATE'}")
        connection.execute("PRAGMA synchronous = FULL")
        # Else a large statement's journal goes to /tmp, and a full /tmp fails the commit.
        connection.execute("PRAGMA temp_store = MEMORY")
        connection.execute("PRAGMA cache_size = -8192")
        if found < schema.current_format():
            schema.migrate(connection, found)
    except BaseException:
        connection.close()
        raise
    return connection


def _create(path: Path) -> None:
    """Whole or not at all, so that an empty file always means damage."""
    with files.draft_of(path) as draft, closing(sqlite3.connect(draft)) as connection:
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute("PRAGMA synchronous = OFF")
        schema.migrate(connection, 0)


def _writes_of(changes: Changes) -> _Writes:
    writes: _Writes = [(_EVENTS, changes.events), (_JOBS, changes.jobs)]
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


def _transact(connection: sqlite3.Connection, writes: _Writes) -> None:
    connection.execute("BEGIN IMMEDIATE")
    try:
        for statement, rows in writes:
            _write(connection, statement, rows)
        connection.execute("COMMIT")
    except BaseException:
        # After some errors, a full disk among them, SQLite has rolled back by itself.
        with suppress(sqlite3.Error):
            connection.rollback()
        raise


def _write(
    connection: sqlite3.Connection, statement: str, rows: Sequence[Sequence[object]]
) -> None:
    """Inserts go many rows to a statement: running one costs more than storing a row."""
    head, is_insert, values = statement.partition(" VALUES ")
    size = min(32, VARIABLES_PER_STATEMENT // statement.count("?"))
    if is_insert and (whole := len(rows) - len(rows) % size):
        groups = (list(chain.from_iterable(rows[at : at + size])) for at in range(0, whole, size))
        connection.executemany(f"{head} VALUES {', '.join([values] * size)}", groups)
        rows = rows[whole:]
    connection.executemany(statement, rows)


def _made_storable(writes: _Writes) -> _Writes:
    """Bytes that were never UTF-8 reach Python as lone surrogates, which SQLite cannot hold."""

    def storable(row: Iterable[object]) -> list[object]:
        return [
            value.encode(errors="backslashreplace").decode() if isinstance(value, str) else value
            for value in row
        ]

    return [(statement, [storable(row) for row in rows]) for statement, rows in writes]
