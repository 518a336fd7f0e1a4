"""A request from its arrival to its end, and the order in which waiting ones are served."""

from __future__ import annotations

import math
from bisect import bisect_left, bisect_right, insort
from dataclasses import dataclass, field
from operator import attrgetter

from platforms.model import Alloc, Grant, Resources

# Requests of one shape wait for the same reason.
RequestShape = tuple[Resources, float | None]
by_rank = attrgetter("rank")


@dataclass(slots=True, eq=False)
class ResourceRequest:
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
    def shape(self) -> RequestShape:
        return self.alloc.resources, self.alloc.time_limit_seconds

    @property
    def label(self) -> str:
        return f"{self.run}//{self.job or self.alloc.task}"

    def ends_by(self, start: float) -> float:
        return start + (self.alloc.time_limit_seconds or math.inf)


class _SameResources:
    """Requests for the same resources. Only a shorter time limit lets one pass another."""

    def __init__(self) -> None:
        self.requests: list[ResourceRequest] = []
        self.unlimited: list[ResourceRequest] = []
        self.limits: list[float] = []
        self.by_limit: dict[float, list[ResourceRequest]] = {}

    def add(self, request: ResourceRequest) -> None:
        insort(self.requests, request, key=by_rank)
        if not (limit := request.alloc.time_limit_seconds):
            insort(self.unlimited, request, key=by_rank)
        else:
            if limit not in self.by_limit:
                insort(self.limits, limit)
            insort(self.by_limit.setdefault(limit, []), request, key=by_rank)

    def remove(self, request: ResourceRequest) -> None:
        _discard(self.requests, request)
        if not (limit := request.alloc.time_limit_seconds):
            _discard(self.unlimited, request)
        else:
            _discard(self.by_limit[limit], request)
            if not self.by_limit[limit]:
                del self.by_limit[limit]
                del self.limits[bisect_left(self.limits, limit)]


class RequestQueue:
    """Waiting requests. `heads` has the first for each distinct `Resources`, in order."""

    def __init__(self) -> None:
        self.heads: list[ResourceRequest] = []
        self._lines: dict[Resources, _SameResources] = {}

    def add(self, request: ResourceRequest) -> None:
        resources = request.alloc.resources
        if (line := self._lines.get(resources)) is None:
            line = self._lines[resources] = _SameResources()
        line.add(request)
        if line.requests[0] is request:
            if len(line.requests) > 1:
                _discard(self.heads, line.requests[1])
            insort(self.heads, request, key=by_rank)

    def remove(self, request: ResourceRequest) -> None:
        line = self._lines[request.alloc.resources]
        was_head = line.requests[0] is request
        line.remove(request)
        if was_head:
            _discard(self.heads, request)
            if line.requests:
                insort(self.heads, line.requests[0], key=by_rank)
            else:
                del self._lines[request.alloc.resources]

    def first(self, resources: Resources) -> ResourceRequest | None:
        line = self._lines.get(resources)
        return line.requests[0] if line else None

    def first_in_time(self, resources: Resources, now: float, end: float) -> ResourceRequest | None:
        """The first that may start on nodes that go at `end`. One with no time limit may."""
        line = self._lines.get(resources)
        if line is None or end == math.inf:
            return self.first(resources)
        timely = self.first_ending_by(resources, now, end)
        found = [*line.unlimited[: now < end], *([timely] if timely else [])]
        return min(found, key=by_rank, default=None)

    def first_ending_by(
        self, resources: Resources, now: float, end: float
    ) -> ResourceRequest | None:
        """The first whose time limit, counted from `now`, runs out by a known `end`."""
        line = self._lines.get(resources)
        if line is None or end == math.inf:
            return None
        short = line.limits[: bisect_right(line.limits, end, key=lambda limit: now + limit)]
        return min((line.by_limit[limit][0] for limit in short), key=by_rank, default=None)


def _discard(ordered: list[ResourceRequest], request: ResourceRequest) -> None:
    del ordered[bisect_left(ordered, request.rank, key=by_rank)]
