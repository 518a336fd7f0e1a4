"""Hands the jobs of one platform to one host: whatever is ready, as a batch, with no waiting.

Each job gets its own outcome. A passing trouble, such as a full disk, keeps jobs in line.
"""

from __future__ import annotations

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from platforms.concurrency import Tasks, back_off
from platforms.doubt import Doubt, as_doubt
from platforms.files.jobscript import job_script
from platforms.hosts.background import Process
from platforms.hosts.interface import Claimed, Failed, HostError, JobHost, Obstacle
from platforms.job import KilledWhileWaiting, LiveJob
from platforms.model import Accepted, JobAddress, JobId, JobSpec, Refused, RemarkKind, Uncertain
from platforms.routing import Route, with_process
from platforms.runners.base import (
    ArrayRunner,
    OverLimit,
    Rejected,
    Reply,
    Runner,
    Submission,
    Submitted,
    Unknown,
)
from platforms.runners.reading import or_unknown
from platforms.submit.limits.line import NeverRoom
from platforms.submit.limits.lines import Lines

LARGEST_ARRAY = 1_000


class NotSent(Doubt):
    """Nothing has reached the host, so another may be tried."""


@dataclass(frozen=True, slots=True)
class NoRoom:
    """A submit limit has kept the job from its batch system, and it has no claim."""


Sent = Accepted | Refused | Uncertain
Answer = Submitted | OverLimit | Refused | Uncertain


@dataclass(eq=False, slots=True)
class Parcel:
    job: LiveJob
    address: JobAddress
    in_flight: bool = False
    outcome: Sent | NoRoom | NotSent | None = None

    def finish(self, outcome: Sent | NoRoom | NotSent) -> None:
        if self.outcome is None:
            self.outcome = outcome
            self.job.wake()

    def accept(self, address: JobAddress) -> None:
        self.finish(Accepted.at(self.job.id, address))


class Senders:
    """A sender for each platform and host."""

    def __init__(
        self, tasks: Tasks, workflow_id: str, name_of: Callable[[JobId], str], lines: Lines
    ) -> None:
        self.tasks = tasks
        self.lines = lines
        self.workflow_id = workflow_id
        self._name_of = name_of
        self._senders: dict[tuple[JobHost, str], Sender] = {}

    async def wait_for_room(self, job: LiveJob, route: Route) -> Refused | None:
        """Raises KilledWhileWaiting."""
        try:
            await self.lines.wait_for_room(job, route)
        except NeverRoom as error:
            return Refused(job.id, str(error), route.platform.name)
        return None

    async def send(self, job: LiveJob, route: Route, address: JobAddress) -> Sent:
        """Raises NotSent or KilledWhileWaiting."""
        job.route = route
        try:
            while True:
                refusal = await self.wait_for_room(job, route)
                outcome = refusal or await self._sender(route).send(job, address)
                if not isinstance(outcome, NoRoom):
                    return outcome
        finally:
            self.lines.leave(job)

    def _sender(self, route: Route) -> Sender:
        key = (route.host, route.platform.name)
        if key not in self._senders or self._senders[key].route.platform is not route.platform:
            self._senders[key] = Sender(route, self)
        return self._senders[key]

    def forget(self, host: JobHost) -> None:
        self._senders = {key: each for key, each in self._senders.items() if key[0] is not host}

    def submission(self, route: Route, spec: JobSpec, named_for: JobId) -> Submission:
        """An array bears the name of its first job."""
        name = self._name_of(named_for) if route.runner else ""
        return Submission(spec, name, f"{route.host.run_dir}/log/job/{named_for}")

    def listed_name(self, route: Route, spec: JobSpec, named_for: JobId) -> str:
        submission = self.submission(route, spec, named_for)
        return route.runner.listed_name(submission) if route.runner else ""


