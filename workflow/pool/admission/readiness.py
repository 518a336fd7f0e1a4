"""Whether a waiting task may join its queue. `weir why` reads the same list of obstacles."""

from dataclasses import dataclass
from enum import Enum, auto

from workflow.base.events import EventName
from workflow.base.states import TaskState
from workflow.pool.admission.grants import Grants
from workflow.pool.admission.queues import Queues
from workflow.pool.model.journal import Journal
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.model.task import Task
from workflow.pool.run.broadcasts import Broadcasts


class Obstacle(Enum):
    EARLIER_JOB = auto()
    PREREQUISITE = auto()
    RUNAHEAD = auto()
    XTRIGGER = auto()
    RETRY = auto()
    HELD = auto()


@dataclass(eq=False)
class Readiness:
    _journal: Journal
    _jobs: OpenJobs
    _broadcasts: Broadcasts
    _queues: Queues
    _grants: Grants

    def __post_init__(self) -> None:
        # Tasks that are active, or need nothing more from other tasks. With none, nothing moves.
        self.runnable: set[Task] = set()

    def obstacles(self, task: Task) -> list[Obstacle]:
        """What keeps a waiting task out of its queue. A trigger beats all but an earlier job."""
        found = [Obstacle.EARLIER_JOB] if self._jobs.leftovers(task) else []
        if task.manual:
            return found
        if task.lacks_prerequisites:
            found.append(Obstacle.PREREQUISITE)
        if task.runahead:
            found.append(Obstacle.RUNAHEAD)
        if task.unsatisfied:
            found.append(Obstacle.XTRIGGER)
        if task.retry_at is not None:
            found.append(Obstacle.RETRY)
        if task.held:
            found.append(Obstacle.HELD)
        return found

    def review_woken(self) -> list[Task]:
        """Put each task that has changed where it now belongs. Returns those tasks."""
        woken = self._journal.records.woken
        tasks = [record for record in woken if isinstance(record, Task)]
        for task in tasks:
            if task.job:
                self.runnable.add(task)
            elif task.departure or task.state is not TaskState.WAITING:
                self._withdraw(task)
                self.runnable.discard(task)
            else:
                self._review_waiting(task)
        # A review changes only its own task, so it gives no cause for another.
        woken.clear()
        return tasks

    def restore(self, task: Task) -> None:
        task.depended = task.manual or not (task.lacks_prerequisites or task.unsatisfied)

    def _review_waiting(self, task: Task) -> None:
        journal = self._journal
        has_prerequisites = task.manual or not task.lacks_prerequisites
        if not has_prerequisites:
            task.depended = False
        elif not task.depended and (task.manual or not task.unsatisfied):
            task.depended = True
            task.credit(journal.request)
            journal.log_task(EventName.DEPEND, task)
        if self.obstacles(task):
            self._withdraw(task)
        elif task.alloc is None and not self._queues.is_in_place(task):
            task.credit(journal.request)
            self._queues.join(task, self._broadcasts.settings_of(task).priority)
        elif task.can_never_fit:
            self._queues.leave(task)
        if has_prerequisites and not task.runahead and not task.can_never_fit:
            self.runnable.add(task)
        else:
            self.runnable.discard(task)

    def _withdraw(self, task: Task) -> None:
        if task.alloc:
            self._grants.cancel(task)
        self._queues.leave(task)
