"""Parts that have a benchmark of their own, which prints one JSON object."""

from __future__ import annotations

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench import Bench, Figure, rounded
from benchmarks.timing import Failure

# For how long the UI's memory is watched.
TUI_SECONDS = 20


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
        yield Figure(f"{work}: {label.replace('_', ' ')}", rounded(value))
