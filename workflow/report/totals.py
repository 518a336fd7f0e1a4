"""Time spent waiting against running, summed over jobs and counted over time."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate

from workflow.report.timings import Timing


@dataclass(slots=True)
class Total:
    name: str
    jobs: int = 0
    failed: int = 0
    held: float = 0.0
    submitted: float = 0.0
    running: float = 0.0
    longest: float = 0.0

    def add(self, job: Timing) -> None:
        self.jobs += 1
        self.failed += job.has_failed
        self.held += job.prepared - job.ready
        self.submitted += job.started - job.prepared
        self.running += job.ended - job.started
        self.longest = max(self.longest, job.ended - job.started)


def totals(named: Iterable[tuple[str, Timing]]) -> list[Total]:
    """By name, the most time first."""
    found: dict[str, Total] = {}
    for name, job in named:
        if name not in found:
            found[name] = Total(name)
        found[name].add(job)
    return sorted(found.values(), key=lambda each: -(each.held + each.submitted + each.running))


def load(spans: Iterable[tuple[float, float]], start: float, end: float, bins: int) -> list[float]:
    """The mean number of spans that are open in each of `bins` equal parts of the time."""
    scale = bins / (end - start) if end > start else 0.0
    # A span adds one from its start on, and takes one away from its end on.
    steps, parts = [0.0] * (bins + 2), [0.0] * (bins + 1)
    for span in spans:
        for time, sign in zip(span, (1, -1), strict=True):
            place = min(max((time - start) * scale, 0.0), bins)
            index = int(place)
            parts[index] += sign * (index + 1 - place)
            steps[index + 1] += sign
    return [max(a + b, 0.0) for a, b in zip(accumulate(steps), parts[:bins], strict=False)]
