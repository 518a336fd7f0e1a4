"""A job host, reached through its agent. interface.py says what each method is for."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from shlex import join, quote

from platforms.concurrency import Tasks
from platforms.files.jobfiles import keep_copy
from platforms.files.status import READ_BYTES
from platforms.hosts import install
from platforms.hosts.background import Life, Process, launch_command, submission_prelude
from platforms.hosts.interface import (
    Claimed,
    Elsewhere,
    Evidence,
    Failed,
    HostError,
    Obstacle,
    Sighting,
    Unreachable,
)
from platforms.hosts.link import Link, read_reply
from platforms.model import JobId, JobSpec, Platform, RunInfo
from platforms.runners.base import Reply

SHUNNED_SECONDS = 300.0
# Setting up can be done again, so a link that breaks meanwhile fails no job.
SET_UP_ATTEMPTS = 3
PATHS_PER_COMMAND = 200
ERROR_BYTES = 4_096
PASSING_TROUBLES = ("No space left", "quota exceeded")


@dataclass(frozen=True, slots=True)
class Ears:
    """Who is told of a host's news."""

    # A job's or a relayed command's bell has rung. The job's status file may have come with it.
    ring: Callable[[Host, str, bytes | None], None]
    # Bells may have been missed: the link has come or gone.
    stir: Callable[[Host], None]
    # A background job's wrapper has ended.
    reaped: Callable[[JobId], None]


