"""The scheduler's side of the resource ledger, which is opened only if the run needs it."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Container
from contextlib import suppress
from typing import TYPE_CHECKING

from platforms.model import Alloc, Answer, Forgotten, Granted, JobId, Platform
from workflow.pool.model.messages import Drain
from workflow.scheduler.inbox import Inbox
from workflow.scheduler.run_config import RunConfig

if TYPE_CHECKING:
    from platforms.resources.client import LedgerClient

REFRESH_SECONDS = 2.0


class Resources:
    def __init__(self, config: RunConfig, inbox: Inbox, private: bool, restart: bool) -> None:
        self._config = config
        self._inbox = inbox
        self._private = private
        self._restart = restart
        self._client: LedgerClient | None = None
        self._granted: tuple[str, ...] = ()
        self._names: set[str] = set()
        # Ticket to task.
        self._waiting: dict[str, str] = {}
        self._site_text = config.definition.site.text
        self.on_forgotten: Callable[[Forgotten], None] | None = None

    def hello(self, granted: tuple[str, ...]) -> None:
        self._granted = granted
        # The ledger may hold a grant that the last scheduler did not live to record.
        if granted or (self._restart and self._ledger_exists()):
            self._ledger()

    def reconfigure(self) -> None:
        site_text = self._config.definition.site.text
        if site_text == self._site_text:
            return
        self._site_text = site_text
        if self._client or self._ledger_exists():
            self._ledger().set_inventory(self._platforms())

    def allocate(self, alloc: Alloc) -> None:
        ledger = self._ledger()
        if alloc.platform not in self._names:
            self._names.add(alloc.platform)
            ledger.set_inventory(self._platforms())
        self._waiting[alloc.ticket] = alloc.task
        ledger.alloc([alloc])

    def cancel(self, ticket: str) -> None:
        self._waiting.pop(ticket, None)
        self._ledger().cancel([ticket])

    def free(self, ticket: str, job: JobId | None) -> None:
        self._ledger().free([ticket], job)

    def drain(self, drain: Drain) -> None:
        self._ledger().drain(drain.platform, drain.nodes, drain.reason)

    async def bind(self, ticket: str, job: JobId) -> bool:
        return await self._ledger().bind(ticket, job)

    async def refresh_reasons(self, tasks: Container[str]) -> bool:
        """Who holds what changes too often to tell the pool each time, so `why` asks.

        False if none of the tasks waits for resources.
        """
        tickets = [ticket for ticket, waiter in self._waiting.items() if waiter in tasks]
        if not self._client or not tickets:
            return False
        with suppress(TimeoutError):
            async with asyncio.timeout(REFRESH_SECONDS):
                for reason in await asyncio.gather(*map(self._client.explain, tickets)):
                    if reason and reason.ticket in self._waiting:
                        self._inbox.put(reason)
                await self._inbox.committed()
        return True

    async def close(self) -> None:
        self._waiting.clear()
        if self._client:
            await self._client.close()

    def _ledger_exists(self) -> bool:
        from platforms.resources.layout import LedgerPaths

        return not self._private and LedgerPaths(self._config.run.root).has_ledger()

    def _ledger(self) -> LedgerClient:
        if self._client is None:
            from platforms.resources.client import LedgerClient

            tasks = self._config.definition.tasks.values()
            self._names = {task.settings.platform or "localhost" for task in tasks}
            run = self._config.run_info
            self._client = LedgerClient(self._config.run.root, run, self._hear, self._private)
            self._client.hello(self._platforms(), self._granted, ())
        return self._client

    def _platforms(self) -> list[Platform]:
        """All that Weir places: the ledger takes one that is left out as removed."""
        site = self._config.definition.site
        found = [*site.with_nodes(), *map(site.platform, sorted({"localhost", *self._names}))]
        platforms = {each.name: each for each in found if isinstance(each, Platform)}
        return [each for each in platforms.values() if self._private or not each.config.allocations]

    def _hear(self, answer: Answer) -> None:
        if isinstance(answer, Granted):
            self._waiting.pop(answer.grant.ticket, None)
        elif isinstance(answer, Forgotten) and self.on_forgotten:
            return self.on_forgotten(answer)
        self._inbox.put(answer)
