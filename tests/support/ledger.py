"""Platforms, requests and schedulers for tests of the resource ledger."""

from platforms.model import Alloc, Blocked, Granted, JobId, Platform, Resources, RunInfo
from platforms.resources.account import Account
from platforms.resources.calls import BindJob, DeclarePlatforms, JoinLedger
from platforms.resources.layout import LedgerPaths
from platforms.tenure import Tenure


def lab(hosts="n1", name="lab", settings=None, **node):
    """A platform of like nodes, with 4 cores each unless told otherwise."""
    nodes = {"rack": {"hosts": hosts, "cores": 4, **node}}
    return platform(name, **{"nodes": nodes, **(settings or {})})


def platform(name="lab", **settings):
    return Platform(name, ("localhost",), "localhost", "background", settings)


def ask(ticket, priority=16, cycle=1, limit=None, on="lab", **resources):
    return Alloc(ticket, f"{cycle}/{ticket}", on, Resources(**resources), priority, cycle, limit)


def granted(answers):
    return {answer.grant.ticket: answer.grant for answer in answers if isinstance(answer, Granted)}


def blocked(answers):
    return {answer.ticket: answer for answer in answers if isinstance(answer, Blocked)}


class Scheduler:
    """One run's account, with a clock that the test sets."""

    def __init__(
        self, root, name, platforms, granted=(), waiting=(), machine=None, now=0.0, tenure=None
    ):
        self.run_dir = root / name
        self.now = now
        run = RunInfo(name, str(self.run_dir), (), tenure=tenure or Tenure())
        self.account = Account(LedgerPaths(root, machine), run)
        self.greeting = self(
            DeclarePlatforms(tuple(platforms), now), JoinLedger(tuple(granted), tuple(waiting))
        )

    def __call__(self, *calls):
        return self.account.step(calls, self.now)

    def hear(self):
        """Step only if rung, as a real scheduler with nothing to say does."""
        return self() if self.account.bell.silence() else []

    def run(self, alloc):
        """Get a grant and bind it to the task's first job."""
        grant = granted(self(alloc))[alloc.ticket]
        self(BindJob(alloc.ticket, JobId("1", alloc.ticket, 1)))
        return grant

    def write(self, ticket, name, text=""):
        folder = self.run_dir / "log/job/1" / ticket / "01"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)

    def why(self, ticket):
        return self.account.explain(ticket, self.now)

    def crash(self):
        self.account.close()
