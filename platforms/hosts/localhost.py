"""The scheduler's own machine. Background jobs need no agent here: a system call does each step.

It holds no file open for a job, so their number is not bound by the limit on open files.
"""

from __future__ import annotations

import asyncio
import errno
import os
import shutil
import signal
import socket
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from shlex import quote

from platforms.files.jobfiles import link_latest, make_folder, read, remove_empty_folders, write
from platforms.files.status import READ_BYTES
from platforms.hosts import processes
from platforms.hosts.agent_host import Ears, Host
from platforms.hosts.background import (
    Life,
    Process,
    boot_id,
    launch_command,
    submission_environment,
)
from platforms.hosts.interface import Claimed, Evidence, Failed, Obstacle, Sighting, Unreachable
from platforms.hosts.link import Link
from platforms.model import JobId, JobSpec, Platform, RunInfo

TICK_SECONDS = 0.5
# How long a batch may keep the loop before it gives others a turn.
TURN_SECONDS = 0.01
PASSING_ERRORS = {errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE}
PASSING_ERRORS |= {errno.ENOSPC, errno.EDQUOT}
APPEND = os.O_WRONLY | os.O_CREAT | os.O_APPEND
# Python ignores the first two, and bash cannot trap a signal that it starts off ignoring.
DEFAULT_SIGNALS = (
    signal.SIGPIPE,
    signal.SIGXFSZ,
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGXCPU,
    signal.SIGUSR2,
)


