"""A node of an allocation, as a job's host.

Processes are the business of the agent on the node. Files go through a login host, so they can be
read and made void while the link is down, and after the allocation has ended. Its end is the proof
that its jobs' processes have gone.
"""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from platforms.allocations.record import AllocationRecord, AllocationState
from platforms.concurrency import Tasks
from platforms.hosts.agent_host import Notify
from platforms.hosts.background import Life, Process
from platforms.hosts.events import HostEvent, LinkChanged
from platforms.hosts.interface import (
    Evidence,
    HookState,
    HostError,
    JobHost,
    LastSeen,
    Obstacle,
    RelayedCommand,
    Unreachable,
)
from platforms.hosts.node_agent import NodeAgent
from platforms.job import LiveJob
from platforms.model import JobId, JobSpec, KnownJob, Platform, RemarkKind, Report, RunInfo
from platforms.routing import Route, Router
from platforms.runners.base import Reply

# A kill in progress asks more often than this.
IN_USE_SECONDS = 2.0
# A link mostly breaks because its allocation is ending, and for this long nobody is alerted.
QUIET_SECONDS = 60.0

Result = TypeVar("Result")


class LinkJustBroken(Unreachable):
    kind = RemarkKind.DOUBT


@dataclass(frozen=True, slots=True)
class Surroundings:
    """What allocations take from the dispatcher."""

    run: RunInfo
    router: Router
    tasks: Tasks
    # Submits or adopts a job, whose reports go to the given function.
    start_job: Callable[[JobSpec, KnownJob | None, Callable[[Report], None]], LiveJob]
    notify: Notify