class Sender:
    def __init__(self, route: Route, senders: Senders) -> None:
        self.route = route
        self._host = route.host
        self._senders = senders
        self._tasks = senders.tasks
        self._size: int = route.platform.config.max_batch_submit_size
        self._array_limit: int | None = None
        self._line: deque[Parcel] = deque()
        self._busy = False
        self._trouble = ""

    async def send(self, job: LiveJob, address: JobAddress) -> Sent | NoRoom:
        parcel = Parcel(job, address)
        self._line.append(parcel)
        job.remark(RemarkKind.RUNNER, self._trouble)
        if not self._busy:
            self._busy = True
            self._tasks.start(self._work())
        while parcel.outcome is None:
            if job.must_end and not parcel.in_flight:
                parcel.outcome = NotSent("killed")
            else:
                await job.wait()
        if isinstance(parcel.outcome, NotSent):
            raise KilledWhileWaiting if job.must_end else parcel.outcome
        return parcel.outcome

    async def _work(self) -> None:
        delays = back_off(0.02, 2.0)
        try:
            while self._line:
                batch, told = await self._next_batch(), self._trouble
                try:
                    if self.route.runner:
                        await self._submit(self.route.runner, batch)
                    else:
                        await self._launch(batch)
                except Exception as error:
                    _in_doubt(batch, self._explain(error))
                left = [parcel for parcel in batch if parcel.outcome is None]
                for parcel in left:
                    parcel.in_flight = False
                    if parcel.job.must_end:
                        parcel.job.wake()
                self._line.extendleft(reversed(left))
                if self._trouble != told:
                    for parcel in self._line:
                        if parcel.outcome is None:
                            parcel.job.remark(RemarkKind.RUNNER, self._trouble)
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
            problem = self._explain(error)
            for parcel in self._line:
                parcel.finish(NotSent(problem))
            size = self._size
        batch: list[Parcel] = []
        while self._line and len(batch) < size:
            if (parcel := self._line.popleft()).outcome is None:
                batch.append(parcel)
        return batch

    async def _largest_array(self) -> int:
        runner, platform = self.route.runner, self.route.platform
        if (
            self._array_limit is None
            and isinstance(runner, ArrayRunner)
            and platform.config.job_arrays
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
        outcomes = await self._host.launch(self.route.platform, map(self._file, batch))
        for parcel, outcome in zip(batch, outcomes, strict=False):
            if isinstance(outcome, Process):
                parcel.accept(with_process(parcel.address, outcome))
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
        group = self._with_room(group)
        if isinstance(runner, ArrayRunner) and len(group) >= runner.smallest_array:
            command = runner.array_submit_command([self._submission(each) for each in group])
            reply = await self._run(command, group)
            if isinstance(reply, Reply):
                match read := await self._read(runner, group, reply):
                    case Submitted(array_id):
                        for index, parcel in enumerate(group):
                            self._accept(parcel, runner.element_id(array_id, index), group[0])
                    case Uncertain():
                        _in_doubt(group, read.reason)
                    case Refused():
                        await self._host.unclaim([parcel.job.id for parcel in group])
            for parcel in group:
                parcel.in_flight = False
                parcel.job.wake()
        # What an array could not take goes alone, and so gets a reason of its own.
        for parcel in group:
            if self._with_room([parcel]):
                reply = await self._run(runner.submit_command(self._submission(parcel)), [parcel])
                if not isinstance(reply, Reply):
                    self._obstructed(parcel, reply)
                elif isinstance(read := await self._read(runner, [parcel], reply), Submitted):
                    self._accept(parcel, read.runner_id, parcel)
                else:
                    parcel.finish(NoRoom() if isinstance(read, OverLimit) else read)

    def _with_room(self, group: list[Parcel]) -> list[Parcel]:
        line = self._senders.lines.of(self.route.platform.name)
        for parcel in group:
            if not line.has_room(parcel.job):
                parcel.finish(NoRoom())
        return [parcel for parcel in group if parcel.outcome is None]

    async def _read(self, runner: Runner, group: list[Parcel], reply: Reply) -> Answer:
        line = self._senders.lines.of(self.route.platform.name)
        jobs = [parcel.job for parcel in group]
        read = read_submit(runner, jobs[0].id, reply)
        if isinstance(read, OverLimit):
            await self._host.unclaim([job.id for job in jobs])
            line.refused(jobs, self.route, read)
        elif not isinstance(read, Refused):
            line.sent(jobs, self.route)
        return read

    def _accept(self, parcel: Parcel, runner_id: str, first: Parcel) -> None:
        name = self._senders.listed_name(self.route, first.job.spec, first.job.id)
        parcel.accept(parcel.address._replace(runner_id=runner_id, name=name))

    async def _run(self, command: str, group: list[Parcel]) -> Reply | Obstacle:
        for parcel in group:
            parcel.in_flight = True
        jobs = [parcel.job for parcel in group]
        try:
            return await self._host.submit(self.route.platform, command, [job.id for job in jobs])
        except HostError:
            self._senders.lines.of(self.route.platform.name).sent(jobs, self.route)
            raise

    def _explain(self, error: Exception) -> str:
        if not isinstance(error, Doubt):
            self._tasks.log(error)
        return str(as_doubt(error))

    def _obstructed(self, parcel: Parcel, obstacle: Obstacle) -> None:
        match obstacle:
            case Claimed():
                _in_doubt([parcel], "already claimed")
            case Failed(reason, passing=False):
                parcel.finish(Refused(parcel.job.id, reason, self.route.platform.name))
            case Failed(reason):
                self._trouble = self._trouble or f"waiting: {reason}"

    def _submission(self, parcel: Parcel) -> Submission:
        return self._senders.submission(self.route, parcel.job.spec, parcel.job.id)

    def _file(self, parcel: Parcel) -> tuple[JobSpec, str]:
        text = job_script(
            self._submission(parcel),
            self.route.platform,
            self.route.runner,
            workflow_id=self._senders.workflow_id,
            run_dir=self._host.run_dir,
            bell=self._host.bell,
        )
        return parcel.job.spec, text


def read_submit(runner: Runner, job: JobId, reply: Reply) -> Answer:
    """The one place where a runner's words for a submission's outcome become Weir's."""
    outcome = or_unknown(lambda: runner.read_submit(reply))
    if isinstance(outcome, Submitted | OverLimit):
        return outcome
    if isinstance(outcome, Rejected):
        return Refused(job, outcome.reason, runner.platform.name)
    return Uncertain(job, outcome.reason)


def _in_doubt(parcels: Sequence[Parcel], reason: str) -> None:
    for parcel in parcels:
        parcel.finish(Uncertain(parcel.job.id, reason))
