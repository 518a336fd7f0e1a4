"""The table of `weir status`, which fits on a screen however large the pool is."""

from __future__ import annotations

import re
import time
from collections.abc import Mapping, Sequence

from workflow.base.states import TaskState
from workflow.base.time_text import span
from workflow.cli.querying import print_table
from workflow.client.forecast.records import TaskTimes
from workflow.client.records import Task

MARKS = ("held", "queued", "runahead")
URGENCY = (
    *(TaskState.FAILED, TaskState.SUBMIT_FAILED, TaskState.EXPIRED, TaskState.SUCCEEDED),
    *(TaskState.RUNNING, TaskState.SUBMITTED, TaskState.PREPARING, TaskState.WAITING),
)
MOST_ROWS = 30
_WIDEST_NAMES = 40
# With no history and no deadline, only a wait this long is worth the columns of times.
_NOTABLE_WAIT_SECONDS = 60.0
_DIGITS = re.compile(r"[0-9]+")


def print_pool(tasks: Sequence[Task], times: Mapping[str, TaskTimes], everything: bool) -> None:
    """Past MOST_ROWS, alike tasks share a row, and then the least urgent rows are left out."""
    groups = [[task] for task in tasks]
    if len(groups) > MOST_ROWS and not everything:
        groups = _alike(tasks)
        kept = sorted(range(len(groups)), key=lambda at: _urgency(groups[at][0]))[:MOST_ROWS]
        groups = [groups[at] for at in sorted(kept)]
    headings, rows = ["TASK", "STATE", "JOB", "FLOWS", ""], list(map(_row, groups))
    if any(map(_is_notable, times.values())):
        headings[-1:-1] = "USUALLY", "WAITED", "FINISHES"
        for row, group in zip(rows, groups, strict=True):
            *cells, late = _time_cells([times[task.id] for task in group if task.id in times])
            row[-1:] = *cells, f"{row[-1]} {late or ''}".strip()
    print_table(headings, rows)
    if more := len(tasks) - sum(map(len, groups)):
        print(f"and {more:,} more; --all lists every task")


def _is_notable(times: TaskTimes) -> bool:
    is_known = any(each is not None for each in (times.usual, times.expected, times.deadline))
    return is_known or (times.waited or 0.0) >= _NOTABLE_WAIT_SECONDS


def _time_cells(group: Sequence[TaskTimes]) -> list[str | None]:
    """The greatest of each."""

    def cell(field: str, form: str = "{}", since: float = 0.0) -> str | None:
        values = [value for each in group if (value := getattr(each, field)) is not None]
        return form.format(span(max(values) - since)) if values else None

    is_expected = all(each.expected is not None for each in group)
    finish = cell("expected", "in {}", time.time()) if is_expected else None
    return [cell("usual"), cell("waited"), finish, cell("lateness", "{} late")]


def _marks(task: Task) -> list[str]:
    return [mark for mark in MARKS if getattr(task, mark)]


def _urgency(task: Task) -> tuple[int, bool, bool]:
    return URGENCY.index(TaskState(task.state)), not task.held, task.runahead


def _alike(tasks: Sequence[Task]) -> list[list[Task]]:
    groups: dict[object, list[Task]] = {}
    for task in tasks:
        cycle, _, name = task.id.partition("/")
        key = (cycle, _DIGITS.sub("0", name), task.state, task.submit, task.flows, *_marks(task))
        groups.setdefault(key, []).append(task)
    return list(groups.values())


def _names(group: Sequence[Task]) -> str:
    """As in `1/member[01-20,22-40]`, or `1/member*` if that is too long."""
    if len(group) == 1:
        return group[0].id
    from platforms.resources.hostlist import fold

    cycle, _, first = group[0].id.partition("/")
    names = [task.id.partition("/")[2] for task in group]
    # The folding library gives `%`, `+` and `@` meanings of its own.
    folded = fold(names) if re.fullmatch(r"\w[\w-]*", first) and len(names) < 5000 else ""
    return f"{cycle}/{folded if 0 < len(folded) <= _WIDEST_NAMES else _DIGITS.sub('*', first)}"


def _row(group: Sequence[Task]) -> list[object]:
    task = group[0]
    notes = _marks(task) + ([f"({len(group):,} tasks)"] if len(group) > 1 else [])
    job = f"{task.submit:02d}" if task.submit else None
    flows = ",".join(map(str, task.flows)) or "none"
    return [_names(group), task.state, job, flows, " ".join(notes)]
