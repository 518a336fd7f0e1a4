"""Backfill: what is kept for the first blocked request, and who may pass it.

Running jobs are taken to end at their time limits, and those without one last of all. A later
request may pass if it ends before the reservation starts, or takes only what that leaves over.
"""

from __future__ import annotations

import math

from platforms.resources.bits import lowest, mask_of
from platforms.resources.placement.requests import ResourceRequest
from platforms.resources.placement.supply import FreeCapacity, Supply


class Reservation:
    def __init__(self, supply: Supply, request: ResourceRequest, usable: int) -> None:
        self._supply = supply
        self._resources = resources = request.alloc.resources
        self.start = math.inf
        ready = supply.fitting(resources, usable)
        rooms: dict[int, FreeCapacity] = {}
        for holder in supply.holders:
            for index, share in supply.shares(holder):
                if usable >> index & 1:
                    before = rooms[index] if index in rooms else supply.rooms[index]
                    rooms[index] = supply.given_back(index, before, share, holder)
                    if rooms[index].fits(resources):
                        ready |= 1 << index
            if ready.bit_count() >= resources.nodes:
                self.start = holder.ends_by(holder.granted_at)
                break
        chosen = lowest(ready, resources.nodes)
        self._mask = mask_of(chosen)
        # The reserved nodes as they will be at the start.
        self._rooms = {index: rooms.get(index, supply.rooms[index]) for index in chosen}

    def allows(self, request: ResourceRequest, candidates: int, now: float) -> int:
        """Those of the candidate nodes on which the request cannot delay the reservation."""
        if self._ends_in_time(request, now):
            return candidates
        resources = request.alloc.resources
        allowed = candidates & ~self._mask
        if allowed.bit_count() < resources.nodes:
            for index, room in self._rooms.items():
                if candidates >> index & 1 and room.fits(self._resources, resources):
                    allowed |= 1 << index
        return allowed

    def admit(self, holder: ResourceRequest) -> None:
        if not self._ends_in_time(holder, holder.granted_at):
            for index, share in self._supply.shares(holder):
                if index in self._rooms:
                    exclusive = holder.alloc.resources.exclusive
                    self._rooms[index] = self._rooms[index].less(share, exclusive)

    def _ends_in_time(self, request: ResourceRequest, now: float) -> bool:
        return request.ends_by(now) <= self.start < math.inf
