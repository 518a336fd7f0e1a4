"""Commit only while this scheduler has its run: the claim, and the database that it writes."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable

from workflow.base.errors import WeirError
from workflow.pool.model.rows import Changes
from workflow.protocol.address import is_abstract
from workflow.rundir.claim import Claim, ClaimLost
from workflow.store.writer import Applied, Writer

IDLE_CHECK_SECONDS = 2.0


class RunGuard:
    def __init__(self, claim: Claim, store: Writer) -> None:
        self.claim = claim
        self._store = store
        # Hears why, from any thread, when `holds` finds the claim lost.
        self.on_loss: Callable[[str], None] = lambda _: None

    async def commit(self, changes: Changes, applied: Applied | None) -> None:
        """Once this returns, the step is in the run's database, and its effects may start."""
        if changes or applied:
            # SQLite opens its journal by name, and the name may now be another run's.
            await self.check()
            await self._store.commit(changes, applied)
        await self.check()

    async def check(self) -> None:
        """Raises ClaimLost or DatabaseLost."""
        self.claim.check()
        await self._store.check()

    def holds(self) -> bool:
        """For work between commits, before each act. Any thread may call it."""
        try:
            self.claim.check()
        except ClaimLost as error:
            self.on_loss(str(error))
            return False
        return True

    async def watch(self, on_loss: Callable[[str], None]) -> None:
        """An idle scheduler commits nothing, and would outlive its run unnoticed."""
        socket = self.claim.contact.socket
        while True:
            await asyncio.sleep(IDLE_CHECK_SECONDS)
            try:
                await self.check()
            except WeirError as error:
                return on_loss(str(error))
            if not is_abstract(socket) and not os.path.exists(socket):
                return on_loss(f"{socket} was removed, so no command can reach this scheduler")
