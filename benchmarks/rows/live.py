"""A large live run as its operator feels it: how long it keeps one waiting, and its idle cost."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from statistics import median

from benchmarks import sshd
from benchmarks.bench import Bench, Figure, duration, rounded
from benchmarks.engines import SHAPES, Engine, variables
from benchmarks.timing import Failure, Usage, tree_cpu_seconds, typical, until
from workflow.base.commands import Hold, Release, Resume
from workflow.client.connection import Connection
from workflow.rundir.paths import RunDir

# Long enough for one sweep of 1,000 jobs.
IDLE_SECONDS = 50
SETTLING_SECONDS = 2
PROBE_SECONDS = 0.002


def reload(bench: Bench) -> Iterator[Figure]:
    weir, size = bench.weir, bench.size(10_000)
    flags = variables(RUNNING=1, WAITING=size)
    validating = typical(weir("validate", SHAPES / "idle", *flags) for _ in range(bench.repeats))
    with weir.playing("idle", *flags) as run, connect(weir, run) as link:
        until(lambda: weir.count(run, "waiting") == size, "the pool to fill")
        stops = []
        for number in range(bench.repeats):
            # Every waiting task changes.
            with (weir.folder(run) / "flow.cylc").open("a") as definition:
                definition.write(f"[[root]]\nscript = echo {number}\n")
            with ThreadPoolExecutor() as other:
                reloading = other.submit(weir, "reload", run)
                stops.append(longest_answer(lambda: link.ping(), reloading.done))
                reloading.result()
    stop = median(stops)
    work = f"reload of {size:,} tasks in the pool: the loop's longest stop"
    beside = f"Weir's `validate` {duration(validating.seconds)}"
    yield Figure(work, duration(stop), beside, stop / validating.seconds, "{} of that", 1, 0.1)


def release(bench: Bench) -> Iterator[Figure]:
    size = bench.size(50_000)
    cases = [("live", False), ("skip", False), ("skip", True)]
    longest = max(_answers_during_release(bench.weir, size, *case) for case in cases)
    work = f"the slowest answer to a command while one task releases {size:,}"
    yield Figure(work, duration(longest), "", longest, "{} s", must=1)


def items(bench: Bench) -> Iterator[Figure]:
    weir, size = bench.weir, bench.size(10_000)

    def play(keys: int) -> Usage:
        return weir.play(weir.install("items"), keys + 2, *variables(N=keys))

    small, large = typical(play(size) for _ in range(bench.repeats)), play(10 * size)
    work = f"{10 * size:,} items, expanded and gathered"
    yield Figure(work, duration(large.cpu_seconds) + " of CPU", "", large.megabytes, "{} MB", 500)
    times = f"{duration(small.cpu_seconds)} to {duration(large.cpu_seconds)} of CPU"
    growth = large.cpu_seconds / small.cpu_seconds
    yield Figure(f"items, {size:,} to {10 * size:,}", times, "", growth, "{}x the time", must=12)
    longest = _answers_during_expansion(weir, 10 * size)
    work = f"the slowest answer to a command while {10 * size:,} items expand and are gathered"
    yield Figure(work, duration(longest), "", longest, "{} s", must=1)


def idle(bench: Bench) -> Iterator[Figure]:
    weir, running, waiting = bench.weir, bench.size(1000), bench.size(10_000)
    with ExitStack() as stack:
        server = stack.enter_context(sshd.job_host(weir))

        def start(platform: str) -> int:
            flags = variables(RUNNING=running, WAITING=waiting, PLATFORM=platform)
            run = stack.enter_context(weir.playing("idle", *flags))
            counts = {"running": running, "waiting": waiting}
            until(lambda: all(weir.count(run, s) == n for s, n in counts.items()), "jobs to start")
            with connect(weir, run) as link:
                return int(link.ping()["pid"])

        roots = {"here": [start("localhost")], "over SSH": [start(sshd.PLATFORM), server]}

        def used() -> list[float]:
            return [sum(tree_cpu_seconds(pid, _is_job) for pid in pids) for pids in roots.values()]

        time.sleep(SETTLING_SECONDS)
        seconds, before = bench.size(IDLE_SECONDS), used()
        time.sleep(seconds)
        spent = [late - early for early, late in zip(before, used(), strict=True)]
    for where, cpu in zip(roots, spent, strict=True):
        work = f"idle, with {waiting:,} waiting tasks and {running:,} jobs running {where}"
        cost = f"{rounded(cpu)} s of CPU in {seconds} s"
        yield Figure(work, cost, "", 100 * cpu / seconds, "{}% of a core", must=1)


def _answers_during_release(weir: Engine, size: int, mode: str, spawned: bool) -> float:
    flags = variables(N=size, MODE=mode, SPAWNED=spawned)
    with weir.playing("release", "--pause", *flags) as run, connect(weir, run) as link:

        def command() -> None:
            if error := link.command(Hold(("1/last",)))["error"]:
                raise Failure(error)

        link.command(Hold(("1/gate", "1/last")))
        link.command(Resume())
        until(lambda: not spawned or weir.count(run, "waiting") > size, "the pool to fill")
        releasing = longest_answer(lambda: link.command(Release(("1/gate",))), lambda: True)
        # Real jobs go on for minutes in the same way, so the first of them will do.
        enough = size if mode == "skip" else size // 100 + 1
        with ThreadPoolExecutor() as other:
            done = other.submit(until, lambda: weir.count(run, "succeeded") > enough, "the release")
            longest = longest_answer(command, done.done)
            done.result()
    return max(longest, releasing)


def _answers_during_expansion(weir: Engine, size: int) -> float:
    with weir.playing("items", "--pause", *variables(N=size)) as run, connect(weir, run) as link:

        def command() -> None:
            if error := link.command(Hold(("1/last",)))["error"]:
                raise Failure(error)

        command()
        link.command(Resume())
        with ThreadPoolExecutor() as other:
            done = other.submit(until, lambda: weir.count(run, "succeeded") > size, "the items")
            longest = longest_answer(command, done.done)
            done.result()
    return longest


def longest_answer(ask: Callable[[], object], is_over: Callable[[], bool]) -> float:
    longest = 0.0
    while True:
        began = time.perf_counter()
        ask()
        longest = max(longest, time.perf_counter() - began)
        if is_over():
            return longest
        time.sleep(PROBE_SECONDS)


def connect(weir: Engine, run: str) -> Connection:
    return Connection(RunDir(run, weir.folder(run)))


def _is_job(pid: int) -> bool:
    with suppress(OSError):
        return os.readlink(f"/proc/{pid}/fd/2").endswith("/job.err")
    return False
