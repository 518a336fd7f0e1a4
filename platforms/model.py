"""What crosses the border between the scheduler and job hosts. All of it is immutable data."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

from platforms.settings import PlatformSettings
from platforms.tenure import Tenure


class Cause(StrEnum):
    """Why a job failed, where Weir has a word for it.

    A cause is typed `str`, since a signal's name, an abort's reason and a batch system's own word
    pass through unchanged. Compare with `==`.
    """

    # The script exited with an error.
    ERROR = "ERR"
    TIME_LIMIT = "timelimit"
    OUT_OF_MEMORY = "out-of-memory"
    PREEMPTED = "preempted"
    NODE_FAILURE = "node-failure"
    CANCEL = "cancel"
    # It is gone, and recorded no end.
    LOST = "lost"
    PROLOG = "prolog"
    # Its submission was refused.
    SUBMIT = "submit"
    # Its submission was in doubt, so it was kept from ever starting.
    VOIDED = "voided"
    EVICTED = "evicted"
    # It sent the message "failed".
    MESSAGE = "message"
    SIMULATED = "simulated"
    # A person closed it while Weir could not tell whether it had ended.
    ABANDONED = "abandoned"
    # Its script succeeded, but the list that it had to make is missing or wrong.
    ITEMS = "items"


class PollAnswer(StrEnum):
    PREPARING = "preparing"
    SUBMITTED = "submitted"
    RUNNING = "running"
    FINISHED = "finished"
    UNKNOWN = "unknown"


class Hook(StrEnum):
    PROLOG = "prolog"
    EPILOG = "epilog"


class RemarkKind(StrEnum):
    # No host that could tell about the job answers.
    UNREACHABLE = "unreachable"
    # Weir cannot tell for another reason, its own errors included.
    DOUBT = "doubt"
    # What the job waits for, such as a batch system's reason.
    RUNNER = "runner"
    # It has not been sent, since the user has as many jobs submitted as is allowed.
    SUBMIT_LIMIT = "submit-limit"


class JobId(NamedTuple):
    cycle: str
    task: str
    submit: int

    def __str__(self) -> str:
        return f"{self.cycle}/{self.task}/{self.submit:02d}"

    @classmethod
    def parse(cls, text: str) -> JobId:
        cycle, task, submit = text.split("/")
        return cls(cycle, task, int(submit))


@dataclass(frozen=True, slots=True)
class Platform:
    """One platform of the site file, with its name pattern resolved."""

    name: str
    hosts: tuple[str, ...]
    install_target: str
    job_runner: str
    # All of its settings by their names in `global.cylc`. Weir's own code reads `config`.
    settings: Mapping[str, Any]
    # The `[install][symlink dirs]` of its install target.
    symlink_dirs: Mapping[str, str] = field(default_factory=dict)
    # The same settings, typed.
    config: PlatformSettings = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "config", PlatformSettings.from_values(self.settings))


@dataclass(frozen=True, slots=True)
class PlatformGroup:
    name: str
    platforms: tuple[str, ...]
    selection_method: str


@dataclass(frozen=True, slots=True)
class Resources:
    """A task's `[[[resources]]]`. All but `nodes` are per node."""

    nodes: int = 1
    cores: int = 1
    gpus: int = 0
    memory_bytes: int = 0
    exclusive: bool = False
    requires: tuple[str, ...] = ()
    partition: str | None = None


@dataclass(frozen=True, slots=True)
class NodeShare:
    """What a grant holds on one node."""

    node: str
    # The host to log in to for this node.
    address: str
    cores: tuple[int, ...]
    gpus: tuple[int, ...] = ()
    memory_bytes: int = 0


def node_address(node: str, allocation: int) -> str:
    """Two allocations may share a node, so as a job's host it is named with the allocation."""
    return f"{node}#{allocation}"


def allocation_of(host: str) -> int | None:
    """The number of the allocation, if this is the address of one of its nodes."""
    _, mark, number = host.rpartition("#")
    return int(number) if mark and number.isdecimal() else None


@dataclass(frozen=True, slots=True)
class Grant:
    """Resources held for one job. Its script runs on the first node."""

    ticket: str
    platform: str
    shares: tuple[NodeShare, ...]
    prolog: str = ""
    epilog: str = ""

    @property
    def allocation(self) -> int | None:
        return allocation_of(self.shares[0].address) if self.shares else None

    @property
    def is_plain_local(self) -> bool:
        """It has no hooks and no other machine, so nothing that uses it outlasts a reboot."""
        here = all(share.address == "localhost" for share in self.shares)
        return here and not (self.prolog or self.epilog)


