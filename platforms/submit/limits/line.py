"""One run's jobs on one platform, and which of them may go to its batch system now.

A job that no limit is known for goes at once. The others go in rounds: as many as there is room
for, and no more until those have had their answers.
"""

from __future__ import annotations

import asyncio
import itertools
from collections import Counter
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from platforms.concurrency import Tasks, pause
from platforms.doubt import Doubt
from platforms.job import KilledWhileWaiting, LiveJob
from platforms.model import JobId, JobSpec, RemarkKind
from platforms.routing import Route
from platforms.runners.base import ArrayRunner, OverLimit, Unknown
from platforms.submit.limits.ceiling import Ceiling
from platforms.submit.limits.counting import Counting
from platforms.submit.limits.kinds import kind_of
from platforms.submit.limits.share import Share
from platforms.submit.limits.tally import SILENT_SECONDS

# Other runs cannot wake this one, so it looks this often while it has jobs that wait.
LOOK_SECONDS = 0.5
# A round visits every job that waits, so a long line has fewer rounds.
REST_SECONDS_A_JOB = 0.0001
LEFT_WAITING = "it was waiting when the last scheduler stopped"


class NeverRoom(Exception):
    """The batch system takes no job at all from this user. The message is for the user."""


@dataclass(frozen=True, slots=True)
class Context:
    """What all the lines of a run share."""

    workflow_id: str
    run_root: Path
    tasks: Tasks
    # A platform's `max submitted jobs`, as the site file now has it.
    limit_of: Callable[[str], int | None]
    # None if the runner has no way to count.
    count: Callable[[Route, JobSpec], Awaitable[int | Unknown | None]]
    # Jobs that stay in line even if there is room.
    withheld: set[JobId]


class _Waiter(NamedTuple):
    route: Route
    kind: Hashable
    # Lowest goes first. A job that is refused keeps its place.
    place: tuple[int, int]


