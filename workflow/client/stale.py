"""The finished tasks that an edit has outdated, and the command that runs them again."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from workflow.cycling.model import Point
from workflow.definition.items.lists import from_text
from workflow.definition.model import Definition, TaskDef
from workflow.pool.model.graph import MOST_CYCLES_IN_RANGE
from workflow.store.reader import Reader

# Fewer cycles in a row are clearer by name than as a range.
SHORTEST_RANGE = 3


def stale_tasks(
    reader: Reader, edited: Definition, names: Collection[str]
) -> list[tuple[Point, str]]:
    """Oldest first. An item is stale if its template is."""
    if not names:
        return []
    return [
        (point, name)
        for point, name in reader.finished_tasks()
        if (taskdef := edited.task_named(name)) and taskdef.written_name in names
        if any(point in sequence for sequence in taskdef.sequences)
    ]


def by_template(
    reader: Reader, edited: Definition, tasks: Sequence[tuple[Point, str]]
) -> list[tuple[Point, str]]:
    """A template takes the place of its items where all are there, to keep a command short."""
    groups: dict[tuple[Point, str], list[TaskDef]] = defaultdict(list)
    for point, name in tasks:
        if taskdef := edited.task_named(name):
            groups[point, taskdef.written_name].append(taskdef)
    named = []
    for (point, written), members in groups.items():
        if template := members[0].template:
            rows = [r for r in reader.lists_at(point) if r.parameter == template.parameter.name]
            listed = {key for row in rows for key in from_text(row.items)}
            if listed == {each.key for each in members}:
                named.append((point, written))
                continue
        named += [(point, each.name) for each in members]
    return named


def rerun_command(run_id: str, edited: Definition, tasks: Sequence[tuple[Point, str]]) -> str:
    points = defaultdict(list)
    for point, name in tasks:
        points[name].append(point)
    label, patterns = edited.cycling.format_point, []
    for name, own in points.items():
        for row in _in_a_row(edited.tasks.get(name), own):
            folded = [f"{label(row[0])}..{label(row[-1])}"]
            cycles = folded if len(row) >= SHORTEST_RANGE else map(label, row)
            patterns += [f"//{cycle}/{name}" for cycle in cycles]
    return shlex.join(["weir", "trigger", "--downstream", run_id, *patterns])


def _in_a_row(taskdef: TaskDef | None, points: list[Point]) -> Iterator[list[Point]]:
    """Split wherever the graph has the task in between. An item's points are all apart."""
    row = points[:1]
    for point in points[1:]:
        later = (each.next_after(row[-1]) for each in (taskdef.sequences if taskdef else ()))
        is_next = point == min((each for each in later if each is not None), default=None)
        if not is_next or len(row) == MOST_CYCLES_IN_RANGE:
            yield row
            row = []
        row.append(point)
    yield row
