"""Stands in for the ledger, with the real placer and nodes that this run has to itself.

Whatever else gives a job room to start belongs here too.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from platforms.model import (
    Alloc,
    Answer,
    Blocked,
    BlockKind,
    Grant,
    Granted,
    Platform,
    Resources,
)
from platforms.resources.bits import lowest
from platforms.resources.inventory import Hardware, read_inventory, why_never
from platforms.resources.placement.placer import Placer
from platforms.resources.placement.requests import ResourceRequest
from workflow.definition.site import Site
from workflow.pool.model.job import Job


class Capacity:
    def __init__(self, site: Site, machine: Resources) -> None:
        self._site = site
        self._machine = Hardware(
            (1 << machine.cores) - 1, (1 << machine.gpus) - 1, machine.memory_bytes
        )
        self._placers: dict[str, Placer] = {}
        # By ticket.
        self._requests: dict[str, ResourceRequest] = {}
        self._numbers = count()
        self._changed: dict[Placer, None] = {}
        self._refusals: list[Blocked] = []
        self._closed: set[Placer] = set()

    def hold(self, job: Job, grant: Grant) -> None:
        """For a job that was live when the estimate began."""
        spec = job.spec
        if spec and isinstance(self._site.platform(grant.platform), Platform):
            wanted, limit = spec.resources or Resources(), spec.time_limit_seconds
            request = self._add(
                Alloc(grant.ticket, "", grant.platform, wanted, 0, job.point, limit)
            )
            supply = self._placer(grant.platform).supply
            if grant.allocation is not None:
                # The inventory only stands for the allocations' nodes, so any with room will do.
                nodes = lowest(supply.fitting(wanted, (1 << len(supply.nodes)) - 1), wanted.nodes)
                grant = replace(grant, shares=tuple(supply.pick_share(i, wanted) for i in nodes))
            request.grant, request.granted_at = grant, job.prepared_at
            supply.hold(request)

    def ask(self, alloc: Alloc) -> None:
        placer = self._placer(alloc.platform)
        platform = self._site.platform(alloc.platform)
        assert isinstance(platform, Platform)
        if platform.config.allocations and (
            never := why_never(platform, alloc.resources, None, alloc.time_limit_seconds)
        ):
            self._refusals.append(Blocked(alloc.ticket, BlockKind.UNSATISFIABLE, never))
            return
        placer.queue.add(self._add(alloc))
        self._changed[placer] = None
        if not placer.usable(alloc.resources):
            text = placer.inventory.why_never(alloc.resources) or ""
            self._refusals.append(Blocked(alloc.ticket, BlockKind.UNSATISFIABLE, text))

    def release(self, ticket: str) -> None:
        """Free a grant, or withdraw a request."""
        if request := self._requests.pop(ticket, None):
            placer = self._placer(request.alloc.platform)
            (placer.supply.release if request.grant else placer.queue.remove)(request)
            self._changed[placer] = None

    def close(self, platform: str) -> None:
        """Nothing is placed there until it is opened."""
        self._closed.add(self._placer(platform))

    def open(self, platform: str) -> None:
        self._closed.remove(placer := self._placer(platform))
        self._changed[placer] = None

    def answers(self, now: float) -> Iterator[Answer]:
        changed, refusals, self._changed, self._refusals = self._changed, self._refusals, {}, []
        yield from refusals
        for placer in changed:
            while placer not in self._closed and (started := placer.place(now)):
                yield from (Granted(each.grant) for each in started if each.grant)

    def _add(self, alloc: Alloc) -> ResourceRequest:
        request = self._requests[alloc.ticket] = ResourceRequest(next(self._numbers), "", alloc)
        return request

    def _placer(self, name: str) -> Placer:
        if name not in self._placers:
            platform = self._site.platform(name)
            assert isinstance(platform, Platform)
            self._placers[name] = Placer(read_inventory(platform, self._machine), {}, ())
        return self._placers[name]
