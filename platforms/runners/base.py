"""What a job runner is: it builds bash commands for a batch system and reads their replies.

Runners do no I/O. The host agent runs each command in a subshell with no input. A reply that is
not understood is never taken for an answer: a submission is then `Unsure`, a query `Unknown`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

from platforms.model import JobSpec, Platform


@dataclass(frozen=True, slots=True)
class Submission:
    spec: JobSpec
    # From `job_name`: the same after a restart, and shared with no other job.
    name: str
    # Absolute, on the host. It holds the script `job`, and receives `job.out` and `job.err`.
    job_dir: str

    @property
    def script(self) -> str:
        return f"{self.job_dir}/job"

    @property
    def out(self) -> str:
        return f"{self.job_dir}/job.out"

    @property
    def err(self) -> str:
        return f"{self.job_dir}/job.err"


@dataclass(frozen=True, slots=True)
class Reply:
    """How a command ended."""

    status: int
    stdout: str = ""
    stderr: str = ""

    @property
    def complaint(self) -> str:
        """One line for people."""
        lines = (self.stderr.strip() or self.stdout.strip()).splitlines()
        return " ".join(line.strip() for line in lines[-5:]) or f"exit status {self.status}"


@dataclass(frozen=True, slots=True)
class Submitted:
    runner_id: str


@dataclass(frozen=True, slots=True)
class Rejected:
    """The batch system certainly has no such job."""

    reason: str


@dataclass(frozen=True, slots=True)
class OverLimit(Rejected):
    """It was refused only for a limit on submitted jobs, so it waits and is sent again."""

    # Whether other people's jobs count towards the limit too.
    shared: bool = False


@dataclass(frozen=True, slots=True)
class Unsure:
    """The batch system may have the job."""

    reason: str


SubmitOutcome = Submitted | Rejected | Unsure


@dataclass(frozen=True, slots=True)
class Pending:
    reason: str = ""


@dataclass(frozen=True, slots=True)
class Running:
    """Processes of the job may exist. `note` is e.g. `suspended` or `completing`."""

    note: str = ""


@dataclass(frozen=True, slots=True)
class Requeuing:
    """The job has started before, and will start again under the same ID."""

    reason: str = ""


@dataclass(frozen=True, slots=True)
class Ended:
    """The job will not run again.

    `cause` is `timelimit`, `out-of-memory`, `preempted`, `cancel`, `node-failure`, the batch
    system's own word, or empty if the script simply exited.
    """

    cause: str = ""
    note: str = ""


@dataclass(frozen=True, slots=True)
class Gone:
    """The batch system answered, and does not know the job."""


@dataclass(frozen=True, slots=True)
class Unknown:
    """The query failed, which says nothing about any job."""

    reason: str


JobState = Pending | Running | Requeuing | Ended | Gone


@dataclass(frozen=True, slots=True)
class ListedJob:
    """What a poll shows of whose job an ID is. A batch system may give an ID out twice."""

    name: str
    # Its script or output file, by which a job that has been renamed is still known.
    path: str = ""


class Runner(ABC):
    """One batch system, as one platform is set up to use it."""

    # Whether a limit on submitted jobs may count their cores, and so refuse only the larger ones.
    limits_size = True

    def __init__(self, platform: Platform) -> None:
        self.platform = platform

    @abstractmethod
    def directives(self, job: Submission) -> list[str]:
        """The lines that follow the job script's `#!` line."""

    @abstractmethod
    def own_id(self, job: Submission) -> str:
        """Text that, between double quotes in the job's bash, expands to its runner ID."""

    def own_restart_count(self) -> str:
        """Likewise, how often the batch system has started the job before."""
        return "0"

    def prologue(self, job: Submission) -> list[str]:
        """Lines of bash that the job runs once it has its ID, before any script of the user's."""
        return []

    def listed_name(self, job: Submission) -> str:
        """The name that the batch system will show for the job."""
        return job.name

    @abstractmethod
    def submit_command(self, job: Submission) -> str: ...

    @abstractmethod
    def read_submit(self, reply: Reply) -> SubmitOutcome: ...

    @abstractmethod
    def poll_command(self, runner_ids: Sequence[str]) -> str: ...

    @abstractmethod
    def read_poll(
        self, runner_ids: Sequence[str], reply: Reply
    ) -> Mapping[str, JobState] | Unknown:
        """The state of each of the jobs. That of one left out is unknown."""

    def read_listings(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, ListedJob]:
        """From the reply to a poll. A job that is left out is checked with `find_command`."""
        return {}

    def collect_command(self, job: Submission) -> str:
        """For a job that has left the queue: add the batch system's own remarks to `job.err`."""
        return ""

    def cause_in_log(self, stderr_tail: str) -> str:
        """For a job that ended with no cause, one that the batch system wrote to `job.err`."""
        return ""

    @abstractmethod
    def kill_command(self, runner_ids: Sequence[str]) -> str: ...

    @abstractmethod
    def read_kill(self, runner_ids: Sequence[str], reply: Reply) -> Mapping[str, str]:
        """An error for each job whose kill may not have been taken. Only a poll shows an end."""

    @abstractmethod
    def find_command(self, job: Submission) -> str:
        """Look for a job by its name, after an `Unsure` submission."""

    @abstractmethod
    def read_find(self, job: Submission, reply: Reply) -> Submitted | Gone | Unknown:
        """`Gone` is no proof that the job will not appear later: void it before going on."""

    def count_command(self, job: Submission) -> str:
        """List all of the user's unfinished jobs where this one would go. Empty if it cannot."""
        return ""

    def read_count(self, reply: Reply) -> int | Unknown:
        """Unless overridden, each job is a line that starts with a digit."""
        if reply.status != 0:
            return Unknown(reply.complaint)
        return sum(line.lstrip()[:1].isdigit() for line in reply.stdout.splitlines())


class ArrayRunner(Runner):
    """A runner that can submit many jobs with one command."""

    # Fewer jobs than this go alone.
    smallest_array = 2
    # Elements that an array has beyond its jobs, which count towards a limit on submitted jobs.
    spare_elements = 0

    @abstractmethod
    def array_key(self, job: Submission) -> Hashable | None:
        """Jobs with equal keys may share an array. A job with None goes alone."""

    @abstractmethod
    def array_limit_command(self) -> str: ...

    @abstractmethod
    def read_array_limit(self, reply: Reply) -> int | Unknown:
        """The most jobs in one array. Below 2, the site has no arrays."""

    @abstractmethod
    def array_submit_command(self, jobs: Sequence[Submission]) -> str:
        """Submit jobs whose scripts are in place. `read_submit` reads the reply.

        The array bears the first job's name. If it is `Rejected`, each job may be sent alone.
        """

    @abstractmethod
    def element_id(self, array_id: str, index: int) -> str:
        """The runner ID of `jobs[index]`."""
