"""Decides which waiting requests of one platform start, and where. No I/O and no clock.

A pass looks at the first request for each distinct `Resources`, so its cost follows their number
and the grants made, not the length of the queue. A request that would not fit even on an idle
platform (unsatisfiable, drained or stopped) stays queued and holds back nobody.
"""

from __future__ import annotations

import math
from bisect import insort
from collections.abc import Collection, Mapping
from typing import NamedTuple

from platforms.model import Grant, Resources
from platforms.resources.bits import lowest, mask_of
from platforms.resources.inventory import Inventory, Policy
from platforms.resources.placement.requests import RequestQueue, ResourceRequest, by_rank
from platforms.resources.placement.reservation import Reservation
from platforms.resources.placement.supply import CORES, Supply

WHOLE_PLATFORM = ""


class DrainState(NamedTuple):
    reason: str
    deadline: float | None = None


class Placer:
    """Build a new one when the inventory, a drain or a stop changes."""

    def __init__(
        self,
        inventory: Inventory,
        drains: Mapping[str, DrainState],
        stops: Collection[str],
        queue: RequestQueue | None = None,
        ends_at: float = math.inf,
    ) -> None:
        """The allocations of a platform have a placer each, one `queue`, and each its own end."""
        self.ends_at = ends_at
        self.inventory = inventory
        self.drains = drains
        self.stops = set(stops) & {WHOLE_PLATFORM, *inventory.partitions}
        self.supply = Supply(inventory)
        self.queue = queue or RequestQueue()
        self.drained = mask_of(i for name, i in self.supply.index.items() if name in drains)
        self._usable: dict[Resources, int] = {}

    def stopped(self, resources: Resources) -> int:
        """The nodes that a stop closes to this request."""
        if WHOLE_PLATFORM in self.stops or resources.partition in self.stops:
            return (1 << len(self.inventory.nodes)) - 1
        return sum(
            mask
            for kind, mask in self.inventory.kinds.items()
            if (partitions := self.inventory.partitions_of(kind)) and self.stops >= set(partitions)
        )

    def usable(self, resources: Resources) -> int:
        """The nodes that the request could use if they were idle; none if they are too few."""
        if (nodes := self._usable.get(resources)) is None:
            nodes = self.inventory.suitable(resources) & ~self.drained & ~self.stopped(resources)
            if nodes.bit_count() < resources.nodes or min(resources.nodes, resources.cores) < 1:
                nodes = 0
            self._usable[resources] = nodes
        return nodes

    def heads(self, now: float) -> list[ResourceRequest]:
        """For each distinct `Resources`, the first request that could finish in time."""
        queue = self.queue
        if self.ends_at == math.inf:
            return queue.heads.copy()
        found = (queue.first_in_time(h.alloc.resources, now, self.ends_at) for h in queue.heads)
        return sorted(filter(None, found), key=by_rank)

    def place(self, now: float) -> list[ResourceRequest]:
        """One pass. Its grants can move the reservation, so repeat until it makes none."""
        started: list[ResourceRequest] = []
        # Grows during the loop, always behind the request in hand.
        agenda = self.heads(now)
        open_nodes = self.supply.with_at_least(CORES, 1) & ~self.drained
        first_blocked: ResourceRequest | None = None
        reservation: Reservation | None = None
        for request in agenda:
            if not open_nodes:
                break
            resources = request.alloc.resources
            usable = self.usable(resources)
            nodes = self.supply.fitting(resources, usable & open_nodes)
            if not nodes or nodes.bit_count() < resources.nodes:
                if self.inventory.policy == Policy.FIFO:
                    open_nodes &= ~usable
                elif usable and first_blocked is None:
                    first_blocked = request
                continue
            if first_blocked:
                reservation = reservation or self.reserve(first_blocked)
                nodes = reservation.allows(request, nodes, now)
            if nodes.bit_count() >= resources.nodes:
                self._start(request, nodes, now)
                started.append(request)
                open_nodes &= self.supply.with_at_least(CORES, 1)
                if reservation:
                    reservation.admit(request)
            following = self.queue.first_in_time(resources, now, self.ends_at)
            if following and reservation and following.rank <= request.rank:
                # The reservation has stopped the first of this line.
                start = reservation.start
                end = min(start, self.ends_at) if start < math.inf else start
                following = self.queue.first_ending_by(resources, now, end)
            if following:
                insort(agenda, following, key=by_rank)
        return started

    def reserve(self, request: ResourceRequest) -> Reservation:
        return Reservation(self.supply, request, self.usable(request.alloc.resources))

    def _start(self, request: ResourceRequest, nodes: int, now: float) -> None:
        resources, inventory = request.alloc.resources, self.inventory
        shares = tuple(self.supply.pick_share(i, resources) for i in lowest(nodes, resources.nodes))
        self.queue.remove(request)
        request.grant = Grant(
            request.alloc.ticket, inventory.platform, shares, inventory.prolog, inventory.epilog
        )
        request.granted_at = now
        self.supply.hold(request)
