"""The time at which a waiting task expires."""

from dataclasses import dataclass

from workflow.pool.model.graph import Graph
from workflow.pool.model.task import Task
from workflow.pool.model.timers import Timer, Timers


@dataclass(eq=False)
class Expiry:
    _graph: Graph
    _timers: Timers

    def set(self, task: Task) -> None:
        if (offset := task.taskdef.expire_offset) is not None:
            cycling = self._graph.definition.cycling
            self._timers.set(Timer.EXPIRE, task, cycling.wall_time(offset.after(task.point)))

    def cancel(self, task: Task) -> None:
        if self._timers:
            self._timers.cancel(Timer.EXPIRE, task)
