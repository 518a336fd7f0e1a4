"""The resource ledger's side of its four messages. It outlives each scheduler."""

import asyncio
from dataclasses import replace
from itertools import count

from platforms.model import Blocked, Evicted, Forgotten, Freed, Grant, Granted, NodeShare

CORES = 3
# By platform. They draw on the same cores, which makes for more waiting.
NODES = {"lab": "node1", "bench": "localhost"}


class Ledger:
    def __init__(self, world):
        self.waiting, self.grants = {}, {}
        self._world = world
        self._hook = world.chance.choice(("", "true"))
        self._tell = None
        self._cancelled = set()
        # By ticket: what was asked for, and the job that has been bound to it.
        self._asked, self._jobs = {}, {}
        # Grants whose jobs a backup has forgotten, and those of them that a request has taken over.
        self.set_aside, self._inherited = set(), set()
        self._numbers = count()
        self.on_forgotten = None

    def hello(self, granted, tell):
        """Each scheduler hears only the answers to its own requests."""
        self._tell = tell
        self.waiting.clear()
        self._cancelled.clear()
        self._inherited.clear()
        for ticket in [ticket for ticket in self.grants if ticket not in granted]:
            self._put_aside(ticket) if ticket in self._jobs else self._release(ticket)

    def allocate(self, alloc):
        for ticket in sorted(self.set_aside):
            old = self._asked[ticket]
            same = (old.platform, old.resources) == (alloc.platform, alloc.resources)
            if same and self._jobs[ticket] == alloc.job:
                self._inherited.add(alloc.ticket)
                return self._answer(Granted(self._rename(ticket, alloc.ticket)))
        self._asked[alloc.ticket] = alloc
        self.waiting[alloc.ticket] = alloc
        self._place()
        if alloc.ticket in self.waiting:
            kind = "unsatisfiable" if alloc.resources.cores > CORES else "resources"
            self._answer(Blocked(alloc.ticket, kind, f"it needs {alloc.resources.cores} cores"))

    def cancel(self, ticket):
        self.waiting.pop(ticket, None)
        self._cancelled.add(ticket)

    def leave(self):
        for ticket in sorted(self._cancelled - self._jobs.keys()):
            self._release(ticket)

    def free(self, ticket):
        self._put_aside(ticket) if ticket in self._inherited else self._release(ticket)
        self._answer(Freed(ticket))
        self._place()

    async def bind(self, scheduler, ticket, job):
        await asyncio.sleep(self._world.latency())
        scheduler.tenure.require()
        scheduler.database.require_the_claim("binds a grant")
        if ticket in self.grants:
            self._jobs[ticket] = job
            self._inherited.discard(ticket)
        return ticket in self.grants

    def drain(self, _):
        """Its nodes are never drained."""

    def _put_aside(self, ticket):
        grant = self._rename(ticket, f"forgotten-{next(self._numbers)}")
        self.set_aside.add(grant.ticket)
        self.on_forgotten(Forgotten(self._jobs[grant.ticket], grant))

    def _rename(self, old, new):
        self.set_aside.discard(old)
        self._inherited.discard(old)
        self._asked[new], self._jobs[new] = self._asked.pop(old), self._jobs.pop(old)
        self.grants[new] = replace(self.grants.pop(old), ticket=new)
        return self.grants[new]

    def _release(self, ticket):
        self.set_aside.discard(ticket)
        self._jobs.pop(ticket, None)
        if grant := self.grants.pop(ticket, None):
            self._world.promises.grant_ends(grant)

    def _place(self):
        world = self._world
        for ticket, alloc in list(self.waiting.items()):
            taken = {core for grant in self.grants.values() for core in grant.shares[0].cores}
            free = [core for core in range(CORES) if core not in taken]
            if alloc.resources.cores <= len(free):
                del self.waiting[ticket]
                node = NODES[alloc.platform]
                share = NodeShare(node, node, tuple(free[: alloc.resources.cores]))
                self.grants[ticket] = Grant(
                    ticket, alloc.platform, (share,), self._hook, self._hook
                )
                self._answer(Granted(self.grants[ticket]))
                if world.faults.strikes("eviction"):
                    eviction = Evicted(ticket, "its node is drained")
                    world.loop.call_later(world.chance.uniform(0, 3), self._answer, eviction)

    def _answer(self, answer):
        self._world.loop.call_later(0.05, self._tell, answer)
