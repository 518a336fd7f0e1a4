"""The reply to a request, while it is being put together."""

from dataclasses import dataclass, field
from typing import Any

from platforms.model import JobId
from workflow.pool.job import Job
from workflow.pool.model.messages import Reply
from workflow.pool.task import Task


@dataclass(slots=True)
class Answer:
    request: str
    changed: dict[str, None] = field(default_factory=dict)
    unchanged: list[tuple[str, str]] = field(default_factory=list)
    unmatched: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""
    data: dict[str, Any] = field(default_factory=dict)
    # Their notes are written once the queues have had their say.
    triggered: list[Task] = field(default_factory=list)
    # The jobs whose hosts have yet to answer, each with the state that it was in.
    awaited: dict[JobId, tuple[Job, str]] = field(default_factory=dict)

    def did(self, task_id: str, what: str) -> None:
        self.changed[task_id] = None
        self.notes.append(f"{task_id}: {what}")

    def left(self, task_id: str, reason: str) -> None:
        self.unchanged.append((task_id, reason))

    def concerned(self) -> list[str]:
        """The tasks that it has changed, or is about to."""
        jobs = (job.task_id for job, _ in self.awaited.values())
        return list(dict.fromkeys([*self.changed, *(task.id for task in self.triggered), *jobs]))

    def reply(self) -> Reply:
        return Reply(
            self.request,
            tuple(self.changed),
            tuple(self.unchanged),
            tuple(self.unmatched),
            tuple(self.notes),
            self.error,
            self.data,
        )
