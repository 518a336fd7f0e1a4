"""Real jobs inside a Slurm allocation, beside a batch job for each and bare `srun` steps."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from statistics import median

from benchmarks.bench import Bench, Figure
from benchmarks.engines import Engine, variables
from benchmarks.rows.jobs import CHAIN, FAN, Shape
from benchmarks.timing import Failure, cores, floor, measure

NODES, CORES = 3, 4
# A batch job for each task would take a quarter of an hour at the full sizes.
FEW = {CHAIN: 20, FAN: 100}
SITE = f"""
[platforms]
    [[batch, packed]]
        hosts = localhost
        install target = localhost
        job runner = slurm
    [[packed]]
        [[[allocations]]]
            nodes = {NODES}
            cores = {CORES}
"""


def chain(bench: Bench) -> Iterator[Figure]:
    yield from _against_floor(bench, CHAIN, must=8, aim=5)


def fan(bench: Bench) -> Iterator[Figure]:
    yield from _against_floor(bench, FAN, must=5, aim=2.5)


def _against_floor(bench: Bench, shape: Shape, must: float, aim: float) -> Iterator[Figure]:
    size, few, weir = bench.size(shape.weir), bench.size(FEW[shape]), bench.weir
    with _cluster(weir):
        turns = [
            (
                floor(shape.jobs(size), cores() if shape is FAN else 1, weir.environment),
                *_play(weir, shape, size, "packed"),
            )
            for _ in range(bench.repeats)
        ]
        _, few_calls = _play(weir, shape, few, "packed")
        batch, batch_calls = _play(weir, shape, few, "batch")
        steps = _steps(weir, shape.jobs(few), NODES * CORES if shape is FAN else 1)
    bare, seconds, calls = map(median, zip(*turns, strict=True))
    work = f"{shape.name} of {size:,} real jobs in a Slurm allocation"
    beside = (
        f"floor {shape.pace(size, bare)}; a batch job each {shape.pace(few, batch)} (N={few}); "
        f"bare `srun` steps {shape.pace(few, steps)} (N={few})"
    )
    pace = shape.pace(size, seconds)
    yield Figure(work, pace, beside, seconds / bare, "{}x the floor", must, aim)
    yield Figure(
        f"{work}: calls to the controller",
        f"{calls:,.0f}; {few_calls:,} for N={few}",
        f"a batch job each {batch_calls:,} (N={few})",
    )


@contextmanager
def _cluster(engine: Engine) -> Iterator[None]:
    """The cluster of the tests, on loopback."""
    if os.geteuid() or not shutil.which("slurmctld"):
        raise Failure("it needs Slurm's daemons on the PATH, and root to start them")
    with import_module("tests.support.slurm").SlurmCluster(nodes=NODES, cores=CORES) as cluster:
        usual = engine.environment
        engine.environment = usual | cluster.environment
        engine.set_site(SITE)
        try:
            yield
        finally:
            engine.environment = usual
            engine.set_site("")


def _play(engine: Engine, shape: Shape, size: int, platform: str) -> tuple[float, int]:
    """Seconds, and calls to the controller."""
    run, before = engine.install(shape.name), _calls(engine)
    usage = engine.play(run, shape.jobs(size), *variables(N=size, PLATFORM=platform))
    return usage.seconds, _calls(engine) - before


def _calls(engine: Engine) -> int:
    """Of every kind, by the controller's own count: those of Slurm's node daemons too."""
    said = subprocess.check_output(["sdiag"], env=engine.environment, text=True)
    by_type = said.partition("by message type")[2].partition("by user")[0]
    return sum(map(int, re.findall(r"count:(\d+)", by_type)))


def _steps(engine: Engine, count: int, at_once: int) -> float:
    """Seconds for one batch job that runs this many login shells, each as a step."""
    step = "srun --quiet --exact --nodes=1 --ntasks=1 bash -l -c true"
    script = f"seq {count} | xargs -P {at_once} -I _ {step}"
    size = (f"--nodes={NODES}", f"--ntasks={NODES * CORES}")
    return measure(["salloc", "--quiet", *size, "bash", "-c", script], engine.environment).seconds
