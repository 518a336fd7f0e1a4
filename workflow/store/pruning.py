"""The queries of housekeeping: what is due, which rows go, and what has gone."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from workflow.base.errors import WeirError
from workflow.pool.model.rows import Drop, Due
from workflow.store.history import PLATFORMS_OF_JOBS, PLATFORMS_USED, cycling_of
from workflow.store.reader import Reader

if TYPE_CHECKING:
    from workflow.pool.model.messages import DropHistory

# Bounds the time for which one drop holds up the scheduler.
EVENTS_PER_DROP = 20_000
# The key of the pruned-to point in `workflow_params`.
PARAMETER = "weir_pruned_to"

# Half of the file is free, and the rest is at most 64 MiB, so that writing it anew is quick.
IS_WORTH_COMPACTING = """
    SELECT freelist_count * 2 > page_count AND (page_count - freelist_count) * page_size <= 1 << 26
    FROM pragma_freelist_count, pragma_page_count, pragma_page_size
"""


class CyclePruned(WeirError):
    def __init__(self, workflow: str, cycle: str, first: str) -> None:
        super().__init__(
            f"cycle {cycle} of {workflow} has been pruned: its history begins at {first}"
        )


class Pruned(NamedTuple):
    """The run has no history before this point."""

    point: int
    cycle: str
    # Every event after this one is still there.
    last_event: int


def due(reader: Reader) -> Due:
    return Due(*_facts(reader, "job_logs_before", "work_before", "pruned_to"))


def pruned(reader: Reader) -> Pruned | None:
    point, last_event = _facts(reader, "pruned_to", "last_dropped_event")
    if point is None:
        return None
    return Pruned(point, cycling_of(reader.run_info()).format_point(point), last_event or 0)


def refuse_if_pruned(reader: Reader, workflow: str, cycle: str) -> None:
    """Text that is no point is let through."""
    if gone := pruned(reader):
        try:
            point = cycling_of(reader.run_info()).parse_point(cycle)
        except WeirError:
            return
        if point < gone.point:
            raise CyclePruned(workflow, cycle, gone.cycle)


def platforms_used(reader: Reader) -> list[str]:
    return sorted(name for (name,) in reader.select(PLATFORMS_USED))


def closed_jobs(reader: Reader, point: int) -> list[str] | None:
    """A cycle's jobs, as `name/01`. None if it is active, has an open job or is not known."""

    def read() -> list[str] | None:
        [(active,)] = reader.select("SELECT max(in_pool) FROM tasks WHERE point = ?", point)
        jobs = reader.select("SELECT name, submit, open FROM jobs WHERE point = ?", point)
        if active != 0 or any(is_open for _, _, is_open in jobs):
            return None
        return [f"{name}/{submit:02d}" for name, submit, _ in jobs]

    return reader.at_one_commit(read)


class OldHistory(NamedTuple):
    drops: list[DropHistory]
    # Whatever belongs to no cycle is old if it is from before this time.
    until: float
    # The hosts of open jobs. Such a job still needs the record of its allocation.
    hosts_in_use: Sequence[str] = ()


def old_history(backup: Reader) -> OldHistory:
    """The drops that take a run to the point that its backup is pruned to, in their order."""
    from workflow.pool.model.messages import DropHistory

    before, dropped = _facts(backup, "pruned_to", "dropped_before")
    if before is None or before == dropped:
        return OldHistory([], 0.0)
    until = _last_beginning(backup, before)
    platforms = tuple(
        name for (name,) in backup.select(f"{PLATFORMS_OF_JOBS} AND point < ?", before)
    )
    drops = [
        DropHistory(point, _stretches(seqs), platforms=platforms)
        for point, seqs in _old_events(backup, before, until)
    ]
    versions = [old.version for old, new in pairwise(backup.versions()) if new.applied_at < until]
    drops.append(DropHistory(before, (), tuple(versions), platforms))
    hosts = backup.select("SELECT DISTINCT host FROM jobs WHERE open AND host IS NOT NULL")
    return OldHistory(drops, until, [host for (host,) in hosts])


def deletions(drop: Drop) -> list[tuple[str, Sequence[Sequence[object]]]]:
    """Statements, each with its rows of values."""
    before = [(drop.before,)]
    kept = [(point, json.dumps(sorted(names))) for point, names in drop.kept.items()]
    points = [(drop.before, json.dumps(list(drop.kept)))]
    listed = "(SELECT value FROM json_each(?))"
    writes: list[tuple[str, Sequence[Sequence[object]]]] = [
        ("DELETE FROM events WHERE seq BETWEEN ? AND ?", drop.events),
        ("DELETE FROM jobs WHERE point < ?", before),
        (f"DELETE FROM tasks WHERE point < ? AND point NOT IN {listed}", points),
        (f"DELETE FROM tasks WHERE point = ? AND name NOT IN {listed}", kept),
        (f"DELETE FROM lists WHERE point < ? AND point NOT IN {listed}", points),
        ("DELETE FROM cycles WHERE point < ?", before),
        ("DELETE FROM definitions WHERE version = ?", [(each,) for each in drop.versions]),
    ]
    return [write for write in writes if write[1]]


def _facts(reader: Reader, *keys: str) -> list[Any]:
    query = (
        f"SELECT key, value FROM facts WHERE kind = 'run' AND key IN ({','.join('?' * len(keys))})"
    )
    found = dict(reader.select(query, *keys))
    return [json.loads(found.get(key, "null")) for key in keys]


def _last_beginning(backup: Reader, before: int) -> float:
    """When the last of the cycles that go began."""
    query = "SELECT min(prepared_at) FROM jobs WHERE point < ? GROUP BY point"
    return float(max((time for (time,) in backup.select(query, before)), default=0.0))


def _old_events(backup: Reader, before: int, until: float) -> Iterator[tuple[int, list[int]]]:
    """In parts, each with the point before which no event is then left.

    A cycle's row goes after its events, so that a crash leaves none behind. The last event stays,
    since the next is numbered from it.
    """
    rows = backup.select(
        "SELECT coalesce(point, (SELECT min(point) FROM cycles), 0), group_concat(seq) FROM events"
        " LEFT JOIN cycles ON cycle = substr(task, 1, instr(task, '/') - 1)"
        " WHERE coalesce(point < ?, timestamp < ?) AND seq < ? GROUP BY 1 ORDER BY 1",
        *(before, until, backup.last_seq()),
    )
    part: list[int] = []
    for point, seqs in rows:
        for seq in seqs.split(","):
            part.append(int(seq))
            if len(part) == EVENTS_PER_DROP:
                yield min(point, before - 1), part
                part = []
    if part:
        yield min(rows[-1][0], before - 1), part


def _stretches(numbers: Iterable[int]) -> tuple[tuple[int, int], ...]:
    found: list[tuple[int, int]] = []
    for number in sorted(numbers):
        first = found.pop()[0] if found and found[-1][1] == number - 1 else number
        found.append((first, number))
    return tuple(found)
