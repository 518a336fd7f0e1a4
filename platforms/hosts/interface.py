"""All that the rest of the scheduler knows of a host. A simulation can stand in for one."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, Protocol

from platforms.doubt import Doubt
from platforms.hosts.background import Life, Process
from platforms.model import JobId, JobSpec, Platform, RemarkKind
from platforms.runners.base import Reply


class HostError(Doubt):
    """A host cannot do what was asked. The message is for the user."""

    kind = RemarkKind.UNREACHABLE


class Unreachable(HostError):
    """No answer came. What was asked may have been done, or may yet be."""


class Elsewhere(Unreachable):
    """The process is on another machine, which this host's name once stood for."""

    def __init__(self, machine: str) -> None:
        super().__init__(f"the job runs on {machine}")
        self.machine = machine


@dataclass(frozen=True, slots=True)
class Claimed:
    """An earlier attempt has got this far, so the job must be settled."""


@dataclass(frozen=True, slots=True)
class Failed:
    """Nothing was submitted. A `passing` trouble, such as a full disk, is worth waiting out."""

    reason: str
    passing: bool = False


Obstacle = Claimed | Failed


@dataclass(frozen=True, slots=True)
class Evidence:
    """The text of the three files that settle a submission; None for a missing one."""

    claim: str | None
    receipt: str | None
    owner: str | None

    @property
    def void(self) -> bool:
        return self.owner == "void"

    @property
    def process(self) -> Process | None:
        """Of a background job."""
        return Process.parse(self.owner) or Process.parse(self.receipt)

    @property
    def owners_id(self) -> str | None:
        """The runner ID of the copy of a batch job that runs the script."""
        if not (self.owner and self.owner.endswith("\n")):
            return None
        return self.owner.rpartition(" ")[0] or None

    def place_in_array(self, job: JobId) -> tuple[JobId, int | None]:
        """The array's first job and this one's index, or the job itself if it is no element."""
        try:
            first, index = (self.claim or "").split()
            return JobId.parse(first), int(index)
        except ValueError:
            return job, None


class LastSeen(NamedTuple):
    job: JobId
    status_bytes: int
    process: Process | None


class RelayedCommand(NamedTuple):
    """A job's `cylc` command. It has no words if an earlier request took it."""

    words: bytes | None = None
    variables: bytes = b""
    input: bytes = b""


class HookState(StrEnum):
    """Of a prolog or an epilog that has left no exit status."""

    # It has been started, and has not yet written down its process.
    CLAIMED = "claimed"
    RUNNING = "running"
    # It never started, or it died.
    GONE = "gone"


class JobHost(Protocol):
    """A call raises HostError if it cannot get its answer, and the next one connects again."""

    name: str
    # Names the listener that this host's jobs ring.
    bell: str
    # Known once connected: the run directory there, and the name that its kernel gives.
    run_dir: str
    machine: str

    @property
    def shares_files(self) -> bool:
        """Whether that directory is the scheduler's own."""

    @property
    def ready(self) -> bool:
        """Whether `prepare` has nothing to do."""

    @property
    def failed_lately(self) -> bool:
        """If so, other hosts are tried first."""

    async def connect(self) -> None: ...

    async def prepare(self) -> None:
        """Be connected, with the workflow's files as of the last reload."""

    async def launch(
        self, platform: Platform, jobs: Iterable[tuple[JobSpec, str]]
    ) -> Sequence[Process | Obstacle]:
        """Claim and start background jobs, each given with the text of its job file.

        It may answer for only the first few, and has then not touched the rest.
        """

    async def stage(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        """Put job files in place for a batch system."""

    async def claim(self, jobs: Sequence[tuple[JobSpec, str]]) -> Sequence[Obstacle | None]:
        """As `launch`, but leave the jobs for a node of an allocation to start."""

    async def submit(
        self, platform: Platform, command: str, jobs: Sequence[JobId]
    ) -> Reply | Obstacle:
        """Claim all of the jobs or none, run the command, and keep its reply as their receipt."""

    async def unclaim(self, jobs: Sequence[JobId]) -> None:
        """Only for jobs that the batch system has definitely refused."""

    async def execute(self, platform: Platform, command: str) -> Reply:
        """Run a batch system's command."""

    async def evidence(self, job: JobId) -> Evidence:
        """Like the other reads, it is not answered from a file system's cache."""

    async def void(self, job: JobId) -> Evidence:
        """See to it that the job never starts, unless it has. The evidence says which.

        A job whose folder was removed shows as void, though it may be running.
        """

    async def seal(self, job: JobId) -> None:
        """See to it that the job is never claimed again, even if its folder is removed."""

    async def read_status(self, job: JobId, offset: int) -> bytes: ...

    async def last_errors(self, job: JobId) -> str:
        """The end of its `job.err`."""

    async def survey(self, jobs: Sequence[LastSeen]) -> list[JobId]:
        """Those of the jobs whose status file has another size, or whose process has ended."""

    async def probe(self, job: JobId, process: Process) -> Life:
        """GONE only if all that the job started has gone, whatever its group or session."""

    async def signal(self, job: JobId, process: Process, name: str) -> None:
        """Signal all that the job started."""

    async def hook(self, job: JobId, name: str, script: str) -> HookState | int:
        """Start a hook unless it has been, and give its exit status. With no script, only ask."""

    async def mark(self, job: JobId, name: str) -> None:
        """Create an empty file in the job's folder."""

    async def remove_work_dirs(self, tasks: Sequence[tuple[str, str]]) -> None:
        """Those that are empty, each given by cycle point and task name."""

    async def log_sizes(self, job: JobId) -> dict[str, int]:
        """Of the plain files in the job's folder."""

    def read_log(self, job: JobId, name: str) -> AsyncIterator[bytes]: ...

    async def take_command(self, name: str) -> RelayedCommand | None:
        """None if the job has withdrawn it, or it has been answered."""

    async def answer_command(self, name: str, status: int, out: bytes, err: bytes) -> None: ...