@dataclass(frozen=True, slots=True)
class RunInfo:
    """What is the same for all jobs of a run."""

    workflow_id: str
    # Absolute. On another install target the run is at `$HOME/<root_name>/<workflow_id>`.
    run_dir: str
    # The command that reaches Weir on the scheduler's host, for the `cylc` command of jobs.
    weir_command: tuple[str, ...]
    # `[scheduler]install`: what job hosts need beyond the standard folders.
    install_extras: tuple[str, ...] = ()
    # The folder of runs on job hosts, in the home folder and below symlink dirs.
    root_name: str = "weir-run"
    tenure: Tenure = field(default_factory=Tenure, compare=False)

    @property
    def command_folders(self) -> str:
        """As part of a PATH: where `cylc` and the workflow's own commands are."""
        return ":".join(f"{self.run_dir}/{name}" for name in (".service/bin", "share/bin", "bin"))

    def with_own_commands_first(self, environment: Mapping[str, str]) -> dict[str, str]:
        rest = environment.get("PATH", os.defpath).removesuffix(f":{self.command_folders}")
        return {**environment, "PATH": f"{self.command_folders}:{rest}"}


@dataclass(frozen=True, slots=True)
class JobSpec:
    """All that is needed to run one job, frozen when it takes its submit number."""

    job: JobId
    # As the task names it: a platform, a group or `$(command)`.
    platform: str
    # By section name: `init-script`, `env-script`, `pre-script`, `script`, `post-script`,
    # `err-script` and `exit-script`. Empty ones are left out.
    scripts: Mapping[str, str]
    # `CYLC_*` and `WEIR_*` variables, exported as literal text. The job script adds those that
    # follow from the job's ID and from the paths on its host.
    variables: Mapping[str, str]
    # The task's `[[[environment]]]` in order, which the job's shell evaluates.
    environment: Mapping[str, str] = field(default_factory=dict)
    directives: Mapping[str, str] = field(default_factory=dict)
    work_subdirectory: str | None = None
    time_limit_seconds: float | None = None
    # Empty means the platform's own.
    submission_polling_seconds: tuple[float, ...] = ()
    execution_polling_seconds: tuple[float, ...] = ()
    resources: Resources | None = None
    grant: Grant | None = None
    # The parameters that it must write a list for, each to the file `$WEIR_ITEMS_<parameter>`.
    makes_lists: tuple[str, ...] = ()
    # By parameter, the text of each list that it is given in that file.
    given_lists: Mapping[str, str] = field(default_factory=dict)
    # Higher goes first where jobs wait for a submit limit.
    priority: int = 0


class JobAddress(NamedTuple):
    """All that it takes to find a job again, from any machine and whatever the site file says.

    For a job of release 0.1.0 only `platform`, `host`, `runner` and `runner_id` can be known.
    """

    platform: str
    # As the platform names it. "localhost" stands for `sent_from`.
    host: str
    runner: str = ""
    # Empty until the job is accepted.
    runner_id: str = ""
    install_target: str = ""
    # The scheduler's machine at the time.
    sent_from: str = ""
    # The batch system's name for it, or for its array.
    name: str = ""
    # A background job's process ID, start time, boot and machine.
    process: str = ""
    # The platform's other hosts at the time.
    hosts: tuple[str, ...] = ()
    # The platform's settings for logging in and for running the batch system's commands.
    settings: Mapping[str, object] | None = None

    def to_json(self) -> str:
        return _encode({name: v for name, v in zip(self._fields, self, strict=True) if v})

    @classmethod
    def from_json(cls, text: str) -> JobAddress:
        address = cls(**json.loads(text))
        return address._replace(hosts=tuple(address.hosts))


_encode = json.JSONEncoder(separators=(",", ":")).encode


@dataclass(frozen=True, slots=True)
class KnownJob:
    """An unfinished job as the database has it, for a restarted scheduler to settle or adopt."""

    spec: JobSpec
    platform: str | None
    host: str | None
    runner_id: str | None
    accepted: bool
    started_at: float | None
    # How many lines of its status file have been committed.
    lines_read: int
    address: JobAddress | None = None
    prolog_passed: bool = False


# Reports. Each names a job by ID, and may come late, twice or out of order with other kinds.


@dataclass(frozen=True, slots=True)
class Routed:
    """Where the job is about to go, unless that is the default route. Committed before sending."""

    job: JobId
    platform: str
    host: str | None
    address: JobAddress | None = None


@dataclass(frozen=True, slots=True)
class Accepted:
    job: JobId
    platform: str
    host: str
    runner: str
    runner_id: str
    address: JobAddress | None = None

    @classmethod
    def at(cls, job: JobId, address: JobAddress) -> Accepted:
        return cls(job, address.platform, address.host, address.runner, address.runner_id, address)


@dataclass(frozen=True, slots=True)
class Refused:
    """The job was not submitted and will never run."""

    job: JobId
    reason: str
    platform: str | None = None


@dataclass(frozen=True, slots=True)
class Uncertain:
    """The job may have been submitted. Another report follows once the host has settled it."""

    job: JobId
    reason: str


@dataclass(frozen=True, slots=True)
class Voided:
    """An uncertain submission was made harmless: its script can never start."""

    job: JobId


