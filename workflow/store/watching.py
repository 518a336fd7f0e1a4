"""The queries behind the live view."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workflow.base.events import EventName
from workflow.base.states import Ending
from workflow.pool.model.rows import EventRow, JobRow, TaskRow
from workflow.store.reader import EVENTS_PER_PAGE, Reader

_TASKS = f"SELECT {', '.join(TaskRow._fields)} FROM tasks"
_EVENTS = f"SELECT {', '.join(EventRow._fields)} FROM events"
# With max(), SQLite takes a group's other columns from the row that has the maximum.
_LATEST_JOB = ", ".join("max(submit)" if name == "submit" else name for name in JobRow._fields)
# A handler of the shutdown may log a few events after it.
_EVENTS_AFTER_SHUTDOWN = 100
# Older releases of SQLite take at most 999 values in a query.
_NAMES_PER_QUERY = 500


class Position(NamedTuple):
    """How far a run has got."""

    version: int
    seq: int
    last_event_at: float | None
    # How it last ended and why, if it has not started since.
    ending: tuple[Ending, str] | None


class EventFilter(NamedTuple):
    names: tuple[str, ...] = ()
    request: str | None = None
    of_tasks: bool = True
    # A `seq`.
    before: int | None = None


ANY = EventFilter()


def position(reader: Reader) -> Position:
    [(version,)] = reader.select("SELECT coalesce(max(version), 0) FROM definitions")
    last = reader.select("SELECT seq, timestamp FROM events ORDER BY seq DESC LIMIT 1")
    seq, timestamp = last[0] if last else (0, None)
    ending = None
    for event in reader.events(seq - _EVENTS_AFTER_SHUTDOWN, until=seq):
        if event.name == EventName.SHUTDOWN:
            context = json.loads(event.context or "{}")
            ending = Ending(context["kind"]), context["reason"]
        elif event.name == EventName.STARTUP:
            ending = None
    return Position(version, seq, timestamp, ending)


def latest_points(reader: Reader, count: int, before: int | None = None) -> list[int]:
    """The points of the last cycles that have tasks, latest first."""
    query = "SELECT point FROM cycles WHERE coalesce(point < ?, 1) ORDER BY point DESC LIMIT ?"
    return [point for (point,) in reader.select(query, before, count)]


def point_of(reader: Reader, cycle: str) -> int | None:
    rows = reader.select("SELECT point FROM cycles WHERE cycle = ?", cycle)
    return int(rows[0][0]) if rows else None


def start_of_pool(reader: Reader, count: int, skip: int = 0) -> list[TaskRow]:
    keys = "SELECT point, name FROM main.tasks INDEXED BY pool WHERE in_pool LIMIT ? OFFSET ?"
    rows = reader.select(f"{_TASKS} WHERE (point, name) IN ({keys})", count, skip)
    return list(map(TaskRow._make, rows))


def finished_tasks(reader: Reader, point: int) -> list[TaskRow]:
    rows = reader.select(f"{_TASKS} WHERE point = ? AND NOT in_pool", point)
    return list(map(TaskRow._make, rows))


def named_tasks(reader: Reader, point: int, names: Sequence[str]) -> list[TaskRow]:
    found: list[TaskRow] = []
    for start in range(0, len(names), _NAMES_PER_QUERY):
        some = names[start : start + _NAMES_PER_QUERY]
        query = f"{_TASKS} WHERE point = ? AND name IN ({', '.join('?' * len(some))})"
        found += map(TaskRow._make, reader.select(query, point, *some))
    return found


def latest_jobs(reader: Reader, point: int) -> list[JobRow]:
    """The last job of each task in a cycle."""
    rows = reader.select(f"SELECT {_LATEST_JOB} FROM jobs WHERE point = ? GROUP BY name", point)
    return list(map(JobRow._make, rows))


def events_backwards(
    reader: Reader, after: int, until: int, cycle: str = "", name: str = "", only: EventFilter = ANY
) -> Iterator[EventRow]:
    """The events of the run, a cycle or a task, latest first. Pages are read as they are needed."""
    query = f"{_EVENTS} WHERE seq > ? AND seq <= ?"
    values = [f"{cycle}/{name}"] if cycle else []
    if cycle:
        query += " AND task = ?" if name else " AND instr(task, ?) = 1"
    if only.names:
        query += f" AND name IN ({', '.join('?' * len(only.names))})"
        values += only.names
    if only.request:
        query += " AND request = ?"
        values.append(only.request)
    if not only.of_tasks:
        query += " AND task IS NULL"
    # Unfiltered, every row of a page is fetched, so the pages are shorter.
    page = EVENTS_PER_PAGE if values else EVENTS_PER_PAGE // 20
    until = until if only.before is None else min(until, only.before - 1)
    for end in range(until, after, -page):
        rows = reader.select(f"{query} ORDER BY seq DESC", max(after, end - page), end, *values)
        yield from map(EventRow._make, rows)
