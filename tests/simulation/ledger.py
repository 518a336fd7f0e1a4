"""The resource ledger's side of its four messages. It outlives each scheduler."""

import asyncio

from platforms.model import Blocked, Evicted, Freed, Grant, Granted, NodeShare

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

    def hello(self, granted, tell):
        """Each scheduler hears only the answers to its own requests."""
        self._tell = tell
        self.waiting.clear()
        self._cancelled.clear()
        for ticket in [ticket for ticket in self.grants if ticket not in granted]:
            self._release(ticket)

    def allocate(self, alloc):
        self.waiting[alloc.ticket] = alloc
        self._place()
        if alloc.ticket in self.waiting:
            kind = "unsatisfiable" if alloc.resources.cores > CORES else "resources"
            self._answer(Blocked(alloc.ticket, kind, f"it needs {alloc.resources.cores} cores"))

    def cancel(self, ticket):
        self.waiting.pop(ticket, None)
        self._cancelled.add(ticket)

    def leave(self):
        for ticket in sorted(self._cancelled):
            self._release(ticket)

    def free(self, ticket):
        self._release(ticket)
        self._answer(Freed(ticket))
        self._place()

    async def bind(self, ticket, job):
        await asyncio.sleep(self._world.latency())
        return ticket in self.grants

    def _release(self, ticket):
        if self.grants.pop(ticket, None):
            self._world.promises.grant_ends(ticket)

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
