"""The reply to a request, while it is being put together."""

from dataclasses import dataclass, field

from platforms.model import JobId
from workflow.base.ids import TaskId
from workflow.base.states import JobState
from workflow.base.views import ReplyData
from workflow.pool.graph.matching import Match
from workflow.pool.model.job import Job
from workflow.pool.model.messages import Reply
from workflow.pool.model.task import Task


@dataclass(slots=True)
class ReplyBuilder:
    request: str
    changed_tasks: dict[TaskId, None] = field(default_factory=dict)
    unchanged_tasks: list[tuple[str, str]] = field(default_factory=list)
    unmatched: list[tuple[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    error: str = ""
    data: ReplyData = field(default_factory=lambda: ReplyData())
    # Their notes are written once the queues have had their say.
    triggered: list[Task] = field(default_factory=list)
    # The jobs whose hosts have yet to answer, each with the state that it was in.
    awaited: dict[JobId, tuple[Job, JobState]] = field(default_factory=dict)

    def changed(self, task: TaskId, what: str | None = None) -> None:
        self.changed_tasks[task] = None
        if what:
            self.notes.append(f"{task}: {what}")

    def unchanged(self, task: TaskId, reason: str) -> None:
        self.unchanged_tasks.append((str(task), reason))

    def refused(self, each: Match, reason: str) -> None:
        """That is an error only for a task that was asked for by its own name."""
        if each.exact:
            self.unmatched.append((str(each.id), reason))
        else:
            self.unchanged(each.id, reason)

    def tasks_concerned(self) -> list[TaskId]:
        """Those that it has changed, or is about to."""
        triggered = (task.id for task in self.triggered)
        awaited = (job.task_id for job, _ in self.awaited.values())
        return list(dict.fromkeys([*self.changed_tasks, *triggered, *awaited]))

    def build(self) -> Reply:
        return Reply(
            self.request,
            tuple(map(str, self.changed_tasks)),
            tuple(self.unchanged_tasks),
            tuple(self.unmatched),
            tuple(self.notes),
            self.error,
            self.data,
        )
