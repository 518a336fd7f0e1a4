"""What the live view gives. Later releases may add fields."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from workflow.base.states import JobState, RunState
from workflow.client.records import Concern, Record


class RowState(StrEnum):
    """The states of a task, and two more that a row can show."""

    WAITING = "waiting"
    PREPARING = "preparing"
    SUBMITTED = "submitted"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SUBMIT_FAILED = "submit-failed"
    EXPIRED = "expired"
    # It left the pool without finishing, or its result has been undone.
    REMOVED = "removed"
    # Only in counts, where a held task is also counted under its state.
    HELD = "held"


@dataclass(frozen=True)
class Subject(Record):
    """A cycle, a task, a job or a family, as the run spells it. With no fields, the run."""

    cycle: str = ""
    task: str = ""
    submit: int | None = None
    family: str = field(default="", kw_only=True)

    @property
    def id(self) -> str:
        """As commands take it. For a job, that of its task."""
        return "/".join(filter(None, (self.cycle, self.task or self.family))) or "*"

    @property
    def without_job(self) -> Subject:
        return replace(self, submit=None) if self.submit else self


RUN = Subject()


@dataclass(frozen=True, kw_only=True)
class JobSummary(Record):
    submit: int
    state: JobState
    host: str | None
    exit_code: int | None
    cause: str | None
    started_at: float | None
    finished_at: float | None
    skipped: bool = False


@dataclass(frozen=True, kw_only=True)
class Row(Record):
    """A line of the tree. That of a job has its task's fields, but for `subject` and `job`."""

    subject: Subject
    # The run's is 0.
    depth: int
    # Whether a tree lists what is beneath it.
    is_open: bool
    # Of the tasks that it stands for: how many are in each state, and how many in the pool.
    counts: Mapping[RowState, int]
    in_pool: int
    # The rest are for tasks and jobs.
    state: RowState | None = None
    held: bool = False
    queued: bool = False
    runahead: bool = False
    flows: tuple[int, ...] = ()
    # Of the task's latest job; 0 before the first.
    submit: int = 0
    job: JobSummary | None = None
    # It has its state from skip mode or `weir set --out=skip`, and ran no job.
    skipped: bool = False


@dataclass(frozen=True, kw_only=True)
class Neighbour(Record):
    subject: Subject
    # The outputs that join the two tasks, for people.
    link: str
    # None if it has not spawned.
    state: RowState | None


@dataclass(frozen=True, kw_only=True)
class LiveStatus(Record):
    # None while connecting.
    state: RunState | None = None
    # Why it is stalled, stopped or disconnected.
    note: str = ""
    # Of the definition, and of the latest event. Both are 0 before the first start.
    version: int = 0
    seq: int = 0
    # Whether the tasks have been read.
    is_loaded: bool = False
    # Whether a scheduler is answering, or is expected to.
    is_connected: bool = False
    # Whether the run is known to have no scheduler.
    can_start: bool = False
    # When the rows were last known to be true.
    as_of: float | None = None
    # As in `Status`, but for failed and held tasks, which the rows show.
    attention: tuple[Concern, ...] = ()