class NodeHost:
    def __init__(self, name: str, record: AllocationRecord, around: Surroundings) -> None:
        self.name = name
        self.bell = self.run_dir = self.machine = ""
        self.failed_lately = False
        self.link_changed = asyncio.Event()
        self._record = record
        self._around = around
        self._agent: NodeAgent | None = None
        self._login: JobHost | None = None
        self._now = asyncio.get_running_loop().time
        self._used_at = -IN_USE_SECONDS
        self._link_changed_at = self._now()

    @property
    def shares_files(self) -> bool:
        return self._routes()[0].host.shares_files

    @property
    def linked(self) -> bool:
        return bool(self._agent and self._agent.ready)

    @property
    def ready(self) -> bool:
        return self.linked and bool(self._login and self._login.ready)

    @property
    def _over(self) -> bool:
        return self._record.state is AllocationState.ENDED

    def join(self, node: str, pipes: str) -> None:
        """Its keeper has reported."""

        def logins() -> list[tuple[Platform, str]]:
            return [(route.platform, route.host.name) for route in self._routes()]

        platform, step = self._routes()[0].platform, (self._record.runner_id, node, pipes)
        self._agent = NodeAgent(self.name, platform, self._around.run, self._hear, logins, step)
        self.bell = self._agent.bell

    async def dismiss(self) -> None:
        await self._node().dismiss()

    async def answers(self) -> bool:
        """An agent exits as soon as Slurm signals its allocation."""
        try:
            if self.linked:
                await self._node().ping()
        except HostError:
            return False
        return self.linked

    async def unlink(self, unless_in_use: bool = False) -> None:
        if self._agent and not (unless_in_use and self._now() - self._used_at < IN_USE_SECONDS):
            await self._agent.close()

    async def connect(self) -> None:
        if not self._over:
            await (agent := self._node()).connect()
            self.run_dir, self.machine = agent.run_dir, agent.machine

    async def prepare(self) -> None:
        async def choose(login: JobHost) -> None:
            await login.prepare()
            self._login = login

        self._node()
        await self.connect()
        await self._on_login(choose)

    async def launch(
        self, platform: Platform, jobs: Iterable[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        """Slurm's stream is slow for more than a kilobyte, so the files go by the login host."""
        assert self._login
        jobs = list(jobs)
        obstacles = await self._login.claim(jobs)
        claimed = [spec for (spec, _), bar in zip(jobs, obstacles, strict=False) if bar is None]
        started = iter(await self._node().start(claimed) if claimed else ())
        return [obstacle or next(started) for obstacle in obstacles]

    async def probe(self, job: JobId, process: Process) -> Life:
        return await self._on_node(lambda agent: agent.probe(job, process), Life.GONE)

    async def signal(self, job: JobId, process: Process, name: str) -> None:
        self._used_at = self._now()
        await self._on_node(lambda agent: agent.signal(job, process, name), None)

    async def hook(self, job: JobId, name: str, script: str) -> HookState | int:
        return await self._on_node(lambda agent: agent.hook(job, name, script), HookState.GONE)

    async def survey(self, jobs: Sequence[LastSeen]) -> list[JobId]:
        if self._over:
            return [each.job for each in jobs]
        if self.linked:
            return await self._node().survey(jobs)
        files_only = [each._replace(process=None) for each in jobs]
        return await self._on_login(lambda login: login.survey(files_only))

    async def read_status(self, job: JobId, offset: int) -> bytes:
        try:
            return await self._on_login(lambda login: login.read_status(job, offset))
        except HostError:
            if not self.linked:
                raise
            return await self._node().read_status(job, offset)

    async def evidence(self, job: JobId) -> Evidence:
        return await self._on_login(lambda login: login.evidence(job))

    async def void(self, job: JobId) -> Evidence:
        return await self._on_login(lambda login: login.void(job))

    async def seal(self, job: JobId) -> None:
        await self._on_login(lambda login: login.seal(job))

    async def last_errors(self, job: JobId) -> str:
        return await self._on_login(lambda login: login.last_errors(job))

    async def mark(self, job: JobId, name: str) -> None:
        """On the node, which would otherwise go on believing that there is no such file."""
        await self._on_node(lambda agent: agent.mark(job, name), None)

    async def remove_work_dirs(self, tasks: Sequence[tuple[str, str]]) -> None:
        await self._on_login(lambda login: login.remove_work_dirs(tasks))

    async def log_sizes(self, job: JobId) -> dict[str, int]:
        return await self._on_login(lambda login: login.log_sizes(job))

    def read_log(self, job: JobId, name: str) -> AsyncIterator[bytes]:
        return self._routes()[0].host.read_log(job, name)

    async def take_command(self, name: str) -> RelayedCommand | None:
        return await self._node().take_command(name)

    async def answer_command(self, name: str, status: int, out: bytes, err: bytes) -> None:
        await self._node().answer_command(name, status, out, err)

    async def stage(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        raise self._no_batch_system()

    async def claim(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        raise self._no_batch_system()

    async def submit(self, platform: Platform, command: str, jobs: Sequence[JobId]) -> Reply:
        raise self._no_batch_system()

    async def unclaim(self, jobs: Sequence[JobId]) -> None:
        raise self._no_batch_system()

    async def execute(self, platform: Platform, command: str) -> Reply:
        raise self._no_batch_system()

    def _no_batch_system(self) -> HostError:
        return HostError(f"{self.name} is a node of an allocation, and no login host")

    def _node(self) -> NodeAgent:
        if self._agent is None or (self._over and not self.linked):
            state = "has ended" if self._over else "has not been heard from"
            raise Unreachable(f"allocation {self._record.runner_id} {state}")
        return self._agent

    async def _on_node(
        self, call: Callable[[NodeAgent], Awaitable[Result]], once_over: Result
    ) -> Result:
        """A node that Slurm has given up may still answer, and then its own word is better."""
        if self._used_at + IN_USE_SECONDS > self._now():
            self._used_at = self._now()
        try:
            return await call(self._node())
        except HostError as error:
            if self._over:
                return once_over
            if self._now() - self._link_changed_at < QUIET_SECONDS:
                asking = f"asking Slurm about allocation {self._record.runner_id}"
                raise LinkJustBroken(f"the link to {self.name} is down; {asking}") from error
            raise

    def _routes(self) -> list[Route]:
        address = self._record.address
        if address is None:
            raise Unreachable(f"allocation {self._record.number} has not been heard from")
        routes = self._around.router.routes_to(address, granted=False)
        return sorted(routes, key=lambda route: (route.host.failed_lately, not route.host.ready))

    async def _on_login(self, call: Callable[[JobHost], Awaitable[Result]]) -> Result:
        if self._login and self._login.ready:
            with suppress(HostError):
                return await call(self._login)
        problems = []
        for host in dict.fromkeys(route.host for route in self._routes()):
            try:
                return await call(host)
            except HostError as error:
                problems.append(error)
        raise problems[0]

    def _hear(self, _: JobHost, event: HostEvent) -> None:
        if isinstance(event, LinkChanged):
            self._link_changed_at = self._now()
            self.link_changed.set()
        self._around.notify(self, event)
