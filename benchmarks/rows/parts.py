"""Parts that have a benchmark of their own, which prints one JSON object."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Figure, rounded
from benchmarks.timing import Failure

# For how long the UI's memory is watched.
TUI_SECONDS = 20
# The labels that the page shows.
HEADLINES = re.compile(
    r"placements per second|(first screen|end of a)[^:]*, s"
    r"|a (key that moves|change shown), median, ms|memory( of the server)?, MB"
)


def placement(bench: Bench) -> Iterator[Figure]:
    yield from _figures(bench, "placement", "10,000 requests on 1,000 nodes")


def tui(bench: Bench) -> Iterator[Figure]:
    yield from _figures(bench, "tui", "terminal UI", f"--seconds={TUI_SECONDS}")


def web(bench: Bench) -> Iterator[Figure]:
    yield from _figures(bench, "web", "web UI")


def _figures(bench: Bench, module: str, work: str, *flags: str) -> Iterator[Figure]:
    done = subprocess.run(
        [sys.executable, "-m", f"benchmarks.{module}", *flags],
        cwd=Path(__file__).parents[2],
        env=bench.weir.environment,
        capture_output=True,
        text=True,
    )
    if done.returncode:
        raise Failure(done.stderr[-1000:])
    for label, value in json.loads(done.stdout).items():
        yield part_figure(work, label.replace("_", " "), rounded(value))


def part_figure(work: str, label: str, value: str) -> Figure:
    """A label may end with a comma and its unit."""
    what, _, unit = label.rpartition(", ")
    is_detail = not HEADLINES.fullmatch(label)
    if unit in ("s", "ms", "MB", "%", "jobs/s"):
        label, value = what, f"{value} {unit}"
    return Figure(f"{work}: {label}", value, is_detail=is_detail)
