"""The main loop: take stimuli, decide, commit, and only then act.

It has no tick. If a commit fails, or the scheduler has lost its run, the error leaves through here
and none of that step's effects start. The pool is then ahead of the database, so nothing may read
it again.
"""

from __future__ import annotations

import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING

from workflow.pool.model.messages import Notice, NoticeHandled, Shutdown, Step
from workflow.pool.model.rows import Changes

if TYPE_CHECKING:
    from workflow.pool.pool import Pool
    from workflow.scheduler.broker import RequestBroker
    from workflow.scheduler.effects.runner import Effects
    from workflow.scheduler.guard import RunGuard
    from workflow.scheduler.inbox import Inbox
    from workflow.scheduler.versions import Versions


class MainLoop:
    def __init__(
        self,
        pool: Pool,
        inbox: Inbox,
        store: RunGuard,
        versions: Versions,
        broker: RequestBroker,
        effects: Effects,
    ) -> None:
        self._pool = pool
        self._inbox = inbox
        self._store = store
        self._versions = versions
        self._broker = broker
        self._effects = effects
        self.commit_listeners: list[Callable[[Changes], object]] = []

    async def run(self) -> Shutdown:
        pool, inbox = self._pool, self._inbox
        while not pool.ending:
            stimuli = await inbox.take(until=pool.next_deadline)
            await self.carry_out(pool.handle(stimuli, time.time()))
        return pool.ending

    async def carry_out(
        self, step: Step, before_effects: Callable[[], Awaitable[None]] | None = None
    ) -> None:
        changes = step.changes
        with self._broker.committing():
            await self._store.commit(changes, self._versions.to_store(changes))
            if before_effects:
                await before_effects()
                await self._store.check()
            if changes.definition is not None:
                self._effects.reconfigure(changes.definition)
            self._effects.start(step.effects)
        self._inbox.mark_committed()
        for listener in self.commit_listeners:
            listener(changes)

    async def abandon(self, ending: Shutdown, notices: Iterable[Notice]) -> None:
        """After a failed step. Abort handlers, mail and idle allocations need no commit."""
        self._inbox.close()
        self._broker.close()
        self._effects.start(notices)
        if self._store.holds():
            await self._effects.release_allocations()
        await self._effects.finish(ending)

    async def wind_down(self, ending: Shutdown) -> None:
        """Stop following jobs, wait for the last handlers and mail, and record their results."""
        self._inbox.close()
        self._broker.stop_taking_commands()
        await self._effects.release_allocations()
        await self._effects.finish(ending)
        handled = [each for each in self._inbox.left_over() if isinstance(each, NoticeHandled)]
        if handled:
            await self.carry_out(self._pool.handle(handled, time.time()))
