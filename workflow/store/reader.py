"""Read a run's database, live or stopped, without asyncio and without changing it.

Where there is no WAL a reader holds up the scheduler's commit, so each query is fetched whole
before it is returned, and long ones go in pages.
"""

from __future__ import annotations

import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from workflow.pool.model.rows import EventRow, FactRow, JobRow, Stored, TaskRow
from workflow.store import schema
from workflow.store.errors import NeverStarted, StoreError, explain

BUSY_SECONDS = 60.0
EVENTS_PER_PAGE = 20_000

_TASKS = f"SELECT {', '.join(TaskRow._fields)} FROM tasks"
_JOBS = f"SELECT {', '.join(JobRow._fields)} FROM jobs"
_EVENTS = f"SELECT {', '.join(EventRow._fields)} FROM events"
# Left to itself, SQLite may scan the whole history for these.
_IN_POOL = "SELECT point, name FROM main.tasks INDEXED BY pool WHERE in_pool"
_OPEN = "SELECT point, name, submit FROM main.jobs INDEXED BY open_jobs WHERE open"


class DefinitionRow(NamedTuple):
    """A definition as it was applied."""

    version: int
    applied_at: float
    # After includes and Jinja2.
    text: str
    # LoadOptions, as JSON.
    options: str
    # The text of the site files.
    site: str
    # JSON: the `[env]` of rose-suite.conf.
    environment: str


def read_only_uri(path: Path) -> str:
    # A crash can leave a journal, which only a connection that may write can roll back.
    try:
        crashed = os.path.getsize(f"{path}-journal") > 0 and os.access(path, os.W_OK)
    except OSError:
        crashed = False
    return f"{path.absolute().as_uri()}?mode={'rw' if crashed else 'ro'}"


def open_read_only(path: Path) -> sqlite3.Connection:
    connection = sqlite3.connect(
        read_only_uri(path),
        timeout=BUSY_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        uri=True,
    )
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


class Reader:
    """Also the pool's Archive. Tasks are named by cycle and name as they appear in IDs.

    Raises NeverStarted if there is no database, and StoreError if it cannot be read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            os.stat(path)
            self._connection = open_read_only(path)
        except (FileNotFoundError, NotADirectoryError):
            raise NeverStarted from None
        except OSError as error:
            raise StoreError(f"cannot read {path}: {error.strerror}") from None
        except sqlite3.Error as error:
            raise explain(path, error, "read") from None
        self._format = 0
        try:
            self.select("SELECT 1")
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def select(self, query: str, *values: object) -> list[Any]:
        """Rows of any query. The tables are in `workflow.store.schema`."""
        try:
            if self._format < schema.current_format():
                return self._select_from_older(query, values)
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise explain(self.path, error, "read") from None
        except (UnicodeEncodeError, OverflowError):
            # Nothing stored can equal a value that SQLite cannot hold.
            return []

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Make the queries within it all see one commit. Keep it short."""
        self.select("SAVEPOINT snapshot")
        try:
            yield
        finally:
            if self._connection.in_transaction:
                self.select("RELEASE snapshot")

    def run_info(self) -> dict[str, str]:
        """`uuid`, `mode`, and how points are written, by the names of Cylc's `workflow_params`."""
        return dict(self.select("SELECT key, value FROM run"))

    def definition(self, version: int | None = None) -> DefinitionRow | None:
        """An applied definition; by default the latest. None before the first."""
        rows = self.select(
            f"SELECT {', '.join(DefinitionRow._fields)} FROM definitions"
            " WHERE version = coalesce(?, (SELECT max(version) FROM definitions))",
            version,
        )
        return DefinitionRow._make(rows[0]) if rows else None

    def stored(self) -> Stored:
        with self.snapshot():
            return Stored(self.pool(), self.open_jobs(), self.facts(), self.last_seq())

    def pool(self) -> list[TaskRow]:
        return self._tasks(f"WHERE (point, name) IN ({_IN_POOL})")

    def tasks_at(self, point: int) -> list[TaskRow]:
        return self._tasks("WHERE point = ?", point)

    def points_from(self, first: int) -> list[int]:
        rows = self.select("SELECT DISTINCT point FROM tasks WHERE point >= ?", first)
        return [point for (point,) in rows]

    def tasks(self, cycle: str | None = None, name: str | None = None) -> list[TaskRow]:
        """Every task that the run has touched, oldest cycle first."""
        return [row for point in self._points(cycle) for row in self._tasks(*_at(point, name))]

    def job(self, point: int, name: str, submit: int) -> JobRow | None:
        rows = self._jobs("WHERE point = ? AND name = ? AND submit = ?", point, name, submit)
        return rows[0] if rows else None

    def open_jobs(self) -> list[JobRow]:
        return self._jobs(f"WHERE (point, name, submit) IN ({_OPEN})")

    def jobs(self, cycle: str | None = None, name: str | None = None) -> list[JobRow]:
        """Every job so far, by cycle, name and submit number."""
        return [row for point in self._points(cycle) for row in self._jobs(*_at(point, name))]

    def cycles(self) -> dict[str, int]:
        """The point of each cycle that has tasks, oldest first."""
        return dict(self.select("SELECT cycle, point FROM cycles ORDER BY point"))

    def facts(self, kind: str | None = None) -> list[FactRow]:
        rows = self.select("SELECT * FROM facts WHERE kind = coalesce(?, kind)", kind)
        return list(map(FactRow._make, rows))

    def last_seq(self) -> int:
        return int(self.select("SELECT coalesce(max(seq), 0) FROM events")[0][0])

    def events(
        self,
        since: int = 0,
        *,
        until: int | None = None,
        task: str | None = None,
        request: str | None = None,
        name: str | None = None,
    ) -> Iterator[EventRow]:
        """The events after `since`, up to `until` or the latest, that match all that is given."""
        last = self.last_seq() if until is None else min(until, self.last_seq())
        filters = {"task": task, "request": request, "name": name}
        given = {column: value for column, value in filters.items() if value is not None}
        query = f"{_EVENTS} WHERE seq > ? AND seq <= ?"
        query += "".join(f" AND {column} = ?" for column in given) + " ORDER BY seq"
        for start in range(max(since, 0), last, EVENTS_PER_PAGE):
            end = min(start + EVENTS_PER_PAGE, last)
            yield from map(EventRow._make, self.select(query, start, end, *given.values()))

    def _select_from_older(self, query: str, values: Sequence[object]) -> list[Any]:
        """A scheduler may upgrade the database at any time, so look again for each query."""
        while True:
            found = schema.format_of(self._connection, self.path)
            if found != self._format:
                schema.present_as_current(self._connection, found)
                self._format = found
            rows = self._connection.execute(query, values).fetchall()
            if schema.format_of(self._connection, self.path) == found:
                return rows

    def _points(self, cycle: str | None) -> Sequence[int]:
        if cycle is None:
            return sorted(set(self.cycles().values()))
        return [row[0] for row in self.select("SELECT point FROM cycles WHERE cycle = ?", cycle)]

    def _tasks(self, clause: str, *values: object) -> list[TaskRow]:
        rows = self.select(f"{_TASKS} {clause} ORDER BY point, name", *values)
        return list(map(TaskRow._make, rows))

    def _jobs(self, clause: str, *values: object) -> list[JobRow]:
        rows = self.select(f"{_JOBS} {clause} ORDER BY point, name, submit", *values)
        return list(map(JobRow._make, rows))


def _at(point: int, name: str | None) -> tuple[str, int] | tuple[str, int, str]:
    if name is None:
        return "WHERE point = ?", point
    return "WHERE point = ? AND name = ?", point, name
