"""The allocations of one platform, and the requests that wait for them.

It decides who is placed where, when to ask for another allocation, and when to let one go. It
has no I/O and no clock. Placing is the ledger's own, with a placer for each allocation.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from platforms.allocations.allocation import Allocation
from platforms.allocations.record import AllocationState as State
from platforms.model import Blocked, BlockKind, Platform
from platforms.resources.allocation_size import why_never
from platforms.resources.placement.placer import Placer
from platforms.resources.placement.requests import RequestQueue, RequestShape, ResourceRequest
from platforms.resources.wording import needs
from platforms.wording import counted, utc_text

MOST_FAILURES = 3
PAUSE_SECONDS = 300.0
# Between one allocation's end and the next submission, and for a busy one to make room.
MOMENT_SECONDS = 1.0
# For the nodes of an allocation to be reached, however short the idle timeout.
LINK_SECONDS = 60.0
COMING = (State.SUBMITTING, State.QUEUED, State.STARTING)

Reason = tuple[BlockKind, str]


@dataclass(slots=True)
class _Alike:
    """Waiting requests that have one reason."""

    # If set, they are not in the queue.
    never: str | None
    requests: dict[str, ResourceRequest] = field(default_factory=dict)
    reason: Reason | None = None
    untold: list[str] = field(default_factory=list)


class Fleet:
    def __init__(self, name: str, platform: Platform | None) -> None:
        self.name = name
        self.platform = platform
        self.allocations: list[Allocation] = []
        self._queue = RequestQueue()
        self._waiting: dict[RequestShape, _Alike] = {}
        self._wanted_since = math.inf
        self._wanted_at = -math.inf
        self._failures: list[str] = []
        self._not_before = -math.inf

    @property
    def is_at_rest(self) -> bool:
        return not (self.allocations or self._queue.heads)

    @property
    def priority(self) -> int:
        return self._queue.heads[0].alloc.priority

    def reconfigure(self, platform: Platform | None) -> None:
        """It also ends a pause, since the site file may have been mended."""
        requests = [each for alike in self._waiting.values() for each in alike.requests.values()]
        redirected = _directives(platform) != _directives(self.platform)
        self.platform, self._queue, self._waiting = platform, RequestQueue(), {}
        self._failures, self._not_before = [], -math.inf
        for allocation in self.allocations:
            allocation.forget_placer()
            allocation.has_old_directives |= redirected
        for request in requests:
            self.add(request)

    def add(self, request: ResourceRequest) -> None:
        if (alike := self._waiting.get(request.shape)) is None:
            alike = self._waiting[request.shape] = _Alike(self._why_never(request))
        alike.requests[request.alloc.ticket] = request
        alike.untold.append(request.alloc.ticket)
        if not alike.never:
            self._queue.add(request)

    def withdraw(self, request: ResourceRequest) -> None:
        if not self._waiting[request.shape].never:
            self._queue.remove(request)
        self._forget(request)

    def place(self, now: float) -> Iterator[ResourceRequest]:
        """The allocation that ends first is filled first, which leaves the others to go idle."""
        for allocation in sorted(self._open(), key=lambda each: each.record.ends_at or math.inf):
            while self._queue.heads and (started := self._placer(allocation).place(now)):
                if not allocation.has_placed:
                    self._failures.clear()
                for request in started:
                    self._forget(request)
                    allocation.hold(request)
                    yield request
        if self._queue.heads:
            self._wanted_since, self._wanted_at = min(self._wanted_since, now), now
        else:
            self._wanted_since = math.inf

    def unwanted(self, now: float) -> list[Allocation]:
        idle = (each for each in self.allocations if not (each.holders or each.is_parting))
        return [each for each in idle if self._is_unwanted(each, now)]

    def wants_another(self, now: float) -> bool:
        size = self.platform.config.allocations if self.platform else None
        live = self._live()
        if not (size and self._queue.heads) or len(live) >= size.limit or now < self._not_before:
            return False
        if any(each.state in COMING for each in live):
            return False
        return now - self._wanted_since >= MOMENT_SECONDS or not self._open()

    def remove(self, allocation: Allocation, now: float) -> None:
        """It has ended, and has no holder."""
        self.allocations.remove(allocation)
        self._not_before = max(self._not_before, now + MOMENT_SECONDS)
        record = allocation.record
        if self._queue.heads and not allocation.has_placed and (record.cause or record.started_at):
            closed = next(iter(record.closed_nodes.values()), "it had too little time left")
            how = record.reason if record.cause else f"ran no job: {closed}"
            self.note_failure(f"{allocation.label} {how}", now)

    def note_failure(self, text: str, now: float) -> None:
        self._failures.append(text)
        paused = len(self._failures) >= MOST_FAILURES
        self._not_before = now + (PAUSE_SECONDS if paused else MOMENT_SECONDS)

    def new_reasons(self, now: float) -> Iterator[Blocked]:
        for alike in self._waiting.values():
            reason = self._reason(alike, now)
            tickets = alike.untold if reason == alike.reason else list(alike.requests)
            alike.reason, alike.untold = reason, []
            yield from (Blocked(each, *reason) for each in tickets if each in alike.requests)

    def _forget(self, request: ResourceRequest) -> None:
        alike = self._waiting[request.shape]
        del alike.requests[request.alloc.ticket]
        if not alike.requests:
            del self._waiting[request.shape]

    def _why_never(self, request: ResourceRequest) -> str | None:
        if not (self.platform and self.platform.config.allocations):
            return f"cannot be placed: platform {self.name} no longer has [[[allocations]]]"
        return why_never(self.platform, request.alloc.resources, request.alloc.time_limit_seconds)

    def _live(self) -> list[Allocation]:
        return [each for each in self.allocations if each.state is not State.ENDED]

    def _open(self) -> list[Allocation]:
        running = (each for each in self.allocations if each.state is State.RUNNING)
        return [each for each in running if self.platform and not each.record.has_strangers]

    def _placer(self, allocation: Allocation) -> Placer:
        assert self.platform
        return allocation.placer(self.platform.config, self._queue)

    def _is_unwanted(self, allocation: Allocation, now: float) -> bool:
        record, wanted = allocation.record, bool(self._queue.heads)
        timeout, idle_seconds = record.settings.idle_timeout, now - allocation.idle_since
        if allocation.state in (State.LEAVING, State.ENDED) or not self.platform:
            return True
        if allocation.state in (State.SUBMITTING, State.QUEUED):
            if allocation.has_old_directives or record.settings != self.platform.config.allocations:
                return True
            # It keeps its place in Slurm's queue through a lull.
            return not wanted and min(idle_seconds, now - self._wanted_at) >= timeout
        if record.has_strangers:
            return allocation.state is State.RUNNING or idle_seconds >= LINK_SECONDS
        if not wanted:
            return idle_seconds >= timeout
        if allocation.state is State.STARTING or allocation.awaits_links:
            return idle_seconds >= max(timeout, LINK_SECONDS)
        # It is idle and none of those that wait can use it, so it only stands in their way.
        return True

    def _reason(self, alike: _Alike, now: float) -> Reason:
        """Nothing that changes with each job is in it, since all who wait are told of a change."""
        if alike.never:
            return BlockKind.UNSATISFIABLE, alike.never
        request = next(iter(alike.requests.values()))
        states = [self._describe(each, request, now) for each in self._live()]
        coming = any(each.state in COMING for each in self._live())
        if self._failures and not coming:
            states.append(self._failures[-1])
        if len(self._failures) >= MOST_FAILURES and now < self._not_before:
            states.append(
                f"after {len(self._failures)} failures in a row, no other is asked for until "
                f"{utc_text(self._not_before)} or `weir reload --global`"
            )
        size = self.platform.config.allocations if self.platform else None
        if size and not coming and len(self._live()) >= size.limit:
            states.append(f"the limit is {counted(size.limit, 'allocation')}")
        is_full = not coming and any(self._could_hold(each, request, now) for each in self._open())
        text = "; ".join(states) or "an allocation is about to be asked for"
        kind = BlockKind.RESOURCES if is_full else BlockKind.ALLOCATION
        return kind, f"{needs(request.alloc.resources)} on {self.name}; {text}"

    def _could_hold(self, allocation: Allocation, request: ResourceRequest, now: float) -> bool:
        placer = self._placer(allocation)
        in_time = now + (request.alloc.time_limit_seconds or 0) <= placer.ends_at
        return in_time and bool(placer.usable(request.alloc.resources))

    def _describe(self, allocation: Allocation, request: ResourceRequest, now: float) -> str:
        record, label = allocation.record, allocation.label
        trouble = next(iter(record.closed_nodes.values()), "")
        if allocation not in self._open():
            state = State.LEAVING if record.has_strangers else allocation.state
            note = record.reason or (trouble if state is State.STARTING else "")
            return f"{label} is {state}" + (f" ({note})" if note else "")
        if self._could_hold(allocation, request, now):
            return f"{label} is full"
        if self._placer(allocation).usable(request.alloc.resources):
            return f"{label} ends at {utc_text(record.ends_at or now)}, too soon for it"
        return f"{label} has too few nodes for it" + (f" ({trouble})" if trouble else "")


def _directives(platform: Platform | None) -> dict[str, str]:
    return dict(platform.config.directives) if platform else {}
