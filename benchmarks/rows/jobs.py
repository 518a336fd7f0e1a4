"""Real jobs, here and over SSH, against the floor."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from functools import partial
from statistics import median
from typing import NamedTuple

from benchmarks import sshd
from benchmarks.bench import Bench, Figure, duration, rounded
from benchmarks.engines import Engine, variables
from benchmarks.timing import cores, floor

OPEN_FILES = 1024


class Shape(NamedTuple):
    name: str
    # N for each scheduler. The others would take from minutes to half an hour at Weir's.
    weir: int
    cylc: int
    ecflow: int

    def jobs(self, size: int) -> int:
        return size + 2 if self.name == "fan" else size

    def pace(self, size: int, seconds: float) -> str:
        if self.name == "fan":
            return f"{rounded(self.jobs(size) / seconds)} jobs/s"
        return f"{duration(seconds / size)} a job"


CHAIN = Shape("chain", weir=500, cylc=5, ecflow=10)
FAN = Shape("fan", weir=2000, cylc=30, ecflow=500)


def chain(bench: Bench) -> Iterator[Figure]:
    yield _against_floor(bench, CHAIN, must=2.2, aim=1.7, far=False)


def fan(bench: Bench) -> Iterator[Figure]:
    yield _against_floor(bench, FAN, must=1.9, aim=1.4, far=False)


def granted_fan(bench: Bench) -> Iterator[Figure]:
    size = bench.size(FAN.weir)
    bare, weir = _in_turns(bench, FAN, size, lambda: _play(bench.weir, FAN, size, CORES=1))
    work, beside = f"fan of {size:,} real jobs, each granted a core", FAN.pace(size, bare)
    pace = FAN.pace(size, weir)
    yield Figure(work, pace, f"floor {beside}", weir / bare, "{}x the floor", must=3, aim=2)


def ssh_chain(bench: Bench) -> Iterator[Figure]:
    yield _against_floor(bench, CHAIN, must=3.5, aim=2.5, far=True)


def ssh_fan(bench: Bench) -> Iterator[Figure]:
    yield _against_floor(bench, FAN, must=3, aim=2, far=True)


def growth(bench: Bench) -> Iterator[Figure]:
    size = bench.size(1000)
    small = median(
        _play(bench.weir, FAN, size, open_files=OPEN_FILES) for _ in range(bench.repeats)
    )
    large = _play(bench.weir, FAN, 10 * size, open_files=OPEN_FILES)
    work = f"fan, {size:,} to {10 * size:,} real jobs, under `ulimit -n {OPEN_FILES}`"
    weir = f"{duration(small)} to {duration(large)}"
    yield Figure(work, weir, "", large / small, "{}x the time", must=12)


def _in_turns(bench: Bench, shape: Shape, size: int, *plays: Callable[[], float]) -> list[float]:
    """The median seconds of the floor, then of each play. In turns, all meet the same weather."""
    at_once = cores() if shape is FAN else 1
    plays = (partial(floor, shape.jobs(size), at_once, bench.weir.environment), *plays)
    turns = [[play() for play in plays] for _ in range(bench.repeats)]
    return list(map(median, zip(*turns, strict=True)))


def _against_floor(bench: Bench, shape: Shape, must: float, aim: float, far: bool) -> Figure:
    size, peers = bench.size(shape.weir), () if far else bench.peers
    plays = [partial(_play, bench.weir, shape, size, far)]
    plays += [partial(peer.play, shape.name, size) for peer in peers]
    bare, weir, *others = _in_turns(bench, shape, size, *plays)
    beside = [f"floor {shape.pace(size, bare)}"]
    for peer, seconds in zip(peers, others, strict=True):
        beside.append(f"{peer.name} {shape.pace(size, seconds)}")
    if bench.ecflow and not far:
        few = bench.size(shape.ecflow)
        seconds = bench.ecflow.fan(few) if shape is FAN else bench.ecflow.chain(few)
        beside.append(f"ecFlow {shape.pace(few, seconds)} (N={few})")
    if bench.cylc:
        few = bench.size(shape.cylc)
        beside.append(f"Cylc {shape.pace(few, _play(bench.cylc, shape, few, far))} (N={few})")
    work = f"{shape.name} of {size:,} real jobs{' over SSH' if far else ''}"
    pace, rival = shape.pace(size, weir), min(others) / bare if others else None
    form = "{}x the floor"
    return Figure(work, pace, "; ".join(beside), weir / bare, form, must, aim, rival=rival)


def _play(
    engine: Engine,
    shape: Shape,
    size: int,
    far: bool = False,
    open_files: int | None = None,
    **more: int,
) -> float:
    with sshd.job_host(engine) if far else nullcontext():
        flags = variables(N=size, PLATFORM=sshd.PLATFORM if far else "localhost", **more)
        run = engine.install(shape.name)
        return engine.play(run, shape.jobs(size), *flags, open_files=open_files).seconds
