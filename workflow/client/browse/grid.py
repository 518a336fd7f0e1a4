"""A window on a run's history: some tasks, in some cycles. All of it blocks."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from workflow.base.errors import WeirError
from workflow.client.live.board import order_of, status_of
from workflow.client.live.filtering import matcher
from workflow.client.live.records import RowState
from workflow.protocol.watch import task_update
from workflow.rundir.paths import RunDir
from workflow.store import grid, history, watching
from workflow.store.reader import Reader

# A list of names is used again for this many times as long as it took to read.
_REST = 20


@dataclass(frozen=True)
class Cell:
    """A task, and the times of its latest job."""

    state: RowState
    held: bool
    submit: int
    started_at: float | None
    finished_at: float | None


@dataclass(frozen=True)
class GridRow:
    name: str
    # One for each cycle; None where the task has not spawned.
    cells: list[Cell | None]


@dataclass(frozen=True)
class Grid:
    # Oldest first.
    cycles: list[str]
    # The `last` of the windows on either side, if there are more cycles there.
    older: str | None
    newer: str | None
    # How many tasks match, and the place of the first of `rows` among them.
    total: int
    start: int
    rows: list[GridRow]
    # False if the names are from an earlier read, and may lack the newest.
    is_fresh: bool


class _Names:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.seq = -1
        self.good_until = 0.0


def read_grid(
    run: RunDir, last: str | None, columns: int, search: str, start: int, count: int
) -> Grid:
    """The cycles up to `last`, by default the latest, and the tasks whose names match."""
    with Reader(run.database) as reader:
        found = grid.cycles_up_to(reader, _point(run, reader, last), columns + 1)
        cycles = found[-columns:]
        points = tuple(point for point, _ in cycles)
        later = grid.cycles_after(reader, points[-1], columns) if points else []
        known, seq = _names_of(run, points), reader.last_seq()
        if known.seq != seq and (began := time.monotonic()) >= known.good_until:
            names = {name for point in points for name in grid.names_at(reader, point)}
            known.names, known.seq = sorted(names, key=order_of), seq
            known.good_until = began + _REST * (time.monotonic() - began)
        matching = known.names
        if tests := list(map(matcher, search.lower().split())):
            matching = [name for name in matching if any(test(name.lower()) for test in tests)]
        shown = matching[start : start + count]
        cells = [_cells(reader, point, shown) for point in points]
    return Grid(
        cycles=[cycle for _, cycle in cycles],
        older=found[0][1] if len(found) > columns else None,
        newer=later[-1][1] if later else None,
        total=len(matching),
        start=start,
        rows=[GridRow(name, [column.get(name) for column in cells]) for name in shown],
        is_fresh=known.seq == seq,
    )


def read_durations(run: RunDir, name: str, last: str | None, cycles: int) -> list[tuple[str, Cell]]:
    """One task in each of some cycles that has it, oldest first."""
    with Reader(run.database) as reader:
        found = grid.cycles_up_to(reader, _point(run, reader, last), cycles)
        cells = [(cycle, _cells(reader, point, [name]).get(name)) for point, cycle in found]
    return [(cycle, cell) for cycle, cell in cells if cell]


@lru_cache(maxsize=16)
def _names_of(run: RunDir, points: tuple[int, ...]) -> _Names:
    return _Names()


def _point(run: RunDir, reader: Reader, cycle: str | None) -> int | None:
    if not cycle:
        return None
    if (point := watching.point_of(reader, history.cycle_as_written(run, cycle))) is None:
        raise WeirError(f'{run.id} has no cycle "{cycle}"')
    return point


def _cells(reader: Reader, point: int, names: Sequence[str]) -> dict[str, Cell]:
    times = grid.job_times(reader, point, names)
    return {
        row.name: Cell(
            status_of(task_update(row)),
            bool(row.held),
            row.submit,
            *times.get(row.name, (None, None)),
        )
        for row in watching.named_tasks(reader, point, names)
    }
