"""The times at which a waiting task becomes late, and at which it expires."""

from dataclasses import dataclass

from platforms.wording import utc_text
from workflow.base.contexts import Severity
from workflow.base.events import ExceptionType
from workflow.pool.model.graph import Graph
from workflow.pool.model.journal import Journal
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers
from workflow.pool.run.broadcasts import Broadcasts
from workflow.pool.run.notices import Notices


@dataclass(eq=False)
class Deadlines:
    _journal: Journal
    _graph: Graph
    _timers: Timers
    _broadcasts: Broadcasts
    _notices: Notices

    def __post_init__(self) -> None:
        self._timers.on(Timer.LATE, self._report_late)

    def set(self, task: Task) -> None:
        cycling = self._graph.definition.cycling
        if (offset := task.taskdef.expire_offset) is not None:
            self._timers.set(Timer.EXPIRE, task, cycling.wall_time(offset.after(task.point)))
        late_offset = self._broadcasts.settings_of(task).events.late_offset
        if late_offset is not None and not task.late and cycling.mode == "gregorian":
            self._timers.set(Timer.LATE, task, cycling.wall_time(task.point) + late_offset)

    def cancel(self, task: Task) -> None:
        if self._timers:
            self._timers.cancel(Timer.EXPIRE, task)
            self._timers.cancel(Timer.LATE, task)

    def _report_late(self, task: Task) -> None:
        task.late = True
        offset = self._broadcasts.settings_of(task).events.late_offset or 0.0
        late_time = self._graph.definition.cycling.wall_time(task.point) + offset
        note = f"late (late-time={utc_text(late_time)})"
        self._journal.exception(task.id, ExceptionType.LATE, Severity.WARNING, note)
        self._notices.of_task(task, "late", note)
