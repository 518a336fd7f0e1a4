"""What can go wrong, and how often. Each seed has its own mix, so rare pairs get their turn."""

from collections import Counter

# The chance at each opportunity, before the seed scales it.
RATES = {
    "crash before a commit": 0.006,
    "crash after a commit": 0.006,
    "crash between effects": 0.01,
    "crash during a launch": 0.04,
    "crash at any moment": 0.03,
    "claim is lost": 0.01,
    "claim is lost in a commit": 0.002,
    "database is lost": 0.01,
    "database is lost in a commit": 0.002,
    "slow commit": 0.03,
    "late report": 0.15,
    "repeated report": 0.08,
    "lost bell": 0.2,
    "hidden status": 0.2,
    "slow reply": 0.04,
    "cut before": 0.02,
    "cut during a batch": 0.12,
    "cut after": 0.02,
    "request outlives its link": 0.5,
    "partition": 0.06,
    "full disk": 0.05,
    "cached lookup": 0.15,
    "folder is lost": 0.04,
    "restart on another node": 0.4,
    "runner is changed": 0.2,
    "error inside Weir": 0.006,
    "refused submission": 0.08,
    "submit limit": 0.15,
    "accepted, then timed out": 0.12,
    "timed out, then accepted": 0.08,
    "timed out, not accepted": 0.05,
    "failed poll": 0.2,
    "failed kill": 0.3,
    "batch system loses its state": 0.01,
    "requeue": 0.2,
    "script fails": 0.15,
    "script hangs": 0.04,
    "script vanishes": 0.05,
    "script leaves a child": 0.15,
    "leftovers outlast the wrapper": 0.3,
    "script says it has failed": 0.05,
    "script ignores TERM": 0.2,
    "output left out": 0.15,
    "hook fails": 0.08,
    "eviction": 0.08,
    "xtrigger not yet": 0.3,
    "xtrigger raises": 0.1,
}
# These strike only in a theme that names them. Each leads to a takeover.
FREEZES = {
    "frozen at any moment": 0.02,
    "frozen in a commit": 0.003,
    "frozen after a commit": 0.003,
    "frozen in a call to a host": 0.003,
}
# Only two themes have allocations, and these are the same for every seed.
ALLOCATION_RATES = {
    "allocation is cancelled": 0.12,
    "allocation is preempted": 0.12,
    "node fails": 0.12,
    "link is refused": 0.1,
}


class Injected(Exception):
    """Stands for any mistake in Weir or in a site's own runner."""


class Faults:
    def __init__(self, chance, favoured):
        self._random = chance.random
        self._rates = {name: rate * chance.choice((0, 0.5, 1, 2)) for name, rate in RATES.items()}
        self._rates.update({name: 4 * (RATES | FREEZES)[name] for name in favoured})
        self._rates |= ALLOCATION_RATES
        self.struck = Counter()
        self.raging = True

    def strikes(self, name):
        if self.raging and name in self._rates and self._random() < self._rates[name]:
            self.struck[name] += 1
            return True
        return False

    def perhaps_raise(self):
        if self.strikes("error inside Weir"):
            raise Injected
