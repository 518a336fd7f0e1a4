"""One submit number of a task, from preparation until nothing is left to do for it."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from platforms.model import Accepted, Grant, JobAddress, JobId, JobSpec, RemarkKind, Routed
from workflow.base.ids import TaskId
from workflow.base.states import JobState, RunMode
from workflow.cycling.model import Point

_LIVE_STATES = (JobState.PREPARING, JobState.SUBMITTED, JobState.RUNNING)


class Mark(StrEnum):
    """What must not be forgotten about a job. Hooks and timeouts are marked by their own names."""

    TRIGGERED = "triggered"
    # The value is the state that it was in.
    KILLED = "killed"
    # The value is the reason.
    EVICTED = "evicted"
    # It ended with its allocation.
    DISPLACED = "displaced"
    PROLOG_PASSED = "prolog-passed"
    VACATED = "vacated"
    # The value is the message by which it reported its own end, ahead of time.
    REPORTED = "reported"


class JobEnd(NamedTuple):
    time: float
    exit_code: int | None = None
    # Why it did not succeed, in a word and in a sentence.
    cause: str | None = None
    note: str | None = None


@dataclass(slots=True, eq=False)
class Job:
    """It changes only through its own methods, each of which has its row written."""

    id: JobId
    point: Point
    mode: RunMode
    try_number: int
    flows: str
    prepared_at: float
    request: str | None = None
    spec: JobSpec | None = None
    # JSON: what was asked for and granted.
    resources: str | None = None
    _state: JobState = JobState.PREPARING
    open: bool = True
    platform: str | None = None
    host: str | None = None
    runner: str | None = None
    runner_id: str | None = None
    address: JobAddress | None = None
    exit_code: int | None = None
    cause: str | None = None
    note: str | None = None
    submitted_at: float | None = None
    started_at: float | None = None
    finished_at: float | None = None
    lines_read: int = 0
    marks: dict[str, str] = field(default_factory=dict)
    # By kind: why it is where it is. Not stored, since its host says so again.
    remarks: dict[str, str] = field(default_factory=dict)
    # The spec never changes, so it is encoded once.
    spec_json: str | None = None
    # Where it lists itself when it changes.
    unsaved: dict[JobId, Job] | None = field(default=None, repr=False)

    @property
    def state(self) -> JobState:
        return self._state

    @state.setter
    def state(self, state: JobState) -> None:
        """Only for the state machine."""
        self._state = state
        self.save()

    @property
    def task_id(self) -> TaskId:
        return TaskId(self.id.cycle, self.id.task)

    @property
    def live(self) -> bool:
        return self._state in _LIVE_STATES

    @property
    def real(self) -> bool:
        """Whether it is a process on some host."""
        return self.mode in (RunMode.LIVE, RunMode.DUMMY)

    @property
    def grant(self) -> Grant | None:
        return self.spec.grant if self.spec else None

    @property
    def whereabouts(self) -> JobAddress | None:
        """Release 0.1.0 stored no address, only these parts of one."""
        if self.address or not (self.platform and self.host):
            return self.address
        return JobAddress(self.platform, self.host, self.runner or "", self.runner_id or "")

    @property
    def in_doubt(self) -> bool:
        """Whether Weir cannot tell if any process of the job is left."""
        return RemarkKind.UNREACHABLE in self.remarks or RemarkKind.DOUBT in self.remarks

    def save(self) -> None:
        if self.unsaved is not None:
            self.unsaved[self.id] = self

    def mark(self, name: str, value: str = "") -> bool:
        """False if it has the mark already, which then keeps its value."""
        if name in self.marks:
            return False
        self.marks[name] = value
        self.save()
        return True

    def read_line(self, line: int) -> bool:
        """False if that line of its status file has been read before."""
        if line <= self.lines_read:
            return False
        self.lines_read = line
        self.save()
        return True

    def locate(self, report: Routed | Accepted) -> None:
        self.platform, self.host = report.platform, report.host
        self.address = report.address or self.address
        if isinstance(report, Accepted):
            self.runner, self.runner_id = report.runner, report.runner_id
        self.save()

    def set_platform(self, platform: str) -> None:
        self.platform = platform
        self.save()

    def remark(self, kind: str, text: str) -> bool:
        """Empty text withdraws a remark. False if this is no news."""
        if self.remarks.get(kind, "") == text:
            return False
        if text:
            self.remarks[kind] = text
        else:
            del self.remarks[kind]
        if self.live:
            self.note = "; ".join(self.remarks.values()) or None
        self.save()
        return True

    def record_submission(self, time: float) -> None:
        self.submitted_at, self.remarks, self.note = time, {}, None
        self.save()

    def record_start(self, time: float) -> None:
        self.started_at = time
        self.record_submission(min(time, self.submitted_at or time))

    def record_end(self, end: JobEnd) -> None:
        self.finished_at, self.exit_code, self.cause, self.note = end
        self.remarks = {}
        self.save()

    def vacate(self) -> bool:
        """No process of it is left on its nodes. False if that was known."""
        self.remarks = {}
        return self.mark(Mark.VACATED)

    def skip_to(self, state: JobState) -> None:
        """A job in skip mode is over in the moment that it is made."""
        self._state, self.open, self.platform = state, False, str(self.mode)
        self.submitted_at = self.started_at = self.finished_at = self.prepared_at
        self.save()

    def close(self) -> None:
        self.open = False
        self.save()
