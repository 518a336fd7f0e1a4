"""Task states and outputs in any run's database, Weir's or Cylc's, which is only ever read.

This is the one query behind `weir workflow-state` and the `workflow_state` xtrigger.
"""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from workflow.base.errors import WeirError
from workflow.cycling.factory import make_cycling
from workflow.cycling.model import Cycling, CyclingError
from workflow.pool.model.codec import record_from
from workflow.pool.model.rows import TaskRow
from workflow.rundir import paths
from workflow.rundir.ids import parse_id, parse_pattern
from workflow.rundir.locate import checked_id
from workflow.rundir.paths import LATEST_RUN, MARKER, RunDir
from workflow.store.errors import NeverStarted, StoreError
from workflow.store.reader import Reader

_FINAL_STATES = ("expired", "submit-failed", "succeeded", "failed")
# A poll could miss these states, but not the outputs that they leave behind.
_PASSING_STATES = {
    "waiting": "submitted",
    "preparing": "submitted",
    "submitted": "submitted",
    "running": "started",
}
_STANDARD_OUTPUTS = ("expired", "submitted", "submit-failed", "started", "succeeded", "failed")


class StateQuery(NamedTuple):
    workflow: str
    # In both, `*` stands for any characters.
    cycle: str | None = None
    task: str | None = None
    selector: str | None = None
    offset: str | None = None
    flow: int | None = None
    # What the selector names: a `status`, an output's `trigger`, or its `message`.
    by: str = "status"
    run_root: str | None = None
    # Take a task from before the run's start point to have done whatever is asked.
    accept_pre_start: bool = False

    @classmethod
    def from_id(
        cls,
        text: str,
        offset: str | None = None,
        flow: int | None = None,
        by: str = "status",
        run_root: str | None = None,
        accept_pre_start: bool = False,
    ) -> StateQuery:
        """Read `workflow[//cycle[/task]][:selector]`."""
        head, _, tail = text.partition("//")
        target = parse_id(head)
        cycle, task, selector = None, None, target.selector
        if "/" in tail.rstrip("/"):
            # Split here, because a message may hold colons and slashes.
            cycle, _, rest = tail.partition("/")
            task, _, selector = rest.partition(":")
            parse_pattern(f"//{cycle}/{task}")
            if "/" in (task := task.rstrip("/")):
                raise WeirError(f'"{text}" names a job; give a task')
        elif tail:
            pattern = parse_pattern(f"//{tail}")
            cycle, selector = pattern.cycle, pattern.cycle_selector
        if offset and (cycle is None or "*" in cycle):
            raise WeirError("an offset needs one cycle point to count from")
        if selector and by == "status":
            _check_status(selector)
        workflow = checked_id(target)
        return cls(
            workflow, cycle, task, selector or None, offset, flow, by, run_root, accept_pre_start
        )


class Found(NamedTuple):
    cycle: str
    name: str
    state: str
    # The message of each completed output, by its trigger.
    outputs: Mapping[str, str]
    flows: tuple[int, ...]


def find_states(query: StateQuery) -> list[Found]:
    """Empty if nothing matches, or if there is no such run yet."""
    run = _locate(query)
    if run is None:
        return []
    # Of another user's run, only the public copy can be read.
    if (run.path / MARKER).exists() and os.access(run.service, os.X_OK):
        try:
            with Reader(run.database) as reader:
                return _find(query, _WeirRun(reader))
        except NeverStarted:
            return []
    if not run.public_database.exists():
        return []
    try:
        uri = f"{run.public_database.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, timeout=10, uri=True)) as connection:
            return _find(query, _CylcRun(connection))
    except (sqlite3.Error, json.JSONDecodeError) as error:
        # Cylc makes the file first, and then its tables.
        if "no such table" in str(error):
            return []
        raise StoreError(f"cannot read {run.public_database}: {error}") from None


def _check_status(selector: str) -> None:
    if output := _PASSING_STATES.get(selector):
        raise WeirError(
            f'"{selector}" does not last, so a poll could miss it'
            f'\n  ask for the output "{output}" as a trigger'
        )
    if selector not in _FINAL_STATES:
        raise WeirError(
            f'"{selector}" is not one of the final states: {", ".join(_FINAL_STATES)}'
            "\n  if it is an output, ask for it as a trigger or a message"
        )


def _locate(query: StateQuery) -> RunDir | None:
    """Weir's run of that name, or else Cylc's: a site may move one workflow at a time."""
    roots = [paths.run_root(), Path.home() / "cylc-run"]
    if query.run_root:
        roots = [Path(os.path.abspath(os.path.expanduser(os.path.expandvars(query.run_root))))]
    for root in roots:
        folder = root / query.workflow
        if (folder / LATEST_RUN).is_dir():
            folder /= LATEST_RUN
        if folder.is_dir():
            return RunDir(query.workflow, folder)
    return None


