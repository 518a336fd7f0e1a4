"""What a row has to work with, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass
from math import log10

from benchmarks.ecflow import EcFlow
from benchmarks.engines import Engine


@dataclass(frozen=True)
class Bench:
    weir: Engine
    cylc: Engine | None
    ecflow: EcFlow | None
    repeats: int
    # Below 1, sizes shrink, and the figures are good only for trying the command out.
    scale: float

    def size(self, full: int) -> int:
        return max(2, round(full * self.scale))


@dataclass(frozen=True)
class Figure:
    work: str
    weir: str
    beside: str = ""
    # What the targets are about, and how to write it. None if there is nothing to compare with.
    value: float | None = None
    form: str = "{}"
    must: float | None = None
    aim: float | None = None
    more_is_better: bool = False

    def margin(self, value: float) -> float:
        """How many times better than the first target this value is."""
        target = self.must or self.aim
        assert target
        ratio = max(value, 1e-9) / target
        return ratio if self.more_is_better else 1 / ratio

    def meets(self, target: float) -> bool:
        assert self.value is not None
        return self.value >= target if self.more_is_better else self.value <= target

    @property
    def falls_short(self) -> bool:
        return self.value is not None and self.must is not None and not self.meets(self.must)


def rounded(value: float) -> str:
    """To three figures, or to a whole number."""
    places = min(3, max(0, 2 - int(log10(value) // 1))) if value > 0 else 0
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def duration(seconds: float) -> str:
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(seconds * 1000)} ms"
