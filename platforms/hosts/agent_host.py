"""A job host, reached through its agent. interface.py says what each method is for."""

from __future__ import annotations

import asyncio
import base64
import math
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TypeVar

from platforms.concurrency import Tasks
from platforms.files.jobfiles import keep_copy
from platforms.files.lists import given_file
from platforms.files.status import READ_BYTES
from platforms.hosts import install, reading, replies
from platforms.hosts.background import Life, Process, environment_words, launch_command
from platforms.hosts.events import HostEvent, LinkChanged, read_bell
from platforms.hosts.interface import (
    Elsewhere,
    Evidence,
    Failed,
    HookState,
    HostError,
    JobHost,
    LastSeen,
    Obstacle,
    RelayedCommand,
    Unreachable,
)
from platforms.hosts.link import Link, OperationFailed, Purged
from platforms.hosts.writing import write_file
from platforms.model import JobId, JobSpec, Platform, RunInfo
from platforms.runners.base import Reply

LATELY_SECONDS = 300.0
# Setting up can be done again, so a link that breaks meanwhile fails no job.
SET_UP_ATTEMPTS = 3
ERROR_BYTES = 4_096
# No job of a launch is followed until all have started, and the two ends then work in turn.
LAUNCHED_AT_ONCE = 20

Result = TypeVar("Result")
Notify = Callable[[JobHost, HostEvent], None]


