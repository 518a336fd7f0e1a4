"""What the UI reads from a run's database. All of it blocks."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from typing import NamedTuple

from workflow.pool.model.rows import EventRow, JobRow, TaskRow
from workflow.rundir.paths import RunDir
from workflow.store.reader import EVENTS_PER_PAGE, Reader
from workflow.tui.board import FINISHED_CYCLES, Brief, Briefed, Subject

_BRIEFS = f"SELECT name, {', '.join(Brief._fields)} FROM jobs WHERE point = ?"
_FINISHED = "SELECT * FROM tasks WHERE point = ? AND NOT in_pool"
# A handler of the shutdown may log a few events after it.
_EVENTS_AFTER_SHUTDOWN = 100


class Mark(NamedTuple):
    """How far a run has got."""

    version: int
    seq: int
    # Of its last event.
    moment: float | None
    # How it last ended, if it has not started since.
    ending: tuple[str, str] | None


def mark(reader: Reader) -> Mark:
    [(version,)] = reader.select("SELECT coalesce(max(version), 0) FROM definitions")
    last = reader.select("SELECT seq, timestamp FROM events ORDER BY seq DESC LIMIT 1")
    seq, moment = last[0] if last else (0, None)
    ending = None
    for event in reader.events(seq - _EVENTS_AFTER_SHUTDOWN, until=seq):
        if event.name == "shutdown":
            context = json.loads(event.context or "{}")
            ending = context["kind"], context["reason"]
        elif event.name == "startup":
            ending = None
    return Mark(version, seq, moment, ending)


def points_to_show(reader: Reader, pool: Iterable[TaskRow], kept: int | None) -> list[int]:
    active = {row.point for row in pool}
    latest = "SELECT point FROM cycles ORDER BY point DESC LIMIT ?"
    points = [point for (point,) in reader.select(latest, len(active) + FINISHED_CYCLES)]
    finished = [point for point in points if point not in active][:FINISHED_CYCLES]
    return sorted({*active, *finished, *([] if kept is None else [kept])})


def history(reader: Reader, points: Iterable[int]) -> tuple[list[TaskRow], list[Briefed]]:
    """The tasks of these cycles that have left the pool, and all of their jobs."""
    tasks: list[TaskRow] = []
    jobs: list[Briefed] = []
    for point in points:
        tasks += map(TaskRow._make, reader.select(_FINISHED, point))
        jobs += [(point, row[0], Brief._make(row[1:])) for row in reader.select(_BRIEFS, point)]
    return tasks, jobs


def pool_counts(reader: Reader) -> dict[str, int]:
    query = "SELECT state, count(*) FROM tasks INDEXED BY pool WHERE in_pool GROUP BY state"
    return dict(reader.select(query))


def jobs_of(run: RunDir, task: Subject) -> list[JobRow]:
    with Reader(run.database) as reader:
        return reader.jobs(task.cycle, task.name)


def latest_events(
    run: RunDir, subject: Subject, is_wanted: Callable[[EventRow], bool], after: int, most: int
) -> tuple[list[EventRow], int]:
    """The last of a subject's events that follow `after`, and the `seq` to go on from."""
    query = "SELECT * FROM events WHERE seq > ? AND seq <= ?"
    values: tuple[str, ...] = ()
    if subject.kind == "task":
        query, values = f"{query} AND task = ?", (subject.id,)
    elif subject.kind != "run":
        query, values = f"{query} AND instr(task, ?) = 1", (f"{subject.cycle}/",)
    page = most if subject.kind == "run" else EVENTS_PER_PAGE
    found: list[EventRow] = []
    with Reader(run.database) as reader:
        end = last = reader.last_seq()
        while end > after and len(found) < most:
            start = max(after, end - page)
            rows = reader.select(f"{query} ORDER BY seq", start, end, *values)
            found[:0] = filter(is_wanted, map(EventRow._make, rows))
            end = start
    return found[-most:], last