class LocalHost(Host):
    def __init__(self, run: RunInfo, key: str, ears: Ears) -> None:
        platform = Platform("localhost", ("localhost",), "localhost", "background", {})
        super().__init__("localhost", "localhost", platform, run, key, ears)
        self.run_dir, self.boot, self.machine = run.run_dir, boot_id(), socket.gethostname()
        self._bells = f"{run.run_dir}/.service/bells"
        self._pipe_path = f"{run.run_dir}/.service/pipes/{self.bell}.{self.boot}"
        self._pipe: int | None = None
        self._tick: asyncio.TimerHandle | None = None
        self._children = processes.Children[JobId]()
        self._groups = processes.Groups()
        self._most_jobs = processes.room_for_jobs()
        self._environments: dict[str, tuple[Platform, Mapping[str, str], dict[str, str]]] = {}

    def listen(self) -> None:
        processes.keep_descriptors_from_children()
        with suppress(FileNotFoundError):
            os.unlink(self._pipe_path)
        # Where the file system has no pipes, the bells folder serves.
        with suppress(OSError):
            os.mkfifo(self._pipe_path, 0o600)
            self._pipe = os.open(self._pipe_path, os.O_RDWR | os.O_NONBLOCK)
            asyncio.get_running_loop().add_reader(self._pipe, self._answer_bells)
        self._on_tick()

    @property
    def ready(self) -> bool:
        return True

    async def close(self) -> None:
        if self._tick:
            self._tick.cancel()
        if self._pipe is not None:
            asyncio.get_running_loop().remove_reader(self._pipe)
            os.close(self._pipe)
            self._pipe = None
            with suppress(OSError):
                os.unlink(self._pipe_path)
        self._children.reap()
        await super().close()

    async def launch(
        self, platform: Platform, jobs: Iterable[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        """Answers for as many of the first jobs as fit in one turn of the loop."""
        self._reap()
        outcomes: list[Process | Obstacle] = []
        deadline = time.monotonic() + TURN_SECONDS
        for spec, text in jobs:
            try:
                outcomes.append(self._launch(platform, spec, text))
            except OSError as error:
                reason = f"cannot start the job: {error.strerror}"
                reason += f": {error.filename}" if error.filename else ""
                outcomes.append(Failed(reason, passing=error.errno in PASSING_ERRORS))
            if time.monotonic() > deadline or isinstance(outcomes[-1], Failed):
                break
        return outcomes

    async def evidence(self, job: JobId) -> Evidence:
        texts: list[str | None] = []
        for name in ("claim", "receipt", "owner"):
            try:
                texts.append(read(f"{self.job_dir(job)}/{name}").decode(errors="replace"))
            except (FileNotFoundError, NotADirectoryError):
                texts.append(None)
            except IsADirectoryError:
                texts.append("void")
            except OSError as error:
                raise Unreachable(f"cannot read {error.filename}: {error.strerror}") from error
        return Evidence(*texts)

    async def void(self, job: JobId) -> Evidence:
        with suppress(OSError):
            os.makedirs(f"{self.job_dir(job)}/owner")
        return await self.evidence(job)

    async def read_status(self, job: JobId, offset: int) -> bytes:
        try:
            return read(f"{self.job_dir(job)}/job.status", offset)
        except (FileNotFoundError, NotADirectoryError):
            return b""
        except OSError as error:
            raise Unreachable(f"cannot read the status file: {error.strerror}") from error

    async def survey(self, jobs: Sequence[Sighting]) -> list[JobId]:
        changed = []
        for job, size, process in jobs:
            try:
                grown = os.stat(f"{self.job_dir(job)}/job.status").st_size != size
            except OSError:
                grown = size != 0
            # The end of a child of ours is noticed as it is reaped.
            adopted = process and process.pid not in self._children
            if grown or (process and adopted and await self.probe(process) is not Life.ALIVE):
                changed.append(job)
        return changed

    async def probe(self, process: Process) -> Life:
        if not self._same_boot(process):
            return Life.GONE
        self._reap()
        try:
            return self._groups.probe(process)
        except OSError as error:
            raise Unreachable(f"cannot read /proc: {error.strerror}") from error

    async def signal(self, process: Process, name: str) -> None:
        if await self.probe(process) is not Life.GONE:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.Signals[f"SIG{name}"])
                os.killpg(process.pid, signal.SIGCONT)

    async def remove_if_empty(self, folders: list[str]) -> None:
        # Freeing a folder waits for the disk, and takes longer than all else that a job asks for.
        await asyncio.to_thread(remove_empty_folders, folders)

    async def _set_up(self, link: Link) -> None:
        await link.ask(f"run_dir={quote(self.run_dir)}")

    def _launch(self, platform: Platform, spec: JobSpec, text: str) -> Process | Obstacle:
        if len(self._children) >= self._most_jobs:
            limit = f"the limit on processes leaves room for {self._most_jobs} jobs at a time"
            return Failed(limit, passing=True)
        folder = self.job_dir(spec.job)
        if os.access(f"{folder}/claim", os.F_OK):
            return Claimed()
        for needed in self.folders(spec):
            make_folder(needed)
        write(f"{folder}/job", text, os.O_TRUNC, 0o777)
        link_latest(folder)
        try:
            os.close(os.open(f"{folder}/claim", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666))
        except FileExistsError:
            return Claimed()
        try:
            pid = self._spawn(platform, [*launch_command(spec), f"{folder}/job"], folder)
        except OSError:
            os.unlink(f"{folder}/claim")
            raise
        self._children.add(pid, spec.job)
        try:
            process = Process(pid, processes.start_ticks(pid), self.boot, self.machine)
        except OSError:
            return Claimed()
        # Without a receipt, a restart goes by the job's own `owner` file.
        with suppress(OSError):
            write(f"{folder}/receipt", f"{process}\n", os.O_TRUNC, 0o666)
        return process

    def _spawn(self, platform: Platform, command: list[str], folder: str) -> int:
        known = self._environments.get(platform.name)
        if not known or known[0] != platform:
            known = (platform, submission_environment(platform), {})
            self._environments[platform.name] = known
        _, environment, programs = known
        name = command[0]
        if name not in programs:
            programs[name] = shutil.which(name, path=environment["PATH"]) or f"/bin/{name}"
        return os.posix_spawn(
            programs[name],
            command,
            environment,
            file_actions=[
                (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                (os.POSIX_SPAWN_OPEN, 1, f"{folder}/job.out", APPEND, 0o666),
                (os.POSIX_SPAWN_OPEN, 2, f"{folder}/job.err", APPEND, 0o666),
            ],
            setsid=True,
            setsigmask=(),
            setsigdef=DEFAULT_SIGNALS,
        )

    def _answer_bells(self) -> None:
        names: list[str] = []
        if self._pipe is not None:
            with suppress(BlockingIOError):
                names = os.read(self._pipe, READ_BYTES).decode(errors="replace").split()
        with suppress(OSError):
            for name in os.listdir(self._bells):
                names.append(name)
                os.unlink(f"{self._bells}/{name}")
        for name in dict.fromkeys(names):
            self._heard(name)

    def _on_tick(self) -> None:
        self._tick = asyncio.get_running_loop().call_later(TICK_SECONDS, self._on_tick)
        self._answer_bells()
        self._reap()

    def _reap(self) -> None:
        for job in self._children.reap():
            self._ears.reaped(job)
