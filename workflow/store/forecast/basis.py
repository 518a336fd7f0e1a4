"""All that an estimate needs of a run, live or stopped. It takes nothing from the scheduler."""

from __future__ import annotations

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache

from platforms.resources import detect
from workflow.base.forecasts import MOST_TASKS
from workflow.pool.forecast.forecast import Forecast
from workflow.pool.forecast.forward import Basis
from workflow.pool.model.rows import JobRow, ListRow, Stored, TaskRow
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.forecast.habits import read_habits
from workflow.store.reader import DefinitionRow, Reader
from workflow.store.restore import read_run, restoring, run_context, stored_definition

# A process that makes one estimate after another reads the definition once.
_definition = lru_cache(maxsize=1)(stored_definition)


class _Snapshot:
    """An archive whose active cycles are as at one commit, though the scheduler goes on."""

    def __init__(self, reader: Reader, oldest: int | None) -> None:
        self._reader = reader
        self._oldest = oldest
        points = () if oldest is None else reader.points_from(oldest)
        self._rows = {point: reader.tasks_at(point) for point in points}
        self._lists = {point: reader.lists_at(point) for point in points}

    def tasks_at(self, point: int) -> list[TaskRow]:
        if self._oldest is None or point < self._oldest:
            return self._reader.tasks_at(point)
        return self._rows.get(point, [])

    def lists_at(self, point: int) -> list[ListRow]:
        if self._oldest is None or point < self._oldest:
            return self._reader.lists_at(point)
        return self._lists.get(point, [])

    def points_from(self, first: int) -> list[int]:
        if self._oldest is None or first < self._oldest:
            return self._reader.points_from(first)
        return [point for point in self._rows if point >= first]

    def job(self, point: int, name: str, submit: int) -> JobRow | None:
        return self._reader.job(point, name, submit)


@contextmanager
def forecast_of(run: RunDir, most_tasks: int = MOST_TASKS) -> Iterator[Forecast]:
    with Reader(run.database) as reader, _no_collection():
        basis = _read_basis(run, reader)
        with restoring(run):
            forecast = Forecast(basis, time.time(), most_tasks)
        yield forecast


def _read_basis(run: RunDir, reader: Reader) -> Basis:
    row, info, stored, snapshot = reader.at_one_commit(lambda: _read_rows(run, reader))
    if row is None:
        raise NeverStarted
    with restoring(run):
        definition = _definition(row)
    tasks = definition.tasks.values()
    has_events = any(task.outputs or task.xtriggers or task.external_triggers for task in tasks)
    habits = read_habits(run, reader, definition.tasks, has_events)
    if any(each["allocations"] for each in definition.site.settings["platforms"].values()):
        # Most sites have none, and need not load this.
        from workflow.store.forecast.allocations import read_allocation_waits

        habits = habits._replace(allocation_waits=read_allocation_waits(run))
    context = replace(run_context(run, info), capacity=detect.capacity())
    return Basis(definition, context, snapshot, stored, habits)


def _read_rows(
    run: RunDir, reader: Reader
) -> tuple[DefinitionRow | None, dict[str, str], Stored, _Snapshot]:
    row, info, stored = read_run(run, reader)
    oldest = min((task.point for task in stored.tasks), default=None)
    return row, info, stored, _Snapshot(reader, oldest)


@contextmanager
def _no_collection() -> Iterator[None]:
    """An estimate keeps nearly all that it makes, so collecting meanwhile only costs time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
