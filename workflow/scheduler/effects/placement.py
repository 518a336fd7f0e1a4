"""Sends each request for resources to whoever places its platform's jobs.

That is the run's own allocations for a platform that has them, and otherwise the ledger.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from platforms.model import Alloc, JobId, Platform
from workflow.pool.model.messages import Drain, Hello
from workflow.scheduler.effects.resources import Resources
from workflow.scheduler.run_config import RunConfig

if TYPE_CHECKING:
    from platforms.allocations.manager import Allocations
    from platforms.dispatcher import Dispatcher


class Placement:
    def __init__(self, config: RunConfig, ledger: Resources) -> None:
        self._config = config
        self._ledger = ledger
        # None in simulation mode, where the private ledger stands in for allocations too.
        self.dispatcher: Dispatcher | None = None
        self._allocations: Allocations | None = None

    def hello(self, hello: Hello) -> None:
        dispatcher, inside = self.dispatcher, hello.in_allocations
        if dispatcher and (inside or dispatcher.has_allocations_on_record()):
            self._allocations = dispatcher.allocations()
            self._allocations.adopt(inside)
        self._ledger.hello(tuple(each for each in hello.granted if not self._holder_of(each)))

    def allocate(self, alloc: Alloc) -> None:
        platform = self._config.definition.site.platform(alloc.platform)
        if self.dispatcher and isinstance(platform, Platform) and platform.config.allocations:
            self._allocations = self.dispatcher.allocations()
            self._allocations.ask(alloc)
        else:
            self._ledger.allocate(alloc)

    def cancel(self, ticket: str) -> None:
        (self._holder_of(ticket) or self._ledger).cancel(ticket)

    def free(self, ticket: str, job: JobId | None) -> None:
        if allocations := self._holder_of(ticket):
            allocations.free(ticket)
        else:
            self._ledger.free(ticket, job)

    def drain(self, drain: Drain) -> None:
        if allocations := self._holder_of(drain.ticket):
            allocations.drain(drain.ticket, drain.nodes, drain.reason)
        else:
            self._ledger.drain(drain)

    async def bind(self, ticket: str, job: JobId) -> bool:
        if allocations := self._holder_of(ticket):
            allocations.bind(ticket, job)
            return True
        return await self._ledger.bind(ticket, job)

    async def release(self) -> None:
        """Only a scheduler that still has its run may do this."""
        if self._allocations:
            await self._allocations.release()

    def _holder_of(self, ticket: str) -> Allocations | None:
        return self._allocations if self._allocations and self._allocations.has(ticket) else None
