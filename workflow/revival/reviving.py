"""What `weir revive` does: find the runs that have lost their schedulers, and restart them.

This only looks. Each new scheduler decides again once it has the claim, so callers may overlap.
"""

from __future__ import annotations

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from enum import StrEnum
from threading import Semaphore
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.protocol.launch import PlayOptions, Predecessor
from workflow.revival.proof import ask_host
from workflow.revival.standing import Revival, standing_of
from workflow.revival.starting import GivenUp, NotRevived, start
from workflow.rundir.contact import Contact, read_contact
from workflow.rundir.paths import RunDir

STARTS_AT_ONCE = 4
LOOK_SECONDS = 1.0
# Each question is a login.
ASK_HOST_SECONDS = 5.0
# So that a passing fault does not use up a run's revivals.
RETRY_SECONDS = 60.0
_MOST_THREADS = 64


class Verdict(StrEnum):
    REVIVED = "revived"
    LEFT = "left"
    # Left, and a person should know.
    NEEDS_ATTENTION = "needs-attention"
    FAILED = "failed"


class Revived(NamedTuple):
    """What became of one run."""

    workflow: str
    verdict: Verdict
    reason: str


def revive(runs: Sequence[RunDir]) -> list[Revived]:
    with _Reviver() as reviver:
        found = reviver.look(runs) + reviver.collect(wait=True)
    by_id = {each.workflow: each for each in found}
    return [by_id[run.id] for run in runs]


def watch(list_runs: Callable[[], Sequence[RunDir]]) -> Iterator[list[Revived]]:
    """For ever. Gives each revival, and each other outcome when it differs from the run's last."""
    last: dict[str, Revived] = {}
    with _Reviver() as reviver:
        while True:
            found = reviver.collect(wait=False) + reviver.look(list_runs())
            news = [
                each
                for each in found
                if each.verdict is Verdict.REVIVED or last.get(each.workflow) != each
            ]
            last.update((each.workflow, each) for each in found)
            if news:
                yield news
            time.sleep(LOOK_SECONDS)


class _Reviver(ThreadPoolExecutor):
    """Logins and starts go to threads, so that a host which is down delays no other run."""

    def __init__(self) -> None:
        super().__init__(_MOST_THREADS)
        self._starts = Semaphore(STARTS_AT_ONCE)
        self._under_way: dict[RunDir, Future[Revived]] = {}
        self._not_before: defaultdict[RunDir, float] = defaultdict(lambda: -math.inf)
        self._asked_at: defaultdict[str, float] = defaultdict(lambda: -math.inf)

    def look(self, runs: Sequence[RunDir]) -> list[Revived]:
        """Gives what is known at once. The rest comes from `collect`."""
        now, known = time.monotonic(), []
        elsewhere: defaultdict[str, list[tuple[RunDir, Contact]]] = defaultdict(list)
        for run in runs:
            if run in self._under_way or now < self._not_before[run]:
                continue
            try:
                standing = standing_of(run)
                contact = read_contact(run) if standing.state is Revival.LIVE else None
            except (WeirError, OSError) as error:
                known.append(Revived(run.id, Verdict.FAILED, str(error)))
                continue
            if contact and not contact.is_local:
                elsewhere[contact.host].append((run, contact))
            elif standing.state is Revival.WAITING:
                self._under_way[run] = self.submit(self._restart, run, None, standing.reason)
            else:
                known.append(Revived(run.id, Verdict.LEFT, standing.reason))
        for host, schedulers in elsewhere.items():
            if now >= self._asked_at[host] + ASK_HOST_SECONDS:
                self._asked_at[host] = now
                causes = self.submit(ask_host, schedulers)
                for index, (run, contact) in enumerate(schedulers):
                    self._under_way[run] = self.submit(self._follow_up, run, contact, causes, index)
        return known

    def collect(self, *, wait: bool) -> list[Revived]:
        found = []
        for run, outcome in list(self._under_way.items()):
            if wait or outcome.done():
                del self._under_way[run]
                found.append(outcome.result())
                if found[-1].verdict is Verdict.FAILED:
                    self._not_before[run] = time.monotonic() + RETRY_SECONDS
        return found

    def _follow_up(
        self, run: RunDir, contact: Contact, causes: Future[list[str | None]], index: int
    ) -> Revived:
        try:
            cause = causes.result()[index]
        except WeirError as error:
            reason = (
                f"cannot tell whether its scheduler is alive: {error}"
                f"\n  if that host is down, `weir play {run.id} --take-over` runs it here"
            )
            return Revived(run.id, Verdict.NEEDS_ATTENTION, reason)
        if cause is None:
            reason = f"it is running, as process {contact.pid} on {contact.host}"
            return Revived(run.id, Verdict.LEFT, reason)
        return self._restart(run, Predecessor(contact, cause, is_gone=True), cause)

    def _restart(self, run: RunDir, predecessor: Predecessor | None, cause: str) -> Revived:
        try:
            with self._starts:
                playing = start(run, PlayOptions(revival=True, predecessor=predecessor))
        except GivenUp as reason:
            return Revived(run.id, Verdict.NEEDS_ATTENTION, str(reason))
        except NotRevived as reason:
            return Revived(run.id, Verdict.LEFT, str(reason))
        except (WeirError, OSError) as error:
            return Revived(run.id, Verdict.FAILED, f"it cannot be restarted: {error}")
        where = f"it now runs as process {playing.pid} on {playing.host}"
        return Revived(run.id, Verdict.REVIVED, f"{cause}; {where}")