class Host:
    def __init__(
        self, name: str, bell: str, platform: Platform, run: RunInfo, key: str, ears: Ears
    ) -> None:
        self.name = name
        self.bell = bell
        self.platform = platform
        self.run = run
        # Known once connected.
        self.run_dir = self.boot = self.machine = ""
        self.shares_files = platform.install_target == "localhost"
        self._key = key
        self._ears = ears
        self._link: Link | None = None
        self._connecting: asyncio.Task[Link | HostError] | None = None
        self._failed_at = -math.inf
        self._preparing: asyncio.Task[HostError | None] | None = None
        self._installing = asyncio.Lock()
        self._installed: RunInfo | None = None
        self._tasks = Tasks()

    @property
    def ready(self) -> bool:
        connected = self._link is not None and not self._link.failure
        return connected and (self.shares_files or self._installed is self.run)

    @property
    def shunned(self) -> bool:
        return time.monotonic() - self._failed_at < SHUNNED_SECONDS

    async def link(self) -> Link:
        """Callers that come together share one attempt; a later one makes its own."""
        if self._link and not self._link.failure:
            return self._link
        if not self._connecting or self._connecting.done():
            self._connecting = self._tasks.start(self._connect())
        outcome = await asyncio.shield(self._connecting)
        if isinstance(outcome, HostError):
            raise type(outcome)(*outcome.args)
        return outcome

    async def prepare(self) -> None:
        """Callers that come together share one attempt, and none of them can cancel it."""
        while not self.ready:
            if not self._preparing or self._preparing.done():
                self._preparing = self._tasks.start(self._prepare())
            if error := await asyncio.shield(self._preparing):
                raise type(error)(*error.args)

    def reload(self, run: RunInfo) -> None:
        # A copy, since it is by identity that the installed files are known to be current.
        self.run = replace(run)

    def install_with(self, other: Host) -> None:
        """Take turns with a host of the same install target; the second finds nothing to send."""
        self._installing = other._installing

    async def close(self) -> None:
        await self._tasks.close()
        if self._link:
            await self._link.close()

    async def launch(
        self, platform: Platform, jobs: Iterable[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        jobs = list(jobs)
        prelude = submission_prelude(platform)
        calls = [
            join(["launch", str(spec.job), text, prelude, *launch_command(spec)])
            for spec, text in jobs
        ]
        # The jobs do not need their finishing touches, so those follow the reply.
        outcomes = await self._with_folders(jobs, [*calls, "afterwards=finish_placed"])
        return [
            Process.parse(text.removeprefix("started ") + "\n") or Claimed()
            if text.startswith("started ")
            else _obstacle(text)
            for text in outcomes
        ]

    async def stage(self, jobs: Sequence[tuple[JobSpec, str]]) -> list[Obstacle | None]:
        calls = [join(["stage", str(spec.job), text]) for spec, text in jobs]
        outcomes = await self._with_folders(jobs, [*calls, "finish_placed"])
        return [_obstacle(text) if text else None for text in outcomes]

    async def submit(
        self, platform: Platform, command: str, jobs: Sequence[JobId]
    ) -> Reply | Obstacle:
        code = join(["submit", submission_prelude(platform) + command, *map(str, jobs)])
        obstacle, captured = await self.ask(code, aside=True)
        return _obstacle(obstacle) if obstacle else read_reply(captured) or Claimed()

    async def unclaim(self, jobs: Sequence[JobId]) -> None:
        files = [f"{self.job_dir(job)}/{name}" for job in jobs for name in ("receipt", "claim")]
        await self.ask("\n".join(join(["rm", "-f", *part]) for part in _in_parts(files)))

    async def execute(self, platform: Platform, command: str) -> Reply:
        return await (await self.link()).run(submission_prelude(platform) + command)

    async def evidence(self, job: JobId) -> Evidence:
        return _evidence(await self.ask(f"evidence {quote(str(job))}"))

    async def void(self, job: JobId) -> Evidence:
        return _evidence(await self.ask(f"void {quote(str(job))}"))

    async def read_status(self, job: JobId, offset: int) -> bytes:
        link = await self.link()
        return (await link.ask(f"read_status {quote(str(job))} {offset} {READ_BYTES}"))[0]

    async def last_errors(self, job: JobId) -> str:
        command = join(["tail", "-c", str(ERROR_BYTES), f"{self.job_dir(job)}/job.err"])
        return (await (await self.link()).run(command)).stdout

    async def survey(self, jobs: Sequence[Sighting]) -> list[JobId]:
        await self.link()
        files = [f"{each.job}/job.status" for each in jobs]
        calls = [join(["status_sizes", *part]) for part in _in_parts(files)]
        for job, _, process in jobs:
            if process and process.boot == self.boot:
                calls.append(
                    join(["name_if_ended", str(job), str(process.pid), process.start_ticks])
                )
        lines = "\n".join(await self.ask("\n".join(calls), aside=True)).splitlines()
        sizes = dict(line.partition(" ")[::2] for line in lines)
        return [
            job
            for (job, size, process), file in zip(jobs, files, strict=True)
            if sizes.get(file, "0") != str(size)
            or str(job) in sizes
            or (process and process.boot != self.boot)
        ]

    async def probe(self, process: Process) -> Life:
        if not await self._may_have(process):
            return Life.GONE
        return Life((await self.ask(join(["probe", str(process.pid), process.start_ticks])))[0])

    async def signal(self, process: Process, name: str) -> None:
        if await self._may_have(process):
            await self.ask(join(["signal", str(process.pid), process.start_ticks, name]))

    async def remove_if_empty(self, folders: list[str]) -> None:
        """Not worth a login."""
        if self._link:
            calls = [f"{join(['rmdir', *part])} 2>/dev/null" for part in _in_parts(folders)]
            await self._link.ask("\n".join(calls), aside=True)

    async def ask(self, code: str, *, aside: bool = False) -> list[str]:
        fields = await (await self.link()).ask(code, aside=aside)
        return [field.decode(errors="replace") for field in fields]

    def job_dir(self, job: JobId) -> str:
        return f"{self.run_dir}/log/job/{job}"

    def folders(self, spec: JobSpec) -> list[str]:
        """Made for the job, to spare it a process."""
        cycle, task, _ = spec.job
        folders = [self.job_dir(spec.job), f"{self.run_dir}/share/cycle/{cycle}"]
        if not spec.work_subdirectory:
            folders.append(f"{self.run_dir}/work/{cycle}/{task}")
        return folders

    async def _may_have(self, process: Process) -> bool:
        await self.link()
        return self._same_boot(process)

    def _same_boot(self, process: Process) -> bool:
        if process.boot != self.boot and process.machine != self.machine:
            raise Elsewhere(process.machine)
        return process.boot == self.boot

    async def _with_folders(
        self, jobs: Sequence[tuple[JobSpec, str]], calls: list[str]
    ) -> list[str]:
        if not self.shares_files:
            for spec, text in jobs:
                keep_copy(f"{self.run.run_dir}/log/job/{spec.job}", text)
        folders = dict.fromkeys(folder for spec, _ in jobs for folder in self.folders(spec))
        return await self.ask("\n".join([join(["make_folders", *folders]), *calls]))

    async def _prepare(self) -> HostError | None:
        failure: HostError | None = None
        for _ in range(SET_UP_ATTEMPTS):
            try:
                link = await self.link()
            except HostError as error:
                return error
            try:
                async with self._installing:
                    run = self.run
                    if not self.shares_files and self._installed is not run:
                        await install.send_workflow_files(link, run, self.run_dir)
                        self._installed = run
                return None
            except Unreachable as error:
                failure = error
            except HostError as error:
                return HostError(f"{self.name}: {error}")
        return failure

    async def _connect(self) -> Link | HostError:
        if self._link:
            await self._link.close()
            self._link = None
        attempts = 0
        while True:
            link, attempts = None, attempts + 1
            try:
                link = await Link.open(self.platform, self.name, self._heard, self._link_lost)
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

    async def _set_up(self, link: Link) -> None:
        facts = await link.ask('field "$HOME" "$boot" "$HOSTNAME"')
        home, self.boot, self.machine = (fact.decode(errors="surrogateescape") for fact in facts)
        self.run_dir = install.run_dir_on(self.platform, self.run, home)
        try:
            self.shares_files = await install.set_up_run_dir(
                link, self.platform, self.run, self.run_dir, self._key
            )
        except install.InstallError as error:
            raise HostError(f"{self.name}: {error}") from error
        await link.ask(f"run_dir={quote(self.run_dir)}; listen {quote(self.bell)}")

    def _heard(self, bell: str, status: bytes | None = None) -> None:
        if bell == "*":
            self._ears.stir(self)
        else:
            self._ears.ring(self, bell, status)

    def _link_lost(self) -> None:
        if self._link:
            self._ears.stir(self)


def _obstacle(outcome: str) -> Obstacle:
    if outcome == "claimed":
        return Claimed()
    reason = outcome.removeprefix("failed ").strip().partition("\n")[0]
    return Failed(reason, passing=any(trouble in reason for trouble in PASSING_TROUBLES))


def _evidence(fields: list[str]) -> Evidence:
    return Evidence(*(field[1:] if field else None for field in fields))


def _in_parts(paths: list[str]) -> list[list[str]]:
    return [paths[i : i + PATHS_PER_COMMAND] for i in range(0, len(paths), PATHS_PER_COMMAND)]
