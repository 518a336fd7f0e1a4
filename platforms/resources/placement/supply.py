"""What is free on a platform's nodes, indexed so that a search does not visit them one by one."""

from __future__ import annotations

from bisect import bisect_left, insort
from typing import NamedTuple

from platforms.model import NodeShare, Resources
from platforms.resources.bits import lowest, mask_of, members
from platforms.resources.inventory import Inventory
from platforms.resources.placement.requests import ResourceRequest

# The first of `FreeCapacity.amounts`.
CORES = 0


class FreeCapacity(NamedTuple):
    """What is left of one node. `cores` and `gpus` are masks of ids."""

    cores: int
    gpus: int
    # Below zero if the node shrank while it was busy.
    memory_bytes: int
    jobs: int = 0
    exclusive_jobs: int = 0

    def amounts(self) -> tuple[int, int, int, int]:
        """Free cores, GPUs, memory, and 1 if idle: comparable with `demand`."""
        if self.exclusive_jobs:
            return 0, 0, 0, 0
        memory = max(self.memory_bytes, 0)
        return self.cores.bit_count(), self.gpus.bit_count(), memory, int(not self.jobs)

    def fits(self, *requests: Resources) -> bool:
        if len(requests) > 1 and any(request.exclusive for request in requests):
            return False
        totals = map(sum, zip(*map(demand, requests), strict=True))
        return all(free >= total for free, total in zip(self.amounts(), totals, strict=True))

    def less(self, share: NodeShare, exclusive: bool) -> FreeCapacity:
        return FreeCapacity(
            self.cores & ~mask_of(share.cores),
            self.gpus & ~mask_of(share.gpus),
            self.memory_bytes - share.memory_bytes,
            self.jobs + 1,
            self.exclusive_jobs + exclusive,
        )


def demand(resources: Resources) -> tuple[int, int, int, int]:
    return resources.cores, resources.gpus, resources.memory_bytes, int(resources.exclusive)


def _end(holder: ResourceRequest) -> tuple[float, int]:
    return holder.ends_by(holder.granted_at), holder.id


class Supply:
    def __init__(self, inventory: Inventory) -> None:
        self.nodes = inventory.nodes
        self.index = {node.name: index for index, node in enumerate(self.nodes)}
        self.rooms = [FreeCapacity(*node.hardware[:3]) for node in self.nodes]
        # In the order of their time limits' ends.
        self.holders: list[ResourceRequest] = []
        self.holders_by_node: list[dict[int, ResourceRequest]] = [{} for _ in self.nodes]
        # For each of `FreeCapacity.amounts`, the nodes that have exactly so much free.
        self._by_amount: tuple[dict[int, int], ...] = ({}, {}, {}, {})
        for index, room in enumerate(self.rooms):
            self._toggle(index, room)

    def with_at_least(self, dimension: int, amount: int) -> int:
        return sum(mask for free, mask in self._by_amount[dimension].items() if free >= amount)

    def fitting(self, resources: Resources, among: int) -> int:
        for dimension, amount in enumerate(demand(resources)):
            if amount and among:
                among &= self.with_at_least(dimension, amount)
        return among

    def pick_share(self, index: int, resources: Resources) -> NodeShare:
        node, room = self.nodes[index], self.rooms[index]
        if resources.exclusive:
            cores, gpus = tuple(members(room.cores)), tuple(members(room.gpus))
            return NodeShare(node.name, node.address, cores, gpus, room.memory_bytes)
        cores, gpus = lowest(room.cores, resources.cores), lowest(room.gpus, resources.gpus)
        return NodeShare(node.name, node.address, cores, gpus, resources.memory_bytes)

    def shares(self, holder: ResourceRequest) -> list[tuple[int, NodeShare]]:
        """Those on this platform's nodes, whichever platform granted them."""
        shares = holder.grant.shares if holder.grant else ()
        return [(self.index[share.node], share) for share in shares if share.node in self.index]

    def hold(self, holder: ResourceRequest) -> None:
        if shares := self.shares(holder):
            insort(self.holders, holder, key=_end)
        for index, share in shares:
            self.holders_by_node[index][holder.id] = holder
            self._set(index, self.rooms[index].less(share, holder.alloc.resources.exclusive))

    def release(self, holder: ResourceRequest) -> None:
        if shares := self.shares(holder):
            del self.holders[bisect_left(self.holders, _end(holder), key=_end)]
        for index, share in shares:
            del self.holders_by_node[index][holder.id]
            self._set(index, self.given_back(index, self.rooms[index], share, holder))

    def given_back(
        self, index: int, room: FreeCapacity, share: NodeShare, holder: ResourceRequest
    ) -> FreeCapacity:
        hardware = self.nodes[index].hardware
        return FreeCapacity(
            room.cores | mask_of(share.cores) & hardware.cores,
            room.gpus | mask_of(share.gpus) & hardware.gpus,
            room.memory_bytes + share.memory_bytes,
            room.jobs - 1,
            room.exclusive_jobs - holder.alloc.resources.exclusive,
        )

    def _set(self, index: int, room: FreeCapacity) -> None:
        self._toggle(index, self.rooms[index])
        self._toggle(index, room)
        self.rooms[index] = room

    def _toggle(self, index: int, room: FreeCapacity) -> None:
        for table, amount in zip(self._by_amount, room.amounts(), strict=True):
            if mask := table.get(amount, 0) ^ 1 << index:
                table[amount] = mask
            else:
                del table[amount]