@dataclass(frozen=True, slots=True)
class Remark:
    """Why the job is where it is. `kind` is a RemarkKind; empty text withdraws it."""

    job: JobId
    kind: str
    text: str


@dataclass(frozen=True, slots=True)
class Started:
    """`line` counts lines of the status file from 1. A job's lines are reported in order."""

    job: JobId
    line: int
    time: float


@dataclass(frozen=True, slots=True)
class Message:
    job: JobId
    line: int
    time: float
    severity: str
    text: str


class ListFile(NamedTuple):
    """What a job wrote to `$WEIR_ITEMS_<parameter>`: all of it, or else why that cannot be had."""

    parameter: str
    data: bytes = b""
    problem: str = ""


@dataclass(frozen=True, slots=True)
class Exited:
    """The job recorded its own end. `cause` is a Cause, a signal's name or an abort's reason."""

    job: JobId
    line: int
    time: float
    exit_code: int
    cause: str = ""
    # Those of its spec's `makes_lists` that it wrote, if it succeeded.
    lists: tuple[ListFile, ...] = ()
    # It has left nothing on its granted cores and has no epilog, so it needs no winding up.
    vacated: bool = False


@dataclass(frozen=True, slots=True)
class Lost:
    """The job is known to be gone, and its status file, read afterwards, records no end.

    `cause` is a Cause, or the batch system's own word.
    """

    job: JobId
    cause: str
    note: str = ""
    # It ended with its allocation, which is no fault of the task's.
    displaced: bool = False


@dataclass(frozen=True, slots=True)
class Requeued:
    """The batch system will run the job again under the same ID."""

    job: JobId
    note: str = ""


@dataclass(frozen=True, slots=True)
class Polled:
    """Answers a poll, once per job, after the reports of whatever the poll found.

    `state` is a PollAnswer.
    """

    job: JobId
    state: str
    note: str = ""
    request: str | None = None


@dataclass(frozen=True, slots=True)
class Killed:
    """Answers a kill, once per job, after the report of its end (Exited, Lost or Refused).

    If `error` is set the job may still be alive.
    """

    job: JobId
    error: str = ""
    request: str | None = None


@dataclass(frozen=True, slots=True)
class HookStarted:
    """`hook` is a Hook."""

    job: JobId
    hook: str


@dataclass(frozen=True, slots=True)
class HookFinished:
    """The hook has ended on every granted node. A failed prolog is followed by the job's end."""

    job: JobId
    hook: str
    failed_nodes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Vacated:
    """Answers a wind-up: no process of the job is left, and its epilog, if any, has ended."""

    job: JobId


Report = (
    Routed
    | Accepted
    | Refused
    | Uncertain
    | Voided
    | Remark
    | Started
    | Message
    | Exited
    | Lost
    | Requeued
    | Polled
    | Killed
    | HookStarted
    | HookFinished
    | Vacated
)


# The ledger's side of the border.


@dataclass(frozen=True, slots=True)
class Alloc:
    """Asks for resources. The ticket is unique within a run and is never used again."""

    ticket: str
    # For people: `1/model`.
    task: str
    platform: str
    resources: Resources
    priority: int
    # Orders requests of equal priority, oldest first: the cycle point as a number.
    cycle_order: int
    time_limit_seconds: float | None = None
    # The job that it would be for, which may hold a grant already. The ledger does not store this.
    job: JobId | None = field(default=None, compare=False, kw_only=True)


@dataclass(frozen=True, slots=True)
class CancelRequest:
    """A grant that crosses this must still be freed, unless the scheduler leaves first."""

    ticket: str


@dataclass(frozen=True, slots=True)
class FreeGrant:
    """Answered by `Freed`. `job` is the job that had the grant, and has left its nodes."""

    ticket: str
    job: JobId | None = None


@dataclass(frozen=True, slots=True)
class Granted:
    grant: Grant


class BlockKind(StrEnum):
    # Others hold what it needs, or are ahead of it.
    RESOURCES = "resources"
    DRAINED = "drained"
    PARTITION_STOPPED = "partition-stopped"
    # No node could ever serve it.
    UNSATISFIABLE = "unsatisfiable"
    # It waits for the batch system to grant an allocation.
    ALLOCATION = "allocation"


@dataclass(frozen=True, slots=True)
class Blocked:
    """Why a request waits; it stays queued, and is granted if things change."""

    ticket: str
    kind: BlockKind
    text: str


@dataclass(frozen=True, slots=True)
class Freed:
    ticket: str


@dataclass(frozen=True, slots=True)
class Evicted:
    """A drain's deadline has passed: kill the grant's job and try it again elsewhere."""

    ticket: str
    reason: str


@dataclass(frozen=True, slots=True)
class Forgotten:
    """The run has gone back to a backup that knows nothing of this grant, and its job may be alive.

    The grant has a new ticket. It stays until that is freed, or until an `Alloc` names the job.
    """

    job: JobId
    grant: Grant


Answer = Granted | Blocked | Freed | Evicted | Forgotten
