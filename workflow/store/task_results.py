"""How tasks have fared, from a run's own database or from a `log/db`, Weir's or Cylc's.

In the patterns for a cycle and a name, `*` stands for any characters.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from workflow.pool.model.codec import record_from
from workflow.pool.model.rows import TaskRow
from workflow.store import pruning
from workflow.store.errors import Damaged, NeverStarted, StoreError
from workflow.store.reader import Reader, columns
from workflow.store.reading import ReadOnlyDatabase
from workflow.store.schema import OF_TEMPLATES

_STANDARD_OUTPUTS = ("expired", "submitted", "submit-failed", "started", "succeeded", "failed")


class TaskResult(NamedTuple):
    cycle: str
    name: str
    state: str
    # The message of each completed output, by its trigger.
    outputs: Mapping[str, str]
    flows: tuple[int, ...]


class OwnResults:
    """From `.service/db`. Raises NeverStarted if there is none."""

    def __init__(self, path: Path) -> None:
        self._reader = Reader(path)

    def close(self) -> None:
        self._reader.close()

    def parameters(self) -> Mapping[str, str | None]:
        point = pruning.due(self._reader).history
        return self._reader.run_info() | ({} if point is None else {pruning.PARAMETER: str(point)})

    def tasks(self, cycle: str, name: str) -> Iterator[TaskResult]:
        (of_cycle, cycle), (of_name, name) = (
            _matching("cycles.cycle", cycle),
            _matching("name", name),
        )
        rows = self._reader.select(
            f"SELECT {columns(TaskRow, 'tasks')} FROM cycles CROSS JOIN tasks USING (point)"
            # A row can also stand for a task that is only held in advance.
            f" WHERE {of_cycle} AND {of_name} AND (in_pool OR submit OR outputs != '')"
            " ORDER BY point, name",
            cycle,
            name,
        )
        query = f"SELECT name, output, message FROM messages WHERE {of_name}"
        custom = {(task, output): text for task, output, text in self._reader.select(query, name)}
        of_items = self._reader.select(
            f"SELECT substr(name, 2), output, message FROM messages AS own WHERE {OF_TEMPLATES}"
            " ORDER BY length(name) DESC"
        )
        for row in map(TaskRow._make, rows):
            for glob, output, text in of_items:
                if fnmatchcase(row.name, glob):
                    custom.setdefault((row.name, output), text)
            # Oldest first: each flow that has passed through the task left its own result.
            for run in reversed(record_from(row).runs()):
                done = [output for output in _STANDARD_OUTPUTS if output in run.outputs]
                done += sorted(run.outputs.difference(done))
                messages = {output: custom.get((row.name, output), output) for output in done}
                yield TaskResult(row.cycle, row.name, run.state, messages, tuple(sorted(run.flows)))


class PublicResults:
    """From `log/db`. Raises NeverStarted if there is none, or it has no tables yet."""

    def __init__(self, path: Path) -> None:
        self._database = ReadOnlyDatabase(path, is_run_database=False)

    def close(self) -> None:
        self._database.close()

    def parameters(self) -> Mapping[str, str | None]:
        # Cylc makes the file first, and then its tables.
        tables = {name for (name,) in self._select("SELECT name FROM sqlite_master")}
        if not tables >= {"workflow_params", "task_states", "task_outputs"}:
            raise NeverStarted
        return dict(self._select("SELECT key, value FROM workflow_params"))

    def tasks(self, cycle: str, name: str) -> Iterator[TaskResult]:
        (of_cycle, cycle), (of_name, name) = _matching("cycle", cycle), _matching("name", name)
        rows = self._select(
            "SELECT cycle, name, status, outputs, flow_nums"
            " FROM task_states LEFT JOIN task_outputs USING (cycle, name, flow_nums)"
            f" WHERE {of_cycle} AND {of_name} ORDER BY cycle, name, submit_num",
            cycle,
            name,
        )
        for at, task, state, outputs, flows in rows:
            try:
                messages, numbers = json.loads(outputs or "{}"), tuple(json.loads(flows))
            except json.JSONDecodeError as error:
                raise StoreError(f"cannot read {self._database.path}: {error}") from None
            # Before 8.3, Cylc kept a list of messages.
            if isinstance(messages, list):
                messages = dict(zip(messages, messages, strict=True))
            yield TaskResult(at, task, state, messages, numbers)

    def _select(self, query: str, *values: str) -> list[Any]:
        try:
            return self._database.select(query, *values)
        except Damaged as error:
            # It has no backup to go back to.
            raise StoreError(f"cannot read {self._database.path}: {error.problem}") from None


def _matching(column: str, pattern: str) -> tuple[str, str]:
    """A condition and its value. Only a pattern without `*` can use an index."""
    if "*" not in pattern:
        return f"{column} = ?", pattern
    return f"{column} GLOB ?", re.sub(r"[\[?]", r"[\g<0>]", pattern)