class AgentHost:
    def __init__(
        self, name: str, bell: str, platform: Platform, run: RunInfo, key: str, notify: Notify
    ) -> None:
        self.name = name
        self.bell = bell
        self.platform = platform
        self.run = run
        # Known once connected.
        self.run_dir = self.boot = self.machine = ""
        self.shares_files = platform.install_target == "localhost"
        self._key = key
        self._notify = notify
        self._link: Link | None = None
        self._connecting: asyncio.Task[Link | HostError] | None = None
        self._failed_at = -math.inf
        self._preparing: asyncio.Task[HostError | None] | None = None
        self._installing = asyncio.Lock()
        self._installed: RunInfo | None = None
        self._installed_names: list[str] = []
        self._purged = False
        self._tasks = Tasks()

    @property
    def ready(self) -> bool:
        connected = self._link is not None and not self._link.failure
        return connected and (self.shares_files or self._installed is self.run)

    @property
    def failed_lately(self) -> bool:
        return time.monotonic() - self._failed_at < LATELY_SECONDS

    async def connect(self) -> None:
        await self.link()

    async def link(self) -> Link:
        """Callers that come together share one attempt; a later one makes its own."""
        if self._link and not self._link.failure:
            return self._link
        if not self._connecting or self._connecting.done():
            self._connecting = self._tasks.share(self._connect())
        outcome = await asyncio.shield(self._connecting)
        if isinstance(outcome, HostError):
            raise type(outcome)(*outcome.args)
        return outcome

    async def prepare(self) -> None:
        """Callers that come together share one attempt, and none of them can cancel it."""
        while not self.ready:
            if not self._preparing or self._preparing.done():
                self._preparing = self._tasks.share(self._prepare())
            if error := await asyncio.shield(self._preparing):
                raise type(error)(*error.args)

    def reload(self, run: RunInfo) -> None:
        # A copy, since it is by identity that the installed files are known to be current.
        self.run = replace(run)

    def install_with(self, other: AgentHost) -> None:
        """Take turns with a host of the same install target; the second finds nothing to send."""
        self._installing = other._installing

    async def close(self) -> None:
        await self._tasks.close()
        if self._link:
            await self._link.close()

    async def launch(
        self, platform: Platform, jobs: Iterable[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        first = list(islice(jobs, LAUNCHED_AT_ONCE))
        return await self._after_lists(first, partial(self._launch, platform))

    async def stage(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        return await self._after_lists(jobs, partial(self._send_jobs, "stage", replies.staged))

    async def claim(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        return await self._after_lists(jobs, partial(self._send_jobs, "claim", replies.staged))

    async def _after_lists(
        self,
        jobs: Sequence[tuple[JobSpec, str]],
        place: Callable[[Sequence[tuple[JobSpec, str]]], Awaitable[Sequence[Result]]],
    ) -> Sequence[Result | Obstacle]:
        """A job goes ahead only once the lists that it is given are in its folder."""
        obstacles = [await self._give_lists(spec) if spec.given_lists else None for spec, _ in jobs]
        ready = [job for job, obstacle in zip(jobs, obstacles, strict=True) if not obstacle]
        outcomes = iter(await place(ready) if ready else ())
        return [obstacle or next(outcomes) for obstacle in obstacles]

    async def _give_lists(self, spec: JobSpec) -> Obstacle | None:
        try:
            for parameter, text in spec.given_lists.items():
                path = f"{self.job_dir(spec.job)}/{given_file(parameter)}"
                await self._installed_for(partial(write_file, path, text))
        except install.InstallError as error:
            return _held_up(error)
        except OperationFailed as error:
            return replies.read_obstacle(f"failed cannot write its list: {error.complaint}")
        return None

    async def _launch(
        self, platform: Platform, jobs: Sequence[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        commands = [" ".join(launch_command(spec)) for spec, _ in jobs]
        words = environment_words(platform)
        return await self._send_jobs("launch", replies.launched, jobs, words, commands)

    async def _send_jobs(
        self,
        operation: str,
        read: Callable[[int, replies.Fields], Sequence[Result]],
        jobs: Sequence[tuple[JobSpec, str]],
        first_words: Sequence[str] = (),
        last_texts: Sequence[str] = (),
    ) -> Sequence[Result | Obstacle]:
        words = [*first_words, *self._folders_for(jobs), *(str(spec.job) for spec, _ in jobs)]
        texts = [*(text for _, text in jobs), *last_texts]
        try:
            return await self._installed_for(
                lambda link: link.call(operation, words, partial(read, len(jobs)), texts=texts)
            )
        except install.InstallError as error:
            return [_held_up(error)] * len(jobs)

    async def submit(
        self, platform: Platform, command: str, jobs: Sequence[JobId]
    ) -> Reply | Obstacle:
        words = [*environment_words(platform), command, *map(str, jobs)]
        return await (await self.link()).call("submit", words, replies.submitted, aside=True)

    async def unclaim(self, jobs: Sequence[JobId]) -> None:
        await (await self.link()).call("unclaim", map(str, jobs), replies.nothing, aside=True)

    async def execute(self, platform: Platform, command: str) -> Reply:
        return await (await self.link()).run(command, environment_words(platform))

    async def evidence(self, job: JobId) -> Evidence:
        return await (await self.link()).call("evidence", [str(job)], replies.evidence)

    async def void(self, job: JobId) -> Evidence:
        # A folder made in a purged run would take the place of a symlink dir.
        return await self._installed_for(
            lambda link: link.call("void", [str(job)], replies.evidence)
        )

    async def seal(self, job: JobId) -> None:
        await (await self.link()).call("seal", [str(job)], replies.nothing)

    async def read_status(self, job: JobId, offset: int) -> bytes:
        words = [str(job), str(offset), str(READ_BYTES)]
        return await (await self.link()).call("read_status", words, replies.data)

    async def last_errors(self, job: JobId) -> str:
        words = [str(job), str(ERROR_BYTES)]
        return await (await self.link()).call("last_errors", words, replies.text, aside=True)

    async def survey(self, jobs: Sequence[LastSeen]) -> list[JobId]:
        # Jobs that are queued or running need the run's files too.
        await self._installed_for(lambda link: link.call("check_installed", (), replies.nothing))
        words = []
        for job, _, process in jobs:
            here = process and process.boot == self.boot
            words += [str(job), *(_identity(process) if process and here else ("", ""))]
        sizes, ended = await (await self.link()).call("survey", words, replies.survey, aside=True)
        return [
            job
            for job, size, process in jobs
            if sizes.get(str(job), 0) != size
            or str(job) in ended
            or (process and process.boot != self.boot)
        ]

    async def probe(self, job: JobId, process: Process) -> Life:
        link = await self.link()
        if not self._is_of_this_boot(process):
            return Life.GONE
        return await link.call("probe", [str(job), *_identity(process)], replies.life)

    async def signal(self, job: JobId, process: Process, name: str) -> None:
        link = await self.link()
        if self._is_of_this_boot(process):
            await link.call("signal", [str(job), *_identity(process), name], replies.nothing)

    async def hook(self, job: JobId, name: str, script: str) -> HookState | int:
        return await (await self.link()).call("hook", [str(job), name, script], replies.hook)

    async def mark(self, job: JobId, name: str) -> None:
        await (await self.link()).call("mark", [str(job), name], replies.nothing)

    async def remove_work_dirs(self, tasks: Sequence[tuple[str, str]]) -> None:
        """Not worth a login."""
        if self._link:
            folders = [self._work_dir(*task) for task in tasks]
            await self._link.call("remove_if_empty", folders, replies.nothing, aside=True)

    async def log_sizes(self, job: JobId) -> dict[str, int]:
        return await reading.file_sizes(await self.link(), self.job_dir(job))

    async def read_log(self, job: JobId, name: str) -> AsyncIterator[bytes]:
        async for chunk in reading.chunks(await self.link(), f"{self.job_dir(job)}/{name}"):
            yield chunk

    async def take_command(self, name: str) -> RelayedCommand | None:
        return await (await self.link()).call("take_command", [name], replies.command, aside=True)

    async def answer_command(self, name: str, status: int, out: bytes, err: bytes) -> None:
        words = [name, str(status), *(base64.b64encode(data).decode() for data in (out, err))]
        await (await self.link()).call("answer_command", words, replies.nothing, aside=True)

    def job_dir(self, job: JobId) -> str:
        return f"{self.run_dir}/log/job/{job}"

    def _work_dir(self, cycle: str, task: str) -> str:
        return f"{self.run_dir}/work/{cycle}/{task}"

    def _folders(self, spec: JobSpec) -> list[str]:
        """Made for the job, to spare it a process."""
        cycle, task, _ = spec.job
        folders = [self.job_dir(spec.job), f"{self.run_dir}/share/cycle/{cycle}"]
        return folders if spec.work_subdirectory else [*folders, self._work_dir(cycle, task)]

    def _folders_for(self, jobs: Sequence[tuple[JobSpec, str]]) -> list[str]:
        """Their count, then their paths in the run. It also makes the jobs' folders here."""
        if not self.shares_files:
            for spec, text in jobs:
                keep_copy(f"{self.run.run_dir}/log/job/{spec.job}", text)
        folders = dict.fromkeys(folder for spec, _ in jobs for folder in self._folders(spec))
        return [str(len(folders)), *(each.removeprefix(f"{self.run_dir}/") for each in folders)]

    def _is_of_this_boot(self, process: Process) -> bool:
        if process.boot != self.boot and process.machine != self.machine:
            raise Elsewhere(process.machine)
        return process.boot == self.boot

    async def _installed_for(self, call: Callable[[Link], Awaitable[Result]]) -> Result:
        """Make a call that needs the run's files, after putting back any that were purged."""
        if self.shares_files:
            install.restore_own_run_dir(self.run, self._key)
        for _ in range(SET_UP_ATTEMPTS):
            try:
                return await call(await self.link())
            except Purged as error:
                missing = error
                self._purged, self._installed = True, None
                await self.prepare()
        raise install.InstallError(f"{self.name}: {missing} keeps going from {self.run_dir}")

    async def _prepare(self) -> HostError | None:
        failure: HostError | None = None
        for _ in range(SET_UP_ATTEMPTS):
            try:
                link = await self.link()
            except HostError as error:
                return error
            try:
                async with self._installing:
                    await self._install(link)
                return None
            except Unreachable as error:
                failure = error
            except HostError as error:
                return error
        return failure

    async def _install(self, link: Link) -> None:
        if self._purged:
            await self._set_up(link)
        run = self.run
        if not self.shares_files and self._installed is not run:
            self._installed_names = await install.send_workflow_files(link, run, self.run_dir)
            await install.watch_for_purge(link, self._installed_names)
            self._installed = run

    async def _connect(self) -> Link | HostError:
        if self._link:
            await self._link.close()
            self._link = None
        attempts = 0
        while True:
            link, attempts = None, attempts + 1
            try:
                link = await self._open_link()
                link.send_only_during(self.run.tenure)
                await self._set_up(link)
            except BaseException as error:
                if link:
                    await link.close()
                if not isinstance(error, HostError):
                    raise
                if link and isinstance(error, Unreachable) and attempts < SET_UP_ATTEMPTS:
                    continue
                self._failed_at = time.monotonic()
                return error
            self._link, self._failed_at = link, -math.inf
            return link

    async def _open_link(self) -> Link:
        return await Link.open(self.platform, self.name, self._on_bell, self._on_link_lost)

    async def _set_up(self, link: Link) -> None:
        identity = await link.identify()
        self.boot, self.machine = identity.boot, identity.machine
        self.run_dir = install.run_dir_on(self.platform, self.run, identity.home)
        self.shares_files = await install.set_up_run_dir(
            link, self.platform, self.run, self.run_dir, self._key
        )
        if not self.shares_files:
            await install.watch_for_purge(link, self._installed_names)
        await link.call("listen", [self.bell], replies.nothing)
        self._purged = False

    def _on_bell(self, name: str, enclosed: bytes | None = None) -> None:
        if event := read_bell(name, enclosed):
            self._notify(self, event)

    def _on_link_lost(self) -> None:
        if self._link:
            self._notify(self, LinkChanged())


def _held_up(error: install.InstallError) -> Failed:
    """Nothing was touched. The next `prepare` mends the host, or has it passed over."""
    return Failed(str(error), passing=True)


def _identity(process: Process) -> tuple[str, str]:
    return str(process.pid), process.start_ticks
