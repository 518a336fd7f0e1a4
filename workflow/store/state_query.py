"""Task states and outputs in any run's database, Weir's or Cylc's, which is only ever read.

This is the one query behind `weir workflow-state` and the `workflow_state` xtrigger.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import closing
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.base.ids import range_ends
from workflow.cycling.factory import make_cycling
from workflow.cycling.model import Cycling, CyclingError
from workflow.cycling.ranges import parse_range
from workflow.rundir.ids import parse_id, parse_pattern
from workflow.rundir.locate import checked_id
from workflow.rundir.paths import MARKER
from workflow.rundir.upstream import find_upstream
from workflow.store import pruning
from workflow.store.errors import NeverStarted
from workflow.store.task_results import OwnResults, PublicResults, TaskResult

_FINAL_STATES = ("expired", "submit-failed", "succeeded", "failed")
# A poll could miss these states, but not the outputs that they leave behind.
_PASSING_STATES = {
    "waiting": "submitted",
    "preparing": "submitted",
    "submitted": "submitted",
    "running": "started",
}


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
        if offset and (cycle is None or "*" in cycle or range_ends(cycle)):
            raise WeirError("an offset needs one cycle point to count from")
        if selector and by == "status":
            _check_status(selector)
        workflow = checked_id(target)
        return cls(
            workflow, cycle, task, selector or None, offset, flow, by, run_root, accept_pre_start
        )


def find_states(query: StateQuery) -> list[TaskResult]:
    """Empty if nothing matches, or if there is no such run yet."""
    run = find_upstream(query.workflow, query.run_root)
    if run is None:
        return []
    # Of another user's run, only the public copy can be read.
    is_own = (run.path / MARKER).exists() and os.access(run.service, os.X_OK)
    try:
        source = OwnResults(run.database) if is_own else PublicResults(run.public_database)
        with closing(source):
            return _find(query, source)
    except NeverStarted:
        return []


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


def _find(query: StateQuery, run: OwnResults | PublicResults) -> list[TaskResult]:
    if not (parameters := run.parameters()):
        return []
    cycle = query.cycle or "*"
    if ends := range_ends(cycle):
        cycling = _cycling(parameters, ends[0])
        span = parse_range(cycle, cycling.parse_point)
        anywhere = _find(query._replace(cycle=None), run)
        return [found for found in anywhere if span and span.has(cycling.parse_point(found.cycle))]
    if "*" not in cycle:
        cycling = _cycling(parameters, cycle)
        point = cycling.parse_point(cycle)
        if query.offset:
            point = cycling.parse_interval(query.offset).after(point)
        cycle, start = cycling.format_point(point), parameters.get("startcp")
        if query.accept_pre_start and start and point < cycling.parse_point(start):
            done = query.selector or "succeeded"
            state = done if query.by == "status" else "succeeded"
            return [TaskResult(cycle, query.task or "*", state, {done: done}, (query.flow or 1,))]
        if (pruned_to := parameters.get(pruning.PARAMETER)) and point < int(pruned_to):
            raise pruning.CyclePruned(query.workflow, cycle, cycling.format_point(int(pruned_to)))
    return [
        found
        for found in run.tasks(cycle, query.task or "*")
        if (query.flow is None or query.flow in found.flows) and _is_selected(found, query)
    ]


def _is_selected(found: TaskResult, query: StateQuery) -> bool:
    if query.selector is None:
        return True
    if query.by == "status":
        return found.state == query.selector
    if query.by == "message":
        return query.selector in found.outputs.values()
    if query.selector in ("finish", "finished"):
        return "succeeded" in found.outputs or "failed" in found.outputs
    return query.selector in found.outputs


def _cycling(parameters: Mapping[str, str | None], example: str) -> Cycling:
    """Cylc does not store its calendar: take the first in which the example exists."""
    zone = parameters.get("cycle_point_tz") or None
    point_format = parameters.get("cycle_point_format") or None
    if mode := parameters.get("cycling_mode"):
        digits = int(parameters.get("expanded_year_digits") or 0)
        return make_cycling(mode, zone, point_format, digits)
    if not point_format:
        return make_cycling("integer")
    for mode in ("gregorian", "360day"):
        cycling = make_cycling(mode, zone, point_format)
        try:
            cycling.parse_point(example)
        except CyclingError:
            continue
        return cycling
    return make_cycling("gregorian", zone, point_format)
