"""What a row has to work with, and what it gives back."""

from __future__ import annotations

from dataclasses import dataclass
from math import log10

from benchmarks.ecflow import EcFlow
from benchmarks.engines import Engine
from benchmarks.peers import Peer


@dataclass(frozen=True)
class Bench:
    weir: Engine
    cylc: Engine | None
    ecflow: EcFlow | None
    peers: tuple[Peer, ...]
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
    # The best of the peers' values, which Weir must better.
    rival: float | None = None
    # A detail is printed, and left out of the page.
    is_detail: bool = False

    def meets(self, target: float) -> bool:
        assert self.value is not None
        return self.value >= target if self.more_is_better else self.value <= target

    @property
    def falls_short(self) -> bool:
        targets = [target for target in (self.must, self.rival) if target is not None]
        return self.value is not None and not all(map(self.meets, targets))


def rounded(value: float) -> str:
    """To three figures, or to a whole number."""
    places = min(3, max(0, 2 - int(log10(value) // 1))) if value > 0 else 0
    text = f"{value:,.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def duration(seconds: float) -> str:
    return f"{rounded(seconds)} s" if seconds >= 1 else f"{rounded(seconds * 1000)} ms"
