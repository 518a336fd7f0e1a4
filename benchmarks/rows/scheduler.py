"""The scheduler alone: tasks in skip mode, which are decided, committed and logged but not run."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime, timedelta

from benchmarks.bench import Bench, Figure, duration, rounded
from benchmarks.engines import Engine, variables
from benchmarks.timing import Usage, typical

# As in shapes/ensemble.
TASKS_A_DAY = 4 * 154
FIRST_CYCLE = datetime(2028, 1, 1)
CYLC_DAYS = 2
CYLC_MESH = 100
RESTARTS = 5


def ensemble(bench: Bench) -> Iterator[Figure]:
    def pace(engine: Engine, days: int, repeats: int) -> float:
        tasks, flags = days * TASKS_A_DAY, variables(DAYS=days)
        runs = (engine.play(engine.install("ensemble"), tasks, *flags) for _ in range(repeats))
        return tasks / typical(runs).seconds

    days = bench.size(20)
    weir = pace(bench.weir, days, bench.repeats)
    ours, beside, ratio = f"{rounded(weir)} tasks/s", "", None
    if bench.cylc:
        cylc = pace(bench.cylc, CYLC_DAYS, 1)
        ours += f"; {rounded(pace(bench.weir, CYLC_DAYS, bench.repeats))} for {CYLC_DAYS} days"
        beside, ratio = f"Cylc {rounded(cylc)} tasks/s ({CYLC_DAYS} days)", weir / cylc
    work = f"ensemble of {days} days, scheduler alone"
    yield Figure(work, ours, beside, ratio, "{}x Cylc", 40, 150, more_is_better=True)


def ensemble_growth(bench: Bench) -> Iterator[Figure]:
    days = bench.size(20)
    short, short_restart = _stop_and_restart(bench.weir, days, bench.repeats)
    long, long_restart = _stop_and_restart(bench.weir, 10 * days, 1)
    work = f"ensemble, {days} to {10 * days} days"
    yield _time_growth(work, short, long)
    sizes = f"{rounded(short.megabytes)} MB to {rounded(long.megabytes)} MB"
    ratio = long.megabytes / short.megabytes
    yield Figure(f"{work}: memory", sizes, "", ratio, "{}x the memory", must=1.2)
    yield _time_growth(f"{work}: restart", short_restart, long_restart, must=1.2)


def mesh(bench: Bench) -> Iterator[Figure]:
    size = bench.size(5000)
    small = typical(_mesh(bench.weir, size) for _ in range(bench.repeats))
    large = _mesh(bench.weir, 10 * size)
    beside = ""
    if bench.cylc:
        few = bench.size(CYLC_MESH)
        cylc = _mesh(bench.cylc, few)
        beside = f"Cylc {duration(cylc.seconds)} and {rounded(cylc.megabytes)} MB (N={few})"
    work = f"mesh of N={10 * size:,}"
    yield Figure(work, duration(large.seconds), beside, large.megabytes, "{} MB", must=500)
    yield _time_growth(f"mesh, N={size:,} to {10 * size:,}", small, large)


def huge_mesh(bench: Bench) -> Iterator[Figure]:
    size = bench.size(500_000)
    usage = _mesh(bench.weir, size)
    work = f"mesh of N={size:,}"
    yield Figure(work, duration(usage.seconds), "", usage.megabytes, "{} MB", aim=2000)


def _mesh(engine: Engine, size: int) -> Usage:
    return engine.play(engine.install("mesh"), 2 * size, *variables(N=size))


def _stop_and_restart(weir: Engine, days: int, repeats: int) -> tuple[Usage, Usage]:
    """The run stops a day before its end, so that there is a pool to restore."""
    last = FIRST_CYCLE + timedelta(days=days, hours=-6)
    flags = [*variables(DAYS=days + 1), f"--stop-cycle-point={last:%Y%m%dT%H%MZ}"]
    runs = [weir.install("ensemble") for _ in range(repeats)]
    played = typical(weir.play(run, days * TASKS_A_DAY, *flags) for run in runs)
    restarts = []
    for _ in range(RESTARTS):
        restarts.append(weir("play", runs[0], "--pause"))
        weir.stop(runs[0])
    return played, typical(restarts)


def _time_growth(work: str, small: Usage, large: Usage, must: float = 12) -> Figure:
    times = f"{duration(small.seconds)} to {duration(large.seconds)}"
    return Figure(work, times, "", large.seconds / small.seconds, "{}x the time", must)
