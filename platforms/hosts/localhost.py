"""The scheduler's own machine. What every background job needs is done by system calls, for
speed and so that a kill works at the limit on processes. All else goes to an agent, as on any host.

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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from platforms import proc
from platforms.files.filesystems import is_network_filesystem
from platforms.files.jobfiles import (
    fresh_size,
    link_latest,
    make_folder,
    read,
    refresh,
    remove_empty_folders,
    sync,
    write,
)
from platforms.files.lists import given_file
from platforms.files.status import READ_BYTES
from platforms.hosts import install, processes, replies
from platforms.hosts.agent_host import AgentHost, Notify
from platforms.hosts.background import (
    STANDARD_PATH,
    Life,
    Process,
    launch_command,
    submission_environment,
)
from platforms.hosts.census import Census, is_alive
from platforms.hosts.events import ProcessExited, StatusChanged, read_bell
from platforms.hosts.interface import Claimed, Failed, LastSeen, Obstacle, Unreachable
from platforms.hosts.link import Link
from platforms.hosts.orphans import Orphans
from platforms.hosts.power_cuts import PowerCuts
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
    signal.SIGALRM,
)


class LocalHost(AgentHost):
    def __init__(self, run: RunInfo, key: str, notify: Notify) -> None:
        platform = Platform("localhost", ("localhost",), "localhost", "background", {})
        super().__init__("localhost", "localhost", platform, run, key, notify)
        self.run_dir, self.boot, self.machine = run.run_dir, proc.boot_id(), socket.gethostname()
        self._bells = f"{run.run_dir}/.service/bells"
        self._pipe_path = f"{run.run_dir}/.service/pipes/{self.bell}.{self.boot}"
        self._pipe: int | None = None
        self._tick: asyncio.TimerHandle | None = None
        self._children = processes.Children[JobId]()
        self._census = Census()
        self._orphans = Orphans()
        # Jobs with a grant that were started here, until they are first seen to have ended.
        self._granted: set[JobId] = set()
        self._may_be_cached = is_network_filesystem(f"{run.run_dir}/log/job")
        self.power_cuts = PowerCuts(run.run_dir, self.boot, is_local_disk=not self._may_be_cached)
        self._unsynced: set[JobId] = set()
        self._syncing: asyncio.Task[None] | None = None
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
            asyncio.get_running_loop().add_reader(self._pipe, self._read_bells)
        self._on_tick()

    @property
    def ready(self) -> bool:
        return True

    async def close(self) -> None:
        if self._tick:
            self._tick.cancel()
        if self._pipe is not None:
            asyncio.get_running_loop().remove_reader(self._pipe)
            with suppress(OSError):
                # If this scheduler has lost its run, the name may be its successor's.
                if os.path.samestat(os.fstat(self._pipe), os.stat(self._pipe_path)):
                    os.unlink(self._pipe_path)
            os.close(self._pipe)
            self._pipe = None
        self._children.reap()
        self._orphans.close()
        await super().close()

    async def launch(
        self, platform: Platform, jobs: Iterable[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        """Answers for as many of the first jobs as can be claimed in one turn of the loop."""
        self._reap()
        self.run.tenure.require()
        claims = self._claim_some(jobs)
        specs = [each for each in claims if isinstance(each, JobSpec)]
        unused = {spec.job: f"{self.job_dir(spec.job)}/claim" for spec in specs}
        outcomes: list[Process | Obstacle] = []
        try:
            if files := [unused[spec.job] for spec in specs if not self.power_cuts.excuses(spec)]:
                await asyncio.to_thread(sync, files)
            deadline = time.monotonic() + TURN_SECONDS
            for claim in claims:
                if not isinstance(claim, JobSpec):
                    outcomes.append(claim)
                    continue
                if time.monotonic() > deadline:
                    await asyncio.sleep(0)
                    deadline = time.monotonic() + TURN_SECONDS
                self.run.tenure.require()
                pid = self._spawn(platform, claim)
                del unused[claim.job]
                outcomes.append(self._adopt(pid, claim.job))
                if claim.grant:
                    processes.pin(pid, claim.grant.shares[0].cores)
                    self._granted.add(claim.job)
        except OSError as error:
            outcomes.append(_failure(error))
        finally:
            for file in unused.values():
                with suppress(FileNotFoundError):
                    os.unlink(file)
        return outcomes

    async def claim(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        self.run.tenure.require()
        claims = self._claim_some(jobs)
        files = [f"{self.job_dir(each.job)}/claim" for each in claims if isinstance(each, JobSpec)]
        await asyncio.to_thread(sync, files)
        return [None if isinstance(each, JobSpec) else each for each in claims]

    async def read_status(self, job: JobId, offset: int) -> bytes:
        path = f"{self.job_dir(job)}/job.status"
        if self._may_be_cached:
            refresh(path)
        try:
            return read(path, offset)
        except (FileNotFoundError, NotADirectoryError):
            return b""
        except OSError as error:
            raise Unreachable(f"cannot read the status file: {error.strerror}") from error

    async def survey(self, jobs: Sequence[LastSeen]) -> list[JobId]:
        install.restore_own_run_dir(self.run, self._key)
        files = [f"{self.job_dir(each.job)}/job.status" for each in jobs]
        sizes = await asyncio.to_thread(lambda: list(map(fresh_size, files)))
        return [
            job
            for (job, size, process), size_now in zip(jobs, sizes, strict=True)
            if size != size_now or (process and not self._is_running(process))
        ]

    async def probe(self, job: JobId, process: Process) -> Life:
        if not self._is_of_this_boot(process):
            return Life.GONE
        self._reap()
        with _reading_proc():
            if job in self._granted and process.pid not in self._children:
                self._granted.remove(job)
                if self._orphans.are_all_older(process.start_ticks, self._children):
                    return Life.GONE
            return self._census.probe(self.job_dir(job), process)

    async def signal(self, job: JobId, process: Process, name: str) -> None:
        self.run.tenure.require()
        if self._is_of_this_boot(process):
            with _reading_proc():
                self._census.signal(self.job_dir(job), process, signal.Signals[f"SIG{name}"])

    async def remove_work_dirs(self, tasks: Sequence[tuple[str, str]]) -> None:
        self.run.tenure.require()
        # Freeing a folder waits for the disk, and takes longer than all else that a job asks for.
        await asyncio.to_thread(remove_empty_folders, [self._work_dir(*task) for task in tasks])

    async def _set_up(self, link: Link) -> None:
        await link.call("use_run", [self.run_dir], replies.nothing)

    def _is_running(self, process: Process) -> bool:
        if process.boot != self.boot:
            return False
        with _reading_proc():
            # The end of a child of ours is noticed as it is reaped.
            return process.pid in self._children or is_alive(process.pid, process.start_ticks)

    def _claim_some(self, jobs: Iterable[tuple[JobSpec, str]]) -> list[JobSpec | Obstacle]:
        """Stops at the first failure."""
        claims: list[JobSpec | Obstacle] = []
        deadline = time.monotonic() + TURN_SECONDS
        try:
            install.restore_own_run_dir(self.run, self._key)
            for spec, text in jobs:
                if len(self._children) + len(claims) >= self._most_jobs:
                    room = f"room for {self._most_jobs} jobs at a time"
                    return [*claims, Failed(f"the limit on processes leaves {room}", passing=True)]
                claims.append(spec if self._claim(spec, text) else Claimed())
                if time.monotonic() > deadline:
                    break
        except install.InstallError as error:
            claims.append(Failed(str(error), passing=True))
        except OSError as error:
            claims.append(_failure(error))
        return claims

    def _claim(self, spec: JobSpec, text: str) -> bool:
        folder = self.job_dir(spec.job)
        if os.access(f"{folder}/claim", os.F_OK):
            return False
        for needed in self._folders(spec):
            make_folder(needed)
        write(f"{folder}/job", text, os.O_TRUNC, 0o777)
        for parameter, items in spec.given_lists.items():
            write(f"{folder}/{given_file(parameter)}", items, os.O_TRUNC, 0o666)
        # From here on it exists, since a reader's "no such file" would be cached.
        with suppress(FileExistsError):
            write(f"{folder}/job.status", "", os.O_EXCL, 0o666)
        link_latest(folder)
        try:
            write(f"{folder}/claim", "", os.O_EXCL, 0o666)
        except FileExistsError:
            return False
        return not self.power_cuts.may_have_started(spec.job)

    def _adopt(self, pid: int, job: JobId) -> Process | Claimed:
        self._children.add(pid, job)
        try:
            process = Process(pid, proc.start_ticks(pid), self.boot, self.machine)
        except OSError:
            return Claimed()
        # Without a receipt, a restart goes by the job's own `owner` file.
        with suppress(OSError):
            write(f"{self.job_dir(job)}/receipt", f"{process}\n", os.O_TRUNC, 0o666)
        return process

    def _spawn(self, platform: Platform, spec: JobSpec) -> int:
        folder = self.job_dir(spec.job)
        command = [*launch_command(spec), f"{folder}/job"]
        known = self._environments.get(platform.name)
        if not known or known[0] != platform:
            known = (platform, submission_environment(platform), {})
            self._environments[platform.name] = known
        _, environment, programs = known
        name = command[0]
        if name not in programs:
            found = shutil.which(name, path=f"{environment['PATH']}:{STANDARD_PATH}")
            if found is None:
                raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
            programs[name] = found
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

    def _read_bells(self) -> None:
        names: list[str] = []
        if self._pipe is not None:
            with suppress(BlockingIOError):
                names = os.read(self._pipe, READ_BYTES).decode(errors="replace").split()
        with suppress(OSError):
            rung = os.listdir(self._bells)
            for name in rung if rung and self.run.tenure.holds() else ():
                names.append(name)
                os.unlink(f"{self._bells}/{name}")
        for name in dict.fromkeys(names):
            if event := read_bell(name):
                if isinstance(event, StatusChanged):
                    self._unsynced.add(event.job)
                self._notify(self, event)

    def _on_tick(self) -> None:
        self._tick = asyncio.get_running_loop().call_later(TICK_SECONDS, self._on_tick)
        self._read_bells()
        self._reap()
        # A job would need a process to sync its own `owner`, so many are done together here.
        if self._unsynced and (self._syncing is None or self._syncing.done()):
            owners = [f"{self.job_dir(job)}/owner" for job in self._unsynced]
            self._unsynced.clear()
            self._syncing = self._tasks.start(_sync_aside(owners))

    def _reap(self) -> None:
        for job in self._children.reap():
            self._notify(self, ProcessExited(job))


async def _sync_aside(paths: list[str]) -> None:
    # At the limit on processes there may be no thread to be had, which must not end the run.
    with suppress(RuntimeError):
        await asyncio.to_thread(sync, paths)


def _failure(error: OSError) -> Failed:
    reason = f"cannot start the job: {error.strerror}"
    reason += f": {error.filename}" if error.filename else ""
    return Failed(reason, passing=error.errno in PASSING_ERRORS)


@contextmanager
def _reading_proc() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Unreachable(f"cannot read /proc: {error.strerror}") from error
