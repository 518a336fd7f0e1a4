"""Short commands, from the start of Python to its exit."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from benchmarks.bench import Bench, Figure, duration
from benchmarks.engines import SHAPES, Engine, variables
from benchmarks.timing import typical

# A short command varies more, and costs little to repeat.
SHORT_REPEATS = 3


def validate(bench: Bench) -> Iterator[Figure]:
    def timed(shape: str, repeats: int, **values: object) -> Callable[[Engine], float]:
        words = ["validate", SHAPES / shape, *variables(**values)]

        def seconds(engine: Engine) -> float:
            times = repeats if engine is bench.weir else repeats // SHORT_REPEATS
            return typical(engine(*words) for _ in range(times)).seconds

        return seconds

    size, often = bench.size(10_000), SHORT_REPEATS * bench.repeats
    yield _against_cylc(
        bench, f"`validate`, {size:,} tasks", timed("fan", SHORT_REPEATS, N=size), 10, 30
    )
    yield _against_cylc(bench, "`validate`, a small file", timed("small", often), 2, 4)
    yield _against_cylc(
        bench, "`validate`, a small file with Jinja2", timed("fan", often, N=10), 2, 4
    )


def command(bench: Bench) -> Iterator[Figure]:
    def cpu_seconds(engine: Engine) -> float:
        with engine.playing("small", "--pause") as run:
            verbs = ["hold", "release"] * (2 * bench.repeats)
            return typical(engine(verb, f"{run}//1/fetch") for verb in verbs).cpu_seconds

    yield _against_cylc(bench, "a command to a live run, CPU time", cpu_seconds, 4, 8)


def _against_cylc(
    bench: Bench, work: str, seconds: Callable[[Engine], float], must: float, aim: float
) -> Figure:
    weir, beside, ratio = seconds(bench.weir), "", None
    if bench.cylc:
        cylc = seconds(bench.cylc)
        beside, ratio = f"Cylc {duration(cylc)}", cylc / weir
    return Figure(work, duration(weir), beside, ratio, "{}x faster", must, aim, more_is_better=True)