class Line:
    def __init__(self, platform: str, context: Context) -> None:
        self._platform = platform
        self._context = context
        self._now = asyncio.get_running_loop().time
        self._waiting: dict[LiveJob, _Waiter] = {}
        # Those that have room, and those that a refusal has taken it from.
        self._sending: dict[LiveJob, _Waiter] = {}
        self._returning: dict[LiveJob, _Waiter] = {}
        self._arrivals = itertools.count()
        self._hopeless: dict[LiveJob, str] = {}
        self._live: set[JobId] = set()
        self._ceilings: dict[Hashable, Ceiling] = {}
        self._counting = Counting(context.tasks, self._counted)
        self._share = Share(context.run_root, context.workflow_id, platform)
        # Room that this round has taken for an array's own elements.
        self._spare = 0
        self._changed = asyncio.Event()
        self._working = False

    async def wait_for_room(self, job: LiveJob, route: Route) -> None:
        """Raises KilledWhileWaiting or NeverRoom. `leave` must follow."""
        if job in self._sending:
            return
        kind = kind_of(job.spec, route.runner)
        place = -job.spec.priority, next(self._arrivals)
        waiter = self._returning.pop(job, None) or _Waiter(route, kind, place)
        if not (self._limit or kind in self._ceilings or job.id in self._context.withheld):
            self._sending[job] = waiter
            return
        if not self._waiting:
            self._counting.hurry()
        self._waiting[job] = waiter
        self.wake()
        try:
            while job in self._waiting and not job.must_end:
                await job.wait()
        finally:
            self._waiting.pop(job, None)
            job.remark(RemarkKind.SUBMIT_LIMIT, "")
        if reason := self._hopeless.pop(job, ""):
            raise NeverRoom(reason)
        if job.must_end:
            raise KilledWhileWaiting

    def has_room(self, job: LiveJob) -> bool:
        """A refusal of one job takes the room from all that are like it."""
        return job in self._sending

    def leave(self, job: LiveJob) -> None:
        """The job needs its room no longer. If it still has it, it was not sent."""
        if job in self._sending:
            self._counting.submission_failed()
        self._release(job)

    def sent(self, jobs: Sequence[LiveJob], route: Route) -> None:
        """The batch system has these jobs, or may have."""
        self._counting.add(len(jobs))
        if self._limit:
            self._share.add(len(jobs))
        for job in jobs:
            self._live.add(job.id)
            self._release(job)
        if ceiling := self._ceilings.get(kind_of(jobs[0].spec, route.runner)):
            ceiling.accepted(len(jobs), self._submitted, self._now())

    def refused(self, jobs: Sequence[LiveJob], route: Route, refusal: OverLimit) -> None:
        kind, now = kind_of(jobs[0].spec, route.runner), self._now()
        for job in [job for job, each in self._sending.items() if each.kind == kind]:
            self._returning[job] = self._sending.pop(job)
        if not (self._ceilings or self._limit):
            self._counting.forget()
        ceiling = self._ceilings.setdefault(kind, Ceiling(refusal, now))
        ceiling.refused(refusal, len(jobs), self._submitted, self._kinds()[kind] or 1, now)
        # Only the batch system's own count shows that the user has no job.
        ceiling.hopeless &= self._counting.latest is not None
        self._counting.hurry()
        self.wake()

    def follow(self, job: LiveJob) -> None:
        """It is in the batch system, whichever scheduler submitted it."""
        self._live.add(job.id)
        self.wake()

    def ended(self, job: LiveJob) -> None:
        kind = kind_of(job.spec, job.route.runner if job.route else None)
        if job.id in self._live and (ceiling := self._ceilings.get(kind)):
            ceiling.job_ended(self._now())
        self._live.discard(job.id)
        self._counting.hurry()
        self.wake()

    def wake(self) -> None:
        self._changed.set()
        if not self._working and (self._waiting or self._ceilings or self._limit):
            self._working = True
            self._context.tasks.start(self._work())

    @property
    def _limit(self) -> int | None:
        return self._context.limit_of(self._platform)

    @property
    def _submitted(self) -> int:
        return self._counting.estimate(otherwise=len(self._live))

    def _release(self, job: LiveJob) -> None:
        self._returning.pop(job, None)
        if self._sending.pop(job, None) and not self._sending:
            self.wake()

    def _kinds(self) -> Counter[Hashable]:
        groups = self._waiting, self._sending, self._returning
        return Counter(waiter.kind for group in groups for waiter in group.values())

    def _counted(self, jobs: int | None) -> None:
        if jobs is not None:
            for ceiling in self._ceilings.values():
                ceiling.counted(jobs, self._now())
        self.wake()

    async def _work(self) -> None:
        while True:
            self._changed.clear()
            busy = not await self._round() or self._waiting or self._sending or self._ceilings
            if not (busy or self._changed.is_set() or (self._live and self._limit)):
                break
            await asyncio.sleep(len(self._waiting) * REST_SECONDS_A_JOB)
            await pause(LOOK_SECONDS if busy else SILENT_SECONDS / 3, self._changed)
        self._working = False

    async def _round(self) -> bool:
        """False if the tally has yet to hear how things stand."""
        kinds, withheld = self._kinds(), self._context.withheld
        self._ceilings = {kind: each for kind, each in self._ceilings.items() if kind in kinds}
        ready = self._under_ceilings()
        allowed, reason, told = len(ready), "", True
        if limit := self._limit:
            try:
                allowed, reason = await self._take_share(limit, ready)
            except BlockingIOError:
                allowed, told = 0, False
            except Doubt as doubt:
                allowed, reason = 0, str(doubt)
        for job in ready[:allowed]:
            if job.id not in withheld and job in self._waiting:
                self._sending[job] = self._waiting.pop(job)
                job.wake()
        self._explain(set(ready), reason)
        first = next((job for job in self._waiting if job.id not in withheld), None)
        if first and not self._sending:
            self._counting.ask(partial(self._context.count, self._waiting[first].route, first.spec))
        return told

    def _under_ceilings(self) -> list[LiveJob]:
        """The jobs that the batch system would probably take, best first."""
        ready = []
        rooms = {waiter.kind: 0 for waiter in (*self._sending.values(), *self._returning.values())}
        for job, (route, kind, _) in sorted(self._waiting.items(), key=lambda item: item[1].place):
            ceiling = self._ceilings.get(kind)
            if job.id in self._context.withheld:
                continue
            if ceiling and ceiling.hopeless:
                self._give_up(job, ceiling.refusal)
                continue
            if ceiling and kind not in rooms:
                room = ceiling.room(self._submitted, self._now())
                rooms[kind] = 0 if self._counting.may_be_down else room - _spare(route, room)
            if ceiling is None:
                ready.append(job)
            elif rooms[kind]:
                rooms[kind] -= 1
                ready.append(job)
        return ready

    async def _take_share(self, limit: int, ready: list[LiveJob]) -> tuple[int, str]:
        """How many of the jobs may go, and why the rest may not."""
        wanted = Counter(job.spec.priority for job in ready)
        route = self._waiting[ready[0]].route if ready else None
        if route:
            wanted[ready[-1].spec.priority] += _spare(route, len(ready))
        sending = len(self._sending) + self._spare if self._sending else 0
        taken = await self._share.take(limit, wanted, sending, len(self._live), self._counting)
        if route and taken:
            self._spare = _spare(route, taken)
            taken -= self._spare
        if trouble := self._counting.trouble:
            return (
                taken,
                f"`max submitted jobs` needs a count of your jobs, which failed: {trouble}",
            )
        return taken, f"{self._platform} has `max submitted jobs = {limit}`" * self._share.is_short

    def _explain(self, ready: set[LiveJob], reason: str) -> None:
        for job, (_, kind, _) in self._waiting.items():
            if kind in self._ceilings and job not in ready:
                said = self._ceilings[kind].refusal.reason
                if self._counting.may_be_down and self._counting.trouble:
                    said += f"; it has since stopped answering: {self._counting.trouble}"
                job.remark(
                    RemarkKind.SUBMIT_LIMIT, f"the batch system takes no more for now: {said}"
                )
            elif reason:
                job.remark(RemarkKind.SUBMIT_LIMIT, reason)
            elif job.adopted and job.id in self._context.withheld:
                # Its limit has been forgotten, but a stop must hear that it is still unsent.
                job.remark(RemarkKind.SUBMIT_LIMIT, LEFT_WAITING)

    def _give_up(self, job: LiveJob, refusal: OverLimit) -> None:
        self._hopeless[job] = f"it is refused though you have no job there: {refusal.reason}"
        del self._waiting[job]
        job.wake()


def _spare(route: Route, jobs: int) -> int:
    """So many jobs may go as an array, which for a moment has elements of its own."""
    runner = route.runner
    if isinstance(runner, ArrayRunner) and route.platform.config.job_arrays:
        return runner.spare_elements * (jobs >= runner.smallest_array)
    return 0
