"""One submit number of a task, from preparation until nothing is left to do for it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from platforms.model import Grant, JobAddress, JobId, JobSpec, RemarkKind
from workflow.cycling.model import Point
from workflow.pool.lifecycle import ACTIVE

if TYPE_CHECKING:
    from workflow.pool.task import Task


class Job:
    """It outlives its task's interest in it: `task` is None once the task has moved on."""

    __slots__ = (
        "address",
        "cause",
        "exit_code",
        "finished_at",
        "flows",
        "host",
        "id",
        "lines_read",
        "marks",
        "mode",
        "note",
        "open",
        "platform",
        "point",
        "prepared_at",
        "remarks",
        "request",
        "resources",
        "runner",
        "runner_id",
        "spec",
        "spec_json",
        "started_at",
        "state",
        "submitted_at",
        "task",
        "try_number",
    )

    def __init__(
        self, job_id: JobId, point: Point, mode: str, try_number: int, flows: str, now: float
    ) -> None:
        self.id = job_id
        self.point = point
        self.mode = mode
        self.try_number = try_number
        self.flows = flows
        self.state = "preparing"
        self.open = True
        self.task: Task | None = None
        self.spec: JobSpec | None = None
        self.spec_json: str | None = None
        self.platform: str | None = None
        self.host: str | None = None
        self.runner: str | None = None
        self.runner_id: str | None = None
        self.address: JobAddress | None = None
        self.exit_code: int | None = None
        self.cause: str | None = None
        self.note: str | None = None
        self.request: str | None = None
        self.prepared_at = now
        self.submitted_at: float | None = None
        self.started_at: float | None = None
        self.finished_at: float | None = None
        self.lines_read = 0
        self.resources: str | None = None
        # What has happened to it once and must not be forgotten or repeated; see below.
        self.marks: dict[str, str] = {}
        # By kind: why it is where it is. Not stored, since its host says so again.
        self.remarks: dict[str, str] = {}

    @property
    def task_id(self) -> str:
        return f"{self.id.cycle}/{self.id.task}"

    @property
    def live(self) -> bool:
        return self.state in ACTIVE

    @property
    def real(self) -> bool:
        """Whether it is a process on some host."""
        return self.mode in ("live", "dummy")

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

    @property
    def grant(self) -> Grant | None:
        return self.spec.grant if self.spec else None


# Marks, besides the names of prolog, epilog and timeout events that have been logged.
TRIGGERED = "triggered"
# The value is the state that it was in.
KILLED = "killed"
EVICTED = "evicted"
VACATED = "vacated"
# The value is the message by which it reported its own end, ahead of time.
REPORTED = "reported"