def _find(query: StateQuery, run: _WeirRun | _CylcRun) -> list[Found]:
    if not (parameters := run.parameters()):
        return []
    cycle = query.cycle or "*"
    if "*" not in cycle:
        cycling = run.cycling(parameters, cycle)
        point = cycling.parse_point(cycle)
        if query.offset:
            point = cycling.parse_interval(query.offset).after(point)
        cycle, start = cycling.format_point(point), parameters.get("startcp")
        if query.accept_pre_start and start and point < cycling.parse_point(start):
            done = query.selector or "succeeded"
            state = done if query.by == "status" else "succeeded"
            return [Found(cycle, query.task or "*", state, {done: done}, (query.flow or 1,))]
    return [
        found
        for found in run.tasks(cycle, query.task or "*")
        if (query.flow is None or query.flow in found.flows) and _is_selected(found, query)
    ]


def _is_selected(found: Found, query: StateQuery) -> bool:
    if query.selector is None:
        return True
    if query.by == "status":
        return found.state == query.selector
    if query.by == "message":
        return query.selector in found.outputs.values()
    if query.selector in ("finish", "finished"):
        return "succeeded" in found.outputs or "failed" in found.outputs
    return query.selector in found.outputs


def _matching(column: str, pattern: str) -> tuple[str, str]:
    """A condition and its value. Only a name without `*` can use an index."""
    if "*" not in pattern:
        return f"{column} = ?", pattern
    return f"{column} GLOB ?", re.sub(r"[\[?]", r"[\g<0>]", pattern)


def _stored_cycling(parameters: Mapping[str, Any]) -> Cycling:
    return make_cycling(
        parameters["cycling_mode"],
        parameters.get("cycle_point_tz") or None,
        parameters.get("cycle_point_format") or None,
        int(parameters.get("expanded_year_digits") or 0),
    )


class _WeirRun:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def parameters(self) -> dict[str, Any]:
        return self._reader.run_info()

    def cycling(self, parameters: Mapping[str, Any], example: str) -> Cycling:
        return _stored_cycling(parameters)

    def tasks(self, cycle: str, name: str) -> Iterator[Found]:
        cycles, names = _matching("cycles.cycle", cycle), _matching("name", name)
        rows = self._reader.select(
            "SELECT tasks.* FROM cycles CROSS JOIN tasks USING (point)"
            # A row can also stand for a task that is only held in advance.
            f" WHERE {cycles[0]} AND {names[0]} AND (in_pool OR submit OR outputs != '')"
            " ORDER BY point, name",
            cycles[1],
            names[1],
        )
        custom: dict[str, dict[str, str]] = {}
        for task, output, message in self._reader.select(
            f"SELECT * FROM messages WHERE {names[0]}", names[1]
        ):
            custom.setdefault(task, {})[output] = message
        for row in map(TaskRow._make, rows):
            # Oldest first: each flow that has passed through the task left its own result.
            for run in reversed(record_from(row).runs()):
                done = [name for name in _STANDARD_OUTPUTS if name in run.outputs]
                done += sorted(run.outputs.difference(done))
                messages = {name: custom.get(row.name, {}).get(name, name) for name in done}
                yield Found(row.cycle, row.name, run.state, messages, tuple(sorted(run.flows)))


class _CylcRun:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def parameters(self) -> dict[str, Any]:
        return dict(self._connection.execute("SELECT key, value FROM workflow_params"))

    def cycling(self, parameters: Mapping[str, Any], example: str) -> Cycling:
        """Cylc does not store its calendar: take the first in which the point exists."""
        if "cycling_mode" in parameters:
            return _stored_cycling(parameters)
        if not (point_format := parameters.get("cycle_point_format")):
            return make_cycling("integer")
        zone = parameters.get("cycle_point_tz")
        for mode in ("gregorian", "360day"):
            cycling = make_cycling(mode, zone, point_format)
            try:
                cycling.parse_point(example)
            except CyclingError:
                continue
            return cycling
        return make_cycling("gregorian", zone, point_format)

    def tasks(self, cycle: str, name: str) -> Iterator[Found]:
        cycles, names = _matching("cycle", cycle), _matching("name", name)
        rows = self._connection.execute(
            "SELECT cycle, name, status, outputs, flow_nums"
            " FROM task_states LEFT JOIN task_outputs USING (cycle, name, flow_nums)"
            f" WHERE {cycles[0]} AND {names[0]} ORDER BY cycle, name, submit_num",
            (cycles[1], names[1]),
        )
        for at, task, state, outputs, flows in rows.fetchall():
            messages = json.loads(outputs or "{}")
            # Before 8.3, Cylc kept a list of messages.
            if isinstance(messages, list):
                messages = dict(zip(messages, messages, strict=True))
            yield Found(at, task, state, messages, tuple(json.loads(flows)))
