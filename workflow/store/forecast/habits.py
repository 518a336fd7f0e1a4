"""How long tasks usually take, from a bounded stretch of a run's history or an earlier run's."""

from __future__ import annotations

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.forecasts import Habits, Usual
from workflow.base.states import JobState
from workflow.rundir.paths import RunDir
from workflow.store.reader import Reader

SAMPLES = 10
JOBS_READ = 50_000
EVENTS_READ = 300_000
EARLIER_RUNS = 3


class _Job(NamedTuple):
    name: str
    state: str
    cycle: str
    submit: int
    prepared_at: float
    started_at: float
    finished_at: float


def read_habits(
    run: RunDir, reader: Reader, names: Collection[str], with_events: bool = True
) -> Habits:
    """Earlier runs speak for the `names` that this one has not finished.

    The times of custom outputs and of xtriggers need `with_events`.
    """
    mode = reader.run_info().get("mode", "")
    habits = _of_one_run(reader, mode, with_events)
    for database in _earlier_databases(run):
        if all(name in habits.successes for name in names):
            break
        # One that is damaged, or is being cleaned away, has no history to give.
        with suppress(WeirError, OSError), Reader(database) as earlier:
            more = _of_one_run(earlier, mode, with_events)
            habits = Habits(
                more.successes | habits.successes,
                more.failures | habits.failures,
                more.arrivals | habits.arrivals,
            )
    return habits


def _earlier_databases(run: RunDir) -> list[Path]:
    """Of the other runs that were installed under this name, the last to have been used first."""
    found = []
    with suppress(OSError):
        for folder in run.install_base.iterdir() if run.install_base != run.path else ():
            other = RunDir(folder.name, folder)
            with suppress(OSError):
                if not os.path.samefile(folder, run.path) and not other.made_by_cylc:
                    found.append((other.database.stat().st_mtime, other.database.resolve()))
    return [database for _, database in sorted(set(found), reverse=True)[:EARLIER_RUNS]]


def _of_one_run(reader: Reader, mode: str, with_events: bool) -> Habits:
    rows = reader.select(
        f"SELECT {', '.join(_Job._fields)} FROM"
        f" (SELECT mode, {', '.join(_Job._fields)} FROM jobs ORDER BY point DESC LIMIT ?)"
        " WHERE mode = ? AND state IN (?, ?) AND finished_at >= started_at",
        *(JOBS_READ, mode, JobState.SUCCEEDED, JobState.FAILED),
    )
    jobs: dict[tuple[str, str], list[_Job]] = defaultdict(list)
    for job in map(_Job._make, rows):
        jobs[job.name, job.state].append(job)
    after = reader.last_seq() - EVENTS_READ
    outputs = _output_times(reader, after) if with_events else {}
    habits = Habits({}, {}, dict(_arrivals(reader, after)) if with_events else {})
    for (name, state), found in jobs.items():
        table = habits.successes if state == JobState.SUCCEEDED else habits.failures
        table[name] = _usual(found, outputs)
    return habits


def _usual(jobs: list[_Job], outputs: dict[tuple[str, int], dict[str, float]]) -> Usual:
    latest = jobs[:SAMPLES]
    durations = sorted([job.finished_at - job.started_at for job in latest])
    # A job host's clock may be behind.
    wait = max(median([job.started_at - job.prepared_at for job in latest]), 0.0)
    times: dict[str, list[float]] = defaultdict(list)
    for job in latest if outputs else ():
        for output, when in outputs.get((f"{job.cycle}/{job.name}", job.submit), {}).items():
            times[output].append(max(when - job.started_at, 0.0))
    usual = {output: median(each) for output, each in times.items() if 2 * len(each) >= len(latest)}
    return Usual(wait, median(durations), durations, usual, len(jobs))


def _output_times(reader: Reader, after: int) -> dict[tuple[str, int], dict[str, float]]:
    rows = reader.select(
        "SELECT task, submit, json_extract(context, '$.output'), timestamp FROM events"
        " WHERE seq > ? AND name = ?",
        *(after, EventName.OUTPUT),
    )
    times: dict[tuple[str, int], dict[str, float]] = defaultdict(dict)
    for task, submit, output, when in rows:
        times[task, submit].setdefault(output, when)
    return times


def _arrivals(reader: Reader, after: int) -> Iterator[tuple[tuple[str, str], float | None]]:
    rows = reader.select(
        "SELECT substr(task, instr(task, '/') + 1), json_extract(context, '$.label'),"
        " json_extract(context, '$.call'), point, timestamp FROM events"
        " JOIN cycles ON cycle = substr(task, 1, instr(task, '/') - 1)"
        " WHERE seq > ? AND name = ? AND request IS NULL ORDER BY seq DESC",
        *(after, EventName.XTRIGGER),
    )
    is_dated = reader.run_info().get("cycling_mode") == "gregorian"
    times: dict[tuple[str, str], dict[int, float]] = defaultdict(dict)
    counts: Counter[tuple[str, str]] = Counter()
    for name, label, call, point, when in rows:
        key = (name, "" if call.startswith("external(") else label)
        counts[key] += 1
        if counts[key] <= SAMPLES:
            times[key].setdefault(point, when)
    for key, by_point in times.items():
        yield key, _steady_offset(by_point) if is_dated else None


def _steady_offset(times: dict[int, float]) -> float | None:
    """None unless it keeps pace with the cycle points, as it does not in a backlog."""
    if len(times) < 2:
        return None
    offsets = [when - point for point, when in times.items()]
    usual, interval = median(offsets), (max(times) - min(times)) / (len(times) - 1)
    return usual if median(abs(each - usual) for each in offsets) < interval / 4 else None
