"""What becomes of each cycle's files. It needs no host, and no I/O."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from platforms.hosts.pruning import Entry
from workflow.cycling.model import CyclingError, Point
from workflow.definition.model import Definition
from workflow.pool.model.rows import Due


class Chore(NamedTuple):
    """For a cycle that may run again, so only the folders of its closed jobs may go."""

    point: Point
    cycle: str
    logs: bool
    work: bool


class Chores(NamedTuple):
    by_cycle: list[Chore]
    # Past `history`, and so deleted whole.
    old_logs: list[Entry]
    old_work: list[Entry]


@dataclass(frozen=True)
class Plan:
    definition: Definition
    due: Due
    # Later cycles that are finished too.
    also: Collection[Point] = ()

    @classmethod
    def by_request(cls, definition: Definition, before: Point, also: Iterable[Point]) -> Plan:
        """`weir prune` never deletes a log."""
        return cls(definition, Due(before, before), frozenset(also))

    def chores(self, logs: Iterable[Entry], work: Iterable[Entry]) -> Chores:
        """Given what a host has in `log/job` and in `work`."""
        chores = Chores([], [], [])
        to_archive: dict[Point, str] = {}
        to_remove: dict[Point, str] = {}
        for entry, point in self._of_cycles(logs):
            is_due = self._is_due(point, self.due.job_logs)
            if _is_before(point, self.due.history) and (is_due or entry.is_archive):
                chores.old_logs.append(entry)
            elif is_due and not entry.is_archive:
                to_archive[point] = entry.cycle
        for entry, point in self._of_cycles(work):
            if entry.is_archive or not self._is_due(point, self.due.work):
                continue
            if _is_before(point, self.due.history):
                chores.old_work.append(entry)
            else:
                to_remove[point] = entry.cycle
        for point, cycle in sorted((to_archive | to_remove).items()):
            chores.by_cycle.append(Chore(point, cycle, point in to_archive, point in to_remove))
        return chores

    def past_history(self, entries: Iterable[Entry]) -> list[Entry]:
        """Those of the cycles in which no job can start again."""
        return [e for e, point in self._of_cycles(entries) if _is_before(point, self.due.history)]

    def _is_due(self, point: Point, before: Point | None) -> bool:
        return _is_before(point, before) or point in self.also

    def _of_cycles(self, entries: Iterable[Entry]) -> Iterable[tuple[Entry, Point]]:
        """Only names that the run itself would have given."""
        cycling = self.definition.cycling
        for entry in entries:
            try:
                point = cycling.parse_point(entry.cycle)
            except CyclingError:
                continue
            if (
                point >= self.definition.initial_point
                and cycling.format_point(point) == entry.cycle
            ):
                yield entry, point


def _is_before(point: Point, limit: Point | None) -> bool:
    return limit is not None and point < limit
