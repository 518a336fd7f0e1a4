"""Run seeds of the simulation: `python -m tests.simulation --seeds 10000`."""

import argparse
import gc
import re
import signal
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from tests.simulation.themes import THEMES
from tests.simulation.world import World

SEEDS_AT_A_TIME = 10
FAILURES_SHOWN_OF_A_KIND = 3


class Result(NamedTuple):
    seed: int
    cpu_seconds: float
    jobs: int = 0
    faults: int = 0
    failure: str = ""


def main(arguments=None):
    parser = argparse.ArgumentParser(prog="python -m tests.simulation", description=__doc__)
    parser.add_argument("--seeds", type=int, default=1000, help="how many seeds to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--processes", type=int, default=1, help="how many share the seeds")
    parser.add_argument("--replay", type=int, help="run this seed, and print all that happens")
    parser.add_argument("--theme", choices=THEMES, help="give every seed this theme")
    options = parser.parse_args(arguments)
    if options.processes < 1:
        parser.error("--processes must be at least 1")
    if options.replay is not None:
        World(options.replay, show=print, theme=options.theme).run()
        return 0
    seeds = range(options.first, options.first + options.seeds)
    results, kinds = [], Counter()
    try:
        with _mapping(options.processes) as each:
            for result in each(partial(_run_seed, theme=options.theme), seeds):
                results.append(result)
                if result.failure:
                    _show_failure(result, kinds, options.theme)
    except KeyboardInterrupt:
        print("interrupted")
    _summarise(results, options.first)
    return int(bool(kinds) or len(results) < options.seeds)


@contextmanager
def _mapping(processes):
    if processes == 1:
        yield map
        return
    workers = ProcessPoolExecutor(processes, initializer=_start_worker)
    try:
        yield partial(workers.map, chunksize=SEEDS_AT_A_TIME)
    finally:
        workers.shutdown(cancel_futures=True)


def _start_worker():
    # Ctrl-C reaches the whole process group, and the parent deals with it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _collect_rarely()


def _collect_rarely():
    """Little of what a seed makes is garbage until the seed ends."""
    gc.freeze()
    gc.set_threshold(50_000)


def _run_seed(seed, theme):
    began = time.process_time()
    try:
        world = World(seed, theme=theme).run()
    except Exception as error:
        return Result(seed, time.process_time() - began, failure=f"{type(error).__name__}: {error}")
    jobs, faults = len(world.promises.rows), world.faults.struck.total()
    return Result(seed, time.process_time() - began, jobs, faults)


def _show_failure(result, kinds, theme):
    kind = re.sub(r"\S*\d\S*|[\[{].*", "", result.failure)
    kinds[kind] += 1
    if kinds[kind] <= FAILURES_SHOWN_OF_A_KIND:
        setting = f" THEME={theme}" if theme else ""
        print(f"seed {result.seed}: {result.failure}")
        print(f"  replay it with: make simulate REPLAY={result.seed}{setting}", flush=True)


def _summarise(results, first):
    failed = [result.seed for result in results if result.failure]
    print(
        f"{len(results):,} seeds from {first}: {len(failed):,} failed;"
        f" {sum(result.jobs for result in results):,} jobs and"
        f" {sum(result.faults for result in results):,} faults in"
        f" {sum(result.cpu_seconds for result in results):.0f} s of CPU"
    )
    if failed:
        print("failed seeds:", *failed)


if __name__ == "__main__":
    _collect_rarely()
    sys.exit(main())
