"""The claim, the database and its backup, as the scheduler's real guard sees them."""

import asyncio
from copy import copy
from types import SimpleNamespace

from tests.simulation.promises import require
from workflow.rundir.claim import ClaimLost
from workflow.store.errors import DatabaseLost

RUN = SimpleNamespace(id="flow", path="/no/such/run", contact="/no/such/run/contact")
# A slow commit, and then the check of a scheduler that is idle.
MOST_SECONDS_TO_STOP = 4.1


class Claim:
    contact = SimpleNamespace(socket="@flow")

    def __init__(self):
        self.lost = False

    def check(self):
        if self.lost:
            raise ClaimLost(RUN, "was removed")


class Database:
    """One scheduler's connection. Either it or the claim may be taken away in a commit."""

    def __init__(self, world, scheduler):
        self.claim = Claim()
        self.lost = False
        # The run has moved to a copy, and nobody reads what this connection writes.
        self.is_taken_over = False
        self._world, self._scheduler = world, scheduler

    @property
    def _is_at_work(self):
        scheduler = self._scheduler
        return scheduler.alive and not (self.lost or self.claim.lost or scheduler.loop.frozen)

    def perhaps_freeze(self, fault):
        """The run is then taken over, and at some time after that this scheduler wakes."""
        world = self._world
        if not (self._is_at_work and world.faults.strikes(fault)):
            return False
        world.trace("fault", "the scheduler is frozen")
        self._scheduler.loop.frozen = True
        world.loop.call_later(world.chance.choice((0.01, 1, 6)), self._take_over)
        return True

    def perhaps_lose(self, claim_fault, database_fault):
        world = self._world
        if not self._is_at_work:
            return
        self.claim.lost = world.faults.strikes(claim_fault)
        self.lost = world.can_go_back and world.faults.strikes(database_fault)
        if self.lost or self.claim.lost:
            world.trace("fault", f"the {'database' if self.lost else 'claim'} is removed")
            world.loop.call_later(MOST_SECONDS_TO_STOP, self._require_a_stop)

    def require_the_run(self, deed):
        held = not (self.lost or self.claim.lost)
        require(held, "one writer", f"a scheduler that has lost its run {deed}")

    def require_the_claim(self, deed):
        """Of work between commits, which does not use the database."""
        if self._scheduler.alive and self.claim.lost:
            self.require_the_run(deed)

    async def check(self):
        if self.lost:
            raise DatabaseLost("db", "was removed")

    async def commit(self, changes, _):
        world, scheduler = self._world, self._scheduler
        self.require_the_run("begins a commit")
        if world.faults.strikes("slow commit"):
            await asyncio.sleep(world.chance.uniform(0, 2))
        if self.perhaps_freeze("frozen in a commit"):
            await asyncio.sleep(0)
        if self.is_taken_over:
            return
        scheduler.perhaps_crash("crash before a commit")
        self.perhaps_lose("claim is lost in a commit", "database is lost in a commit")
        world.commit(scheduler.pool, changes)
        scheduler.perhaps_crash("crash after a commit")
        if self.perhaps_freeze("frozen after a commit"):
            await asyncio.sleep(0)

    def _take_over(self):
        world = self._world
        if self._scheduler.alive:
            world.trace("fault", "the run is taken over")
            self.claim.lost = self.is_taken_over = True
            world.play()
            world.loop.call_later(world.chance.choice((0, 0.1, 2, 15)), self._wake)

    def _wake(self):
        self._world.trace("fault", "the frozen scheduler wakes")
        self._scheduler.loop.wake()
        self._world.loop.call_later(MOST_SECONDS_TO_STOP, self._require_a_stop)

    def _require_a_stop(self):
        if self._scheduler.alive:
            self.require_the_run("lives on")


def copy_of(archive):
    other = copy(archive)
    other.tasks = {point: dict(rows) for point, rows in archive.tasks.items()}
    other.jobs, other.facts, other.events = map(copy, (archive.jobs, archive.facts, archive.events))
    other.lists = dict(archive.lists)
    return other
