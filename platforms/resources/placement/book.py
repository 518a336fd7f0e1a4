"""The ledger's contents in memory, arranged for placement. No I/O."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from platforms.resources.inventory import Inventory
from platforms.resources.placement.placer import DrainState, Placer
from platforms.resources.placement.requests import ResourceRequest


class Book:
    """A node's name is its identity: a grant counts on every platform that lists the node."""

    def __init__(
        self,
        inventories: Iterable[Inventory] = (),
        drains: Mapping[str, DrainState] | None = None,
        stops: Iterable[tuple[str, str]] = (),
    ) -> None:
        self.drains = drains or {}
        self.stops = set(stops)
        self.placers: dict[str, Placer] = {}
        self.requests: dict[int, ResourceRequest] = {}
        self.by_run: dict[str, dict[str, ResourceRequest]] = {}
        for inventory in inventories:
            stopped = [part for platform, part in self.stops if platform == inventory.platform]
            self.placers[inventory.platform] = Placer(inventory, self.drains, stopped)

    def find(self, run: str, ticket: str) -> ResourceRequest | None:
        return self.by_run.get(run, {}).get(ticket)

    def of_run(self, run: str) -> list[ResourceRequest]:
        return list(self.by_run.get(run, {}).values())

    def placer(self, platform: str) -> Placer:
        if platform not in self.placers:
            self.placers[platform] = Placer(Inventory(platform), {}, ())
        return self.placers[platform]

    def anyone_waits(self) -> bool:
        return any(placer.queue.heads for placer in self.placers.values())

    def add(self, request: ResourceRequest) -> None:
        self.requests[request.id] = request
        self.by_run.setdefault(request.run, {})[request.alloc.ticket] = request
        if request.grant is None:
            self.placer(request.alloc.platform).queue.add(request)
        else:
            for placer in self.placers.values():
                placer.supply.hold(request)

    def remove(self, request: ResourceRequest) -> None:
        del self.requests[request.id]
        del self.by_run[request.run][request.alloc.ticket]
        if request.grant is None:
            self.placers[request.alloc.platform].queue.remove(request)
        else:
            for placer in self.placers.values():
                placer.supply.release(request)

    def place(self, now: float) -> list[ResourceRequest]:
        """Start everything that can start."""
        started: list[ResourceRequest] = []
        while True:
            before = len(started)
            for placer in self.placers.values():
                for request in placer.place(now):
                    started.append(request)
                    for other in self.placers.values():
                        if other is not placer:
                            other.supply.hold(request)
            if len(started) == before:
                return started
