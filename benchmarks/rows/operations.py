"""A run that is left to itself: whether it stays the same size, and how good its estimates are."""

from __future__ import annotations

import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from benchmarks.bench import Bench, Figure, duration, rounded
from benchmarks.engines import SHAPES, Engine, variables
from benchmarks.rows.live import connect, longest_answer
from benchmarks.timing import Failure, typical, until
from workflow.base.commands import Hold, Release
from workflow.client import Run
from workflow.rundir.paths import RunDir

# As in shapes/years and shapes/deadline.
FIRST_CYCLE, CYCLE = datetime(2000, 1, 1), timedelta(hours=6)
TASKS_A_CYCLE = 100


class _Size(NamedTuple):
    files: int
    file_bytes: int
    database_bytes: int


def housekeeping(bench: Bench) -> Iterator[Figure]:
    weir, cycles = bench.weir, bench.size(1000)
    run = weir.install("years")
    short, long = (_size_after(weir, run, count) for count in (cycles, 10 * cycles))
    work = f"housekeeping, {cycles:,} to {10 * cycles:,} cycles"
    counts = f"{short.files:,} to {long.files:,}"
    yield Figure(f"{work}: files and folders", counts, "", long.files / short.files, "{}x", 1.2)
    for what, before, after in (
        ("their size", short.file_bytes, long.file_bytes),
        ("the database, its backup and `log/db`", short.database_bytes, long.database_bytes),
    ):
        sizes = f"{rounded(before / 1e6)} MB to {rounded(after / 1e6)} MB"
        yield Figure(f"{work}: {what}", sizes, "", after / before, "{}x", must=1.2)


def estimate(bench: Bench) -> Iterator[Figure]:
    weir, cycles = bench.weir, bench.size(100)
    work = f"`eta` through {cycles * TASKS_A_CYCLE:,} tasks"
    flags = ("--mode=simulation", *variables(CYCLES=cycles))
    with weir.playing("deadline", *flags) as run, connect(weir, run) as link:
        client = _client(weir, run)
        if not until(lambda: client.deadlines().next, "the scheduler's estimate").expected:
            raise Failure(f"{run} has no expected finish")
        used = typical(weir("eta", run) for _ in range(bench.repeats)).cpu_seconds
        yield Figure(f"{work}, CPU time", duration(used), "", used, "{} s", must=2)

        # While its first task is held, the run's last has no expected finish.
        def estimate_twice() -> None:
            with connect(weir, run) as other:
                other.command(Hold(("21000101T0100Z/assimilate",)))
                until(lambda: client.deadlines().upcoming[0].blocked_by, "an estimate")
                other.command(Release(("21000101T0100Z/assimilate",)))
                until(lambda: client.deadlines().upcoming[0].expected, "another estimate")

        with ThreadPoolExecutor() as threads:
            estimating = threads.submit(estimate_twice)
            stop = longest_answer(lambda: link.ping(), estimating.done)
            estimating.result()
    yield Figure(f"{work}: the loop's longest stop meanwhile", duration(stop))


def accuracy(bench: Bench) -> Iterator[Figure]:
    """The second run has only the first one's history to go by."""
    weir = bench.weir
    for _ in range(2):
        weir("install", SHAPES / "steady")
    weir("play", "steady/run1", "--no-detach")
    command = [weir.program, "play", "steady/run2", "--no-detach", "--quiet"]
    with subprocess.Popen(command, env=weir.environment, stdout=subprocess.DEVNULL):
        client = _client(weir, "steady/run2")
        until(lambda: (weir.folder("steady/run2") / "log/db").exists(), "the run to start")
        found = client.eta()
    if found.expected is None:
        raise Failure(f"nothing is expected: {found.reason}")
    took = max(job.finished_at or 0.0 for job in client.jobs()) - found.made_at
    expected = found.expected - found.made_at
    times = f"{duration(expected)} expected, {duration(took)} taken"
    error = 100 * abs(expected - took) / took
    yield Figure("`eta` of 18 real jobs with steady times", times, "", error, "{}% out", must=10)


def _client(weir: Engine, run: str) -> Run:
    return Run(RunDir(run, weir.folder(run)))


def _size_after(weir: Engine, run: str, cycles: int) -> _Size:
    last = f"{FIRST_CYCLE + (cycles - 1) * CYCLE:%Y%m%dT1800Z}"
    weir("play", run, "--no-detach", "--quiet", f"--stop-cycle-point={last}")
    top = weir.folder(run)
    if not (top / "work" / last / "store/result").exists():
        raise Failure(f"{run} did not reach {last}")
    paths = list(top.rglob("*"))
    databases = {path for path in paths if path.name.startswith("db")}
    return _Size(len(paths), _bytes(set(paths) - databases), _bytes(databases))


def _bytes(paths: set[Path]) -> int:
    return sum(path.lstat().st_size for path in paths if not path.is_dir())
