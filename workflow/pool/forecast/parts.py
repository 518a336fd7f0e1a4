"""The pool's parts as an estimate has them. They decide as ever, but log, tell and send nothing."""

from collections.abc import Callable

from platforms.model import Grant, JobId
from workflow.pool.graph.lifecycle import MACHINE, TaskLifecycle, TaskMove
from workflow.pool.jobs.launch import Launcher
from workflow.pool.model.job import Job
from workflow.pool.model.journal import Journal
from workflow.pool.model.machine import QuickMachine
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts
from workflow.pool.run.notices import Notices


class SilentJournal(Journal):
    """Events are still numbered, since outputs are stamped with their numbers."""

    def log(self, *_: object, **__: object) -> None:
        self.seq += 1

    log_task = log_job = log

    def save_fact(self, *_: object, **__: object) -> None:
        """An estimate stores nothing."""


class _SilentNotices(Notices):
    def of_task(self, *_: object, **__: object) -> None:
        """An estimate tells nobody."""


class _QuickLifecycle(TaskLifecycle):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._machine = QuickMachine(MACHINE.moves)


class VirtualLauncher(Launcher):
    """A job gets no spec. Whoever runs the estimate hears of it, and ends it."""

    on_launch: Callable[[Task, Job, Grant | None], None]

    def prepare(self, task: Task, grant: Grant | None) -> None:
        task.take_submit_number()
        job_id = JobId(task.cycle, task.name, task.submit)
        job = Job(job_id, task.point, self._context.mode, task.tries + 1, "", self._journal.now)
        self._tasks.move(TaskMove.PREPARE, task, job)
        self.on_launch(task, job, grant)


class VirtualParts(Parts):
    launcher: VirtualLauncher
    launcher_type = VirtualLauncher
    notices_type = _SilentNotices
    task_lifecycle_type = _QuickLifecycle
