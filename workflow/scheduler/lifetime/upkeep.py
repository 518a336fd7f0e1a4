"""The copies of the database, `log/db` and the backup, made in threads and only after changes.

Also the idle check that the scheduler still has its run.
"""

from __future__ import annotations

import asyncio
import logging
import threading
import time
from collections.abc import Callable
from functools import partial

from platforms.concurrency import Tasks
from workflow.base import states
from workflow.definition.model import Definition
from workflow.pool.model.messages import Shutdown
from workflow.pool.model.rows import Changes
from workflow.pool.queries.waits import Waits
from workflow.rundir.claim import ClaimLost
from workflow.scheduler.guard import RunGuard
from workflow.store.backup import back_up
from workflow.store.errors import Damaged, DatabaseLost, StoreError
from workflow.store.mirror import Mirror

log = logging.getLogger(__name__)

MIRROR_SECONDS = 0.25
BACKUP_SECONDS = 600.0
# However large the database, backups take no more than this share of the time.
BACKUP_SHARE = 0.01


class Upkeep:
    def __init__(
        self, guard: RunGuard, on_fault: Callable[[str], None], definition: Definition | None = None
    ) -> None:
        self._run = guard.claim.run
        self._guard = guard
        # The committed one, for `log/db`.
        self._definition = definition
        self._copy = Mirror(self._run.database, self._run.public_database, guard.claim.check)
        self._mirroring = threading.Lock()
        self._on_fault = on_fault
        self._unmirrored = asyncio.Event()
        self._unsaved = asyncio.Event()
        self._complaints: dict[str, str] = {}
        self._closing = False
        self._checked = False
        self._backing_up = asyncio.Lock()
        self._loops = Tasks()
        self._threads = Tasks()
        self._loops.start(self._keep_mirroring())
        self._loops.start(self._keep_backing_up())
        self._loops.start(guard.watch(on_fault))

    def note(self, changes: Changes) -> None:
        self._definition = changes.definition or self._definition
        if changes:
            self._unmirrored.set()
            self._unsaved.set()

    async def back_up_now(self) -> bool:
        """Returns whether the backup has all that was committed before this call."""
        return await asyncio.shield(self._threads.start(self._back_up_in_turn()))

    async def mirror_now(self, waits: Waits | None = None) -> None:
        """For a script that is about to read `log/db`. Returns even if the copy has failed."""
        await asyncio.wait([self._in_thread("log/db", partial(self._mirror, waits))])

    async def finish(self, ending: Shutdown, waits: Waits) -> bool:
        """Returns whether the database, as it now is, has passed its check."""
        await self.close()
        self._closing = False
        self._in_thread("log/db", partial(self._mirror, waits))
        self._checked = False
        # Going back to an older backup of a completed run loses nothing that is still needed.
        if ending.kind != states.Ending.COMPLETED:
            self._in_thread("the backup", self._back_up)
        await self._threads.wait()
        return self._checked

    async def close(self) -> None:
        self._closing = True
        await self._loops.close()
        await self._threads.wait()
        with self._mirroring:
            self._copy.close()

    async def _keep_mirroring(self) -> None:
        while await self._unmirrored.wait():
            self._unmirrored.clear()
            await asyncio.shield(self._in_thread("log/db", self._mirror))
            if "log/db" in self._complaints:
                self._unmirrored.set()
            await asyncio.sleep(MIRROR_SECONDS)

    async def _keep_backing_up(self) -> None:
        while await self._unsaved.wait():
            self._unsaved.clear()
            began = time.monotonic()
            await self.back_up_now()
            await asyncio.sleep(max(BACKUP_SECONDS, (time.monotonic() - began) / BACKUP_SHARE))

    async def _back_up_in_turn(self) -> bool:
        async with self._backing_up:
            self._checked = False
            await self._attempt("the backup", self._back_up)
            return self._checked

    def _mirror(self, waits: Waits | None = None) -> None:
        run, claim = self._run, self._guard.claim
        with self._mirroring:
            if not run.log.is_dir():
                claim.restore_folders()
            self._copy.catch_up(self._definition, waits)

    def _back_up(self) -> None:
        back_up(self._run.database, lambda: self._closing, self._guard.claim.check)
        self._checked = True

    def _in_thread(self, name: str, work: Callable[[], None]) -> asyncio.Task[None]:
        return self._threads.start(self._attempt(name, work))

    async def _attempt(self, name: str, work: Callable[[], None]) -> None:
        """The run goes on without a copy, but not with a database that is damaged or lost."""
        try:
            await self._guard.check()
            await asyncio.to_thread(work)
        except (Damaged, DatabaseLost, ClaimLost) as error:
            self._on_fault(str(error))
        except (StoreError, OSError) as error:
            if self._complaints.get(name) != str(error) and not self._closing:
                log.warning("%s is out of date: %s", name, error)
            self._complaints[name] = str(error)
        else:
            self._complaints.pop(name, None)
