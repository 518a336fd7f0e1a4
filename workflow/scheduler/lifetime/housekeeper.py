"""Housekeeping in a live run: take a checked backup, then prune what that shows to be due.

Each install target has a loop of its own, so a host that is down delays no other. A failure is
logged and tried again, and never ends the run.
"""

from __future__ import annotations

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from platforms.concurrency import Tasks
from platforms.wording import first_few
from workflow.base.errors import WeirError
from workflow.pool.model.messages import DropHistory, Reply
from workflow.pool.model.rows import Changes, Due
from workflow.rundir.claim import Claim
from workflow.store import pruning
from workflow.store.backup import backup_of
from workflow.store.reader import Reader

if TYPE_CHECKING:
    from platforms.model import Platform
    from workflow.housekeeping.plan import Plan
    from workflow.housekeeping.sweep import Sweep
    from workflow.pool.pool import Pool
    from workflow.scheduler.run_config import RunConfig

log = logging.getLogger(__name__)

PAUSE_SECONDS = 0.5
# However large the database, its backups take no more than this share of the time.
BACKUP_SHARE = 0.25
# Between logins to one host.
HOST_PAUSE_SECONDS = 5.0
RETRY_SECONDS = 20.0
FINISH_SECONDS = 30.0

Commit = Callable[[DropHistory], Awaitable[None]]


class Housekeeper:
    def __init__(
        self,
        claim: Claim,
        config: RunConfig,
        pool: Pool,
        back_up: Callable[[], Awaitable[bool]],
        commit: Commit,
    ) -> None:
        """`back_up` says whether it worked. `commit` returns once the pool's drop is stored."""
        self._claim = claim
        self._run = claim.run
        self._config = config
        self._pool = pool
        self._back_up = back_up
        self._commit = commit
        # As last committed, and as the backup had it when it was last read.
        self._due = self._backed_up = Due()
        self._changed = asyncio.Event()
        self._targets: dict[str, list[Platform]] = {}
        self._unswept: dict[str, asyncio.Event] = {}
        self._turns: dict[str, asyncio.Lock] = {}
        self._complaints: dict[str, list[str]] = {}
        self._tasks = Tasks()
        self._tasks.start(self._keep_house())

    def note(self, _: Changes) -> None:
        """Call it after each commit."""
        if (due := self._pool.due) != self._due:
            self._due = due
            self._changed.set()

    async def prune(self, reply: Reply) -> Reply:
        """Go on from the pool's answer to `weir prune`."""
        from workflow.housekeeping.plan import Plan

        if not await self._back_up():
            return replace(reply, error="nothing was pruned, since the backup failed; see the log")
        data: Mapping[str, Any] = reply.data
        definition = self._config.definition
        plan = Plan.by_request(definition, data["finished_before"], data["also_finished"])
        sweep = self._sweep(plan)
        await self._find_targets()
        await asyncio.gather(*(self._in_turn(sweep, name) for name in self._targets))
        sweep.outcome.problems += self._complaints.get("platforms", ())
        return replace(reply, data=sweep.outcome.view())

    async def finish(self, commit: Commit) -> None:
        """A last pass, once the main loop has ended."""
        await self.close()
        self._commit = commit
        if self._due != Due():
            self._tasks.start(self._last_pass())
            await self._tasks.close(patience_seconds=FINISH_SECONDS)

    def hurry(self) -> None:
        """Cut `finish` short."""
        self._tasks.cancel()

    async def close(self) -> None:
        await self._tasks.close()

    async def _last_pass(self) -> None:
        if await self._prune_database():
            await asyncio.gather(*map(self._prune_files, self._targets))
            # Otherwise a completed run would keep the dropped rows in its backup for good.
            await self._back_up()

    async def _keep_house(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            began = time.monotonic()
            if not await self._prune_database():
                self._changed.set()
                await asyncio.sleep(RETRY_SECONDS)
                continue
            for name in self._targets:
                if name not in self._unswept:
                    self._unswept[name] = asyncio.Event()
                    self._tasks.start(self._keep_sweeping(name))
                self._unswept[name].set()
            taken = time.monotonic() - began
            await asyncio.sleep(max(PAUSE_SECONDS, taken / BACKUP_SHARE - taken))

    async def _keep_sweeping(self, target: str) -> None:
        while await self._unswept[target].wait():
            self._unswept[target].clear()
            if not await self._prune_files(target):
                self._unswept[target].set()
                await asyncio.sleep(RETRY_SECONDS)
            elif target != "localhost":
                await asyncio.sleep(HOST_PAUSE_SECONDS)

    async def _prune_database(self) -> bool:
        from workflow.housekeeping.allocations import remove_old_records
        from workflow.housekeeping.own_logs import remove_old_logs

        if not await self._back_up():
            return False
        try:
            self._backed_up, old = await asyncio.to_thread(self._read_backup)
            await self._find_targets()
            for drop in old.drops:
                await self._commit(drop)
            if old.drops:
                self._claim.check()
                await asyncio.to_thread(
                    remove_old_logs, self._run, old.until, old.drops[-1].versions
                )
                await asyncio.to_thread(remove_old_records, self._run, old.until, old.hosts_in_use)
        except (WeirError, OSError) as error:
            return self._complain("history", [str(error)])
        return self._complain("history", [])

    async def _prune_files(self, target: str) -> bool:
        from workflow.housekeeping.plan import Plan

        sweep = self._sweep(Plan(self._config.definition, self._backed_up))
        await self._in_turn(sweep, target)
        outcome = sweep.outcome
        if outcome.cycles:
            cycles = first_few(outcome.view()["points"])
            log.info("pruned %d files on %s, of the cycles %s", outcome.files, target, cycles)
        self._complain(target, outcome.problems + outcome.notes)
        return not outcome.problems

    async def _in_turn(self, sweep: Sweep, target: str) -> None:
        async with self._turns.setdefault(target, asyncio.Lock()):
            try:
                await sweep.target(self._targets[target])
            except (WeirError, OSError) as error:
                sweep.outcome.problems.append(str(error))

    def _sweep(self, plan: Plan) -> Sweep:
        from workflow.housekeeping.sweep import Sweep

        run, pool = self._run, self._pool
        backup = backup_of(run.database)
        return Sweep(run, plan, backup, pool.shared_work_folders, self._claim.check, pool.is_active)

    async def _find_targets(self) -> None:
        from workflow.housekeeping.sweep import Outcome, install_targets, platforms_used

        names = await asyncio.to_thread(platforms_used, backup_of(self._run.database))
        outcome = Outcome()
        self._targets |= install_targets(names, self._config.definition.site.platform, outcome)
        self._complain("platforms", outcome.problems)

    def _read_backup(self) -> tuple[Due, pruning.OldHistory]:
        with Reader(backup_of(self._run.database)) as backup:
            return pruning.due(backup), pruning.old_history(backup)

    def _complain(self, subject: str, problems: list[str]) -> bool:
        """Each is logged once while it lasts. Returns whether there are none."""
        for problem in problems:
            if problem not in self._complaints.get(subject, ()):
                log.warning("housekeeping is behind: %s", problem)
        self._complaints[subject] = problems
        return not problems
