"""The CPU time of each case of the growth test, at a size and at ten times that.

    python -m benchmarks.growth [SIZE [NAME ...]]

It shows what counting calls cannot: work inside one built-in call, such as a copy or a sort.
"""

import gc
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from tests.support.dimensions import DIMENSIONS
from tests.support.growth import live_through

DEFAULT_SIZE = 200


class Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)

    @contextmanager
    def counting(self, phase: str) -> Iterator[None]:
        start = time.process_time()
        yield
        self.seconds[phase] += time.process_time() - start


def seconds_of(name: str, size: int) -> dict[str, float]:
    gc.collect()
    live_through(DIMENSIONS[name](size), stopwatch := Stopwatch())
    return stopwatch.seconds


def main(size: int, names: list[str]) -> None:
    # A collection falls in whichever phase is under way.
    gc.disable()
    for name in names:
        seconds_of(name, 3)
        small, large = seconds_of(name, size), seconds_of(name, 10 * size)
        figures = (
            f"{each} {large[each]:.2f} s ({large[each] / small[each]:.0f}x)" for each in large
        )
        print(f"{name}: {', '.join(figures)}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else DEFAULT_SIZE, sys.argv[2:] or list(DIMENSIONS))
