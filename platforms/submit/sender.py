"""Hands the jobs of one platform to one host: whatever is ready, as a batch, with no waiting.

Each job gets its own outcome. A passing trouble, such as a full disk, keeps jobs in line.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from platforms.concurrency import Tasks, back_off
from platforms.files.jobscript import job_script
from platforms.hosts.background import Process
from platforms.hosts.interface import Claimed, Failed, HostError, Obstacle
from platforms.job import Job
from platforms.model import JobId, JobSpec
from platforms.routing import Route
from platforms.runners.base import (
    ArrayRunner,
    Rejected,
    Reply,
    Runner,
    Submission,
    SubmitOutcome,
    Submitted,
    Unknown,
    Unsure,
)
from platforms.runners.reading import or_unknown

LARGEST_ARRAY = 1_000


@dataclass(frozen=True, slots=True)
class NotSent:
    """The host could not be made ready, so another may be tried."""

    reason: str


Outcome = Process | SubmitOutcome | Claimed | NotSent


@dataclass(eq=False, slots=True)
class Parcel:
    job: Job
    in_flight: bool = False
    outcome: Outcome | None = None


class Sender:
    def __init__(
        self, route: Route, tasks: Tasks, workflow_id: str, name_of: Callable[[JobId], str]
    ) -> None:
        self._route = route
        self._host = route.host
        self._tasks = tasks
        self._workflow_id = workflow_id
        self._name_of = name_of
        self._size: int = route.platform.settings.get("max batch submit size") or 100
        self._array_limit: int | None = None
        self._line: deque[Parcel] = deque()
        self._busy = False
        self._trouble = ""

    async def send(self, job: Job) -> Outcome:
        parcel = Parcel(job)
        self._line.append(parcel)
        job.remark("runner", self._trouble)
        if not self._busy:
            self._busy = True
            self._tasks.start(self._work())
        while parcel.outcome is None:
            if job.doomed and not parcel.in_flight:
                parcel.outcome = NotSent("killed")
            else:
                await job.sleep()
        return parcel.outcome

    async def _work(self) -> None:
        delays = back_off(0.02, 2.0)
        try:
            while self._line:
                batch, told = await self._next_batch(), self._trouble
                try:
                    if self._route.runner:
                        await self._submit(self._route.runner, batch)
                    else:
                        await self._launch(batch)
                except Exception as error:
                    _finish(batch, Unsure(self._explain(error)))
                left = [parcel for parcel in batch if parcel.outcome is None]
                for parcel in left:
                    parcel.in_flight = False
                    if parcel.job.doomed:
                        parcel.job.wake()
                self._line.extendleft(reversed(left))
                if self._trouble != told:
                    for parcel in self._line:
                        if parcel.outcome is None:
                            parcel.job.remark("runner", self._trouble)
                if len(left) < len(batch):
                    delays = back_off(0.02, 2.0)
                if self._line:
                    await asyncio.sleep(next(delays) if left and len(left) == len(batch) else 0)
        finally:
            self._busy, self._trouble = False, ""

    async def _next_batch(self) -> list[Parcel]:
        try:
            await self._host.prepare()
            size = max(self._size, await self._largest_array())
        except Exception as error:
            _finish(self._line, NotSent(self._explain(error)))
            size = self._size
        batch: list[Parcel] = []
        while self._line and len(batch) < size:
            if (parcel := self._line.popleft()).outcome is None:
                batch.append(parcel)
        return batch

    async def _largest_array(self) -> int:
        runner, platform = self._route.runner, self._route.platform
        if (
            self._array_limit is None
            and isinstance(runner, ArrayRunner)
            and platform.settings.get("job arrays", True)
            and sum(parcel.outcome is None for parcel in self._line) > 1
        ):
            try:
                reply = await self._host.execute(platform, runner.array_limit_command())
            except HostError:
                return 1
            limit = or_unknown(lambda: runner.read_array_limit(reply))
            if not isinstance(limit, Unknown):
                self._array_limit = min(limit, LARGEST_ARRAY)
        return self._array_limit or 1

    async def _launch(self, batch: list[Parcel]) -> None:
        if not batch:
            return
        for parcel in batch:
            parcel.in_flight = True
        outcomes = await self._host.launch(self._route.platform, map(self._file, batch))
        for parcel, outcome in zip(batch, outcomes, strict=False):
            if isinstance(outcome, Process):
                _finish([parcel], outcome)
            else:
                self._obstructed(parcel, outcome)

    async def _submit(self, runner: Runner, batch: list[Parcel]) -> None:
        alike: dict[Hashable, list[Parcel]] = defaultdict(list)
        for start in range(0, len(batch), self._size):
            part = batch[start : start + self._size]
            obstacles = await self._host.stage([self._file(parcel) for parcel in part])
            for parcel, obstacle in zip(part, obstacles, strict=True):
                if obstacle:
                    self._obstructed(parcel, obstacle)
                elif isinstance(runner, ArrayRunner) and (self._array_limit or 0) > 1:
                    key = runner.array_key(self._submission(parcel))
                    alike[parcel if key is None else key].append(parcel)
                else:
                    alike[parcel].append(parcel)
        limit = self._array_limit or 1
        for group in alike.values():
            for start in range(0, len(group), limit):
                await self._submit_together(runner, group[start : start + limit])

    async def _submit_together(self, runner: Runner, group: list[Parcel]) -> None:
        group = [parcel for parcel in group if parcel.outcome is None]
        if isinstance(runner, ArrayRunner) and len(group) >= runner.smallest_array:
            command = runner.array_submit_command([self._submission(each) for each in group])
            reply = await self._run(command, group)
            if isinstance(reply, Reply):
                match _read_submit(runner, reply):
                    case Submitted(array_id):
                        for index, parcel in enumerate(group):
                            _finish([parcel], Submitted(runner.element_id(array_id, index)))
                    case Unsure() as unsure:
                        _finish(group, unsure)
                    case Rejected():
                        await self._host.unclaim([parcel.job.id for parcel in group])
            for parcel in group:
                parcel.in_flight = False
                parcel.job.wake()
        # What an array could not take goes alone, and so gets a reason of its own.
        for parcel in group:
            if parcel.outcome is None:
                reply = await self._run(runner.submit_command(self._submission(parcel)), [parcel])
                if isinstance(reply, Reply):
                    _finish([parcel], _read_submit(runner, reply))
                else:
                    self._obstructed(parcel, reply)

    async def _run(self, command: str, group: list[Parcel]) -> Reply | Obstacle:
        for parcel in group:
            parcel.in_flight = True
        jobs = [parcel.job.id for parcel in group]
        return await self._host.submit(self._route.platform, command, jobs)

    def _explain(self, error: Exception) -> str:
        if isinstance(error, HostError):
            return str(error)
        self._tasks.log(error)
        return f"internal error: {error!r}"

    def _obstructed(self, parcel: Parcel, obstacle: Obstacle) -> None:
        match obstacle:
            case Claimed():
                _finish([parcel], obstacle)
            case Failed(reason, passing=False):
                _finish([parcel], Rejected(reason))
            case Failed(reason):
                self._trouble = self._trouble or f"waiting: {reason}"

    def _submission(self, parcel: Parcel) -> Submission:
        job = parcel.job
        name = self._name_of(job.id) if self._route.runner else ""
        return Submission(job.spec, name, f"{self._host.run_dir}/log/job/{job.id}")

    def _file(self, parcel: Parcel) -> tuple[JobSpec, str]:
        text = job_script(
            self._submission(parcel),
            self._route.platform,
            self._route.runner,
            workflow_id=self._workflow_id,
            run_dir=self._host.run_dir,
            bell=self._host.bell,
        )
        return parcel.job.spec, text


def _read_submit(runner: Runner, reply: Reply) -> SubmitOutcome:
    outcome = or_unknown(lambda: runner.read_submit(reply))
    return Unsure(outcome.reason) if isinstance(outcome, Unknown) else outcome


def _finish(parcels: Sequence[Parcel], outcome: Outcome) -> None:
    for parcel in parcels:
        if parcel.outcome is None:
            parcel.outcome = outcome
            parcel.job.wake()
