"""A request from its arrival to its end, and the order in which waiting ones are served."""

from __future__ import annotations

import math
from bisect import bisect_left, insort
from dataclasses import dataclass, field

from platforms.model import Alloc, Grant, Resources

# Requests of one shape are interchangeable: if the first cannot start, none can.
Shape = tuple[Resources, float | None]


@dataclass(slots=True, eq=False)
class Request:
    # Rises with arrival, over all runs.
    id: int
    run: str
    alloc: Alloc
    grant: Grant | None = None
    granted_at: float = 0.0
    job: str | None = None
    rank: tuple[int, int, int] = field(init=False)

    def __post_init__(self) -> None:
        self.rank = (-self.alloc.priority, self.alloc.cycle_order, self.id)

    @property
    def shape(self) -> Shape:
        return self.alloc.resources, self.alloc.time_limit_seconds

    @property
    def label(self) -> str:
        return f"{self.run}//{self.job or self.alloc.task}"

    def ends_by(self, start: float) -> float:
        return start + (self.alloc.time_limit_seconds or math.inf)


def _rank(request: Request) -> tuple[int, int, int]:
    return request.rank


class Queue:
    """Waiting requests. Placement reads only `heads`: the first of each shape, in order."""

    def __init__(self) -> None:
        self.heads: list[Request] = []
        self._lines: dict[Shape, list[Request]] = {}

    def add(self, request: Request) -> None:
        line = self._lines.setdefault(request.shape, [])
        insort(line, request, key=_rank)
        if line[0] is request:
            if len(line) > 1:
                _discard(self.heads, line[1])
            insort(self.heads, request, key=_rank)

    def remove(self, request: Request) -> None:
        line = self._lines[request.shape]
        if _discard(line, request) == 0:
            _discard(self.heads, request)
            if line:
                insort(self.heads, line[0], key=_rank)
            else:
                del self._lines[request.shape]


def _discard(ordered: list[Request], request: Request) -> int:
    position = bisect_left(ordered, request.rank, key=_rank)
    del ordered[position]
    return position
