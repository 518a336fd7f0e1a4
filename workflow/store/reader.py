"""Read a run's database, live or stopped, without asyncio and without changing it.

Where there is no WAL a reader holds up the scheduler's commit, so each query is fetched whole
before it is returned, and long ones go in pages.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from workflow.base.events import EventName
from workflow.base.states import FAILED_STATES, Ending, TaskState
from workflow.pool.model.rows import EventRow, FactRow, JobRow, ListRow, Stored, TaskRow
from workflow.store.reading import ReadOnlyDatabase

Result = TypeVar("Result")

EVENTS_PER_PAGE = 20_000
JOBS_PER_PAGE = 2_000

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


class VersionRow(NamedTuple):
    version: int
    applied_at: float


def columns(row: type[NamedTuple], table: str) -> str:
    """A row's columns by name: a table's own order depends on the formats that it went through."""
    return ", ".join(f"{table}.{name}" for name in row._fields)


_TASKS = f"SELECT {columns(TaskRow, 'tasks')} FROM tasks"
_JOBS = f"SELECT {columns(JobRow, 'jobs')} FROM jobs"
_EVENTS = f"SELECT {columns(EventRow, 'events')} FROM events"


class Reader:
    """Also the pool's Archive. Tasks are named by cycle and name as they appear in IDs.

    Raises NeverStarted if there is no database, and StoreError if it cannot be read.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._database = ReadOnlyDatabase(path)
        try:
            # Refuses a file that is not Weir's, or is of a newer format.
            self._database.read(lambda _: None)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Reader:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def select(self, query: str, *values: object) -> list[Any]:
        """For the modules of this package. The tables are in `workflow.store.schema`."""
        return self._database.select(query, *values)

    def at_one_commit(self, queries: Callable[[], Result]) -> Result:
        """Keep them short, and free of side effects: they may be run more than once."""
        return self._database.read(lambda _: queries())

    def run_info(self) -> dict[str, str]:
        """`uuid`, `mode`, and how points are written, by the names of Cylc's `workflow_params`."""
        return dict(self.select("SELECT key, value FROM run"))

    def definition(self, version: int | None = None) -> DefinitionRow | None:
        """An applied definition; by default the latest. None before the first."""
        rows = self.select(
            f"SELECT {columns(DefinitionRow, 'definitions')} FROM definitions"
            " WHERE version = coalesce(?, (SELECT max(version) FROM definitions))",
            version,
        )
        return DefinitionRow._make(rows[0]) if rows else None

    def versions(self) -> list[VersionRow]:
        """Of the applied definitions, oldest first."""
        rows = self.select("SELECT version, applied_at FROM definitions ORDER BY version")
        return list(map(VersionRow._make, rows))

    def stored(self) -> Stored:
        return self.at_one_commit(
            lambda: Stored(self.pool(), self.open_jobs(), self.facts(), self.last_seq())
        )

    def pool(self) -> list[TaskRow]:
        return self._tasks(f"WHERE (point, name) IN ({_IN_POOL})")

    def tasks_at(self, point: int) -> list[TaskRow]:
        return self._tasks("WHERE point = ?", point)

    def lists_at(self, point: int) -> list[ListRow]:
        rows = self.select(f"SELECT {columns(ListRow, 'lists')} FROM lists WHERE point = ?", point)
        return list(map(ListRow._make, rows))

    def points_from(self, first: int) -> list[int]:
        rows = self.select("SELECT DISTINCT point FROM tasks WHERE point >= ?", first)
        return [point for (point,) in rows]

    def tasks(self, cycle: str | None = None, name: str | None = None) -> list[TaskRow]:
        """Every task that the run has touched, oldest cycle first."""
        return [row for point in self._points(cycle) for row in self._tasks(*_at(point, name))]

    def finished_tasks(self) -> list[tuple[int, str]]:
        """The point and name of each whose latest run had a job, and that can be run again."""
        return self.select(
            "SELECT point, name FROM tasks WHERE state IN (?, ?) AND submit AND flows != ''"
            " AND point >= coalesce((SELECT json_extract(value, '$') FROM facts"
            " WHERE kind = 'run' AND key = 'pruned_to'), point) ORDER BY point, name",
            *(TaskState.SUCCEEDED, TaskState.FAILED),
        )

    def failed_tasks(self) -> list[TaskRow]:
        return self._tasks("WHERE state IN (?, ?)", *FAILED_STATES)

    def job(self, point: int, name: str, submit: int) -> JobRow | None:
        rows = self._jobs("WHERE point = ? AND name = ? AND submit = ?", point, name, submit)
        return rows[0] if rows else None

    def open_jobs(self) -> list[JobRow]:
        return self._jobs(f"WHERE (point, name, submit) IN ({_OPEN})")

    def jobs(self, cycle: str | None = None, name: str | None = None) -> list[JobRow]:
        """Every job so far, by cycle, name and submit number."""
        return [row for point in self._points(cycle) for row in self._jobs(*_at(point, name))]

    def each_job(self, cycle: str | None = None) -> Iterator[JobRow]:
        """The same, a page at a time."""
        query = f"{_JOBS} WHERE (point, name, submit) > (?, ?, ?) AND point <= ?"
        query += f" ORDER BY point, name, submit LIMIT {JOBS_PER_PAGE}"
        ends = "SELECT min(point), max(point) FROM cycles WHERE cycle = coalesce(?, cycle)"
        [(first, last)] = self.select(ends, cycle)
        after = (first, "", 0)
        while rows := list(map(JobRow._make, self.select(query, *after, last))):
            yield from rows
            after = (rows[-1].point, rows[-1].name, rows[-1].submit)

    def has_cycle(self, cycle: str) -> bool:
        return bool(self._points(cycle))

    def task_names(self, cycle: str | None = None) -> set[str]:
        """Of the tasks that the run has touched."""
        if cycle is not None:
            return {row.name for row in self.tasks(cycle)}
        return {name for (name,) in self.select("SELECT DISTINCT name FROM tasks")}

    def cycles(self) -> dict[str, int]:
        """The point of each cycle that has tasks, oldest first."""
        return dict(self.select("SELECT cycle, point FROM cycles ORDER BY point"))

    def facts(self, kind: str | None = None) -> list[FactRow]:
        rows = self.select(
            "SELECT kind, key, value FROM facts WHERE kind = coalesce(?, kind)", kind
        )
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

    def has_completed(self, last_seq: int) -> bool:
        """Whether, as of that event, the run's latest scheduler has ended with nothing left."""
        # A handler of the shutdown may yet have logged something after it.
        latest = self.select(
            "SELECT name, json_extract(context, '$.kind') FROM events"
            " WHERE seq > ? AND seq <= ? AND name IN (?, ?) ORDER BY seq DESC LIMIT 1",
            *(last_seq - 100, last_seq, EventName.STARTUP, EventName.SHUTDOWN),
        )
        return latest == [(EventName.SHUTDOWN, Ending.COMPLETED)]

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
