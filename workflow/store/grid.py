"""The queries behind the grid of tasks by cycles."""

from __future__ import annotations

from collections.abc import Sequence

from workflow.store.reader import Reader


def cycles_up_to(reader: Reader, last: int | None, count: int) -> list[tuple[int, str]]:
    """Points and their labels, oldest first. With no `last`, the latest."""
    query = (
        "SELECT point, cycle FROM cycles WHERE coalesce(point <= ?, 1) ORDER BY point DESC LIMIT ?"
    )
    return reader.select(query, last, count)[::-1]


def cycles_after(reader: Reader, point: int, count: int) -> list[tuple[int, str]]:
    query = "SELECT point, cycle FROM cycles WHERE point > ? ORDER BY point LIMIT ?"
    return reader.select(query, point, count)


def names_at(reader: Reader, point: int) -> list[str]:
    return [name for (name,) in reader.select("SELECT name FROM tasks WHERE point = ?", point)]


def job_times(
    reader: Reader, point: int, names: Sequence[str]
) -> dict[str, tuple[float | None, float | None]]:
    """When each task's latest job started and ended. Give at most a few hundred names."""
    query = (
        "SELECT name, max(submit), started_at, finished_at FROM jobs"
        f" WHERE point = ? AND name IN ({', '.join('?' * len(names))}) GROUP BY name"
    )
    return {name: (start, end) for name, _, start, end in reader.select(query, point, *names)}
