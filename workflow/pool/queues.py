"""Limits on how many tasks are active. Higher priority goes first, then whoever came first."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterator, Mapping

from workflow.pool.task import Task

# Above every priority that a task can have; this lane moves while the run is paused, too.
TRIGGERED = 32
# For tasks that were triggered while queued; this lane ignores the limit, too.
FORCED = 33


class Queue:
    __slots__ = ("active", "lanes", "limit", "name")

    def __init__(self, name: str, limit: int) -> None:
        self.name = name
        self.limit = limit
        self.active: dict[Task, None] = {}
        # By priority; none is empty.
        self.lanes: dict[int, OrderedDict[Task, None]] = {}

    @property
    def full(self) -> bool:
        return 0 < self.limit <= len(self.active)

    def waiting(self) -> Iterator[Task]:
        for priority in sorted(self.lanes, reverse=True):
            yield from self.lanes[priority]


class Queues:
    def __init__(self, limits: Mapping[str, int]) -> None:
        self.by_name = {name: Queue(name, limit) for name, limit in limits.items()}
        # Those that have gained a task or a free slot since they were last looked at.
        self.stirred: dict[Queue, None] = {}

    def of(self, task: Task) -> Queue:
        return self.by_name.get(task.taskdef.queue) or self.by_name["default"]

    def join(self, task: Task, priority: int) -> None:
        task.queue = queue = self.of(task)
        task.queued = True
        if task.manual:
            priority = FORCED if task.forced else TRIGGERED
        lane = queue.lanes.get(priority)
        if lane is None:
            lane = queue.lanes[priority] = OrderedDict()
        lane[task] = None
        self.stirred[queue] = None

    def occupy(self, task: Task) -> None:
        """Give the task a slot, even beyond the limit."""
        self.leave(task)
        task.queue = self.of(task)
        task.queue.active[task] = None

    def leave(self, task: Task) -> None:
        """Give up the task's place or its slot."""
        queue = task.queue
        if queue is None:
            return
        if task.queued:
            priority, lane = next(item for item in queue.lanes.items() if task in item[1])
            del lane[task]
            if not lane:
                del queue.lanes[priority]
        else:
            del queue.active[task]
            if queue.lanes:
                self.stirred[queue] = None
        task.queue, task.queued = None, False

    def stir_all(self) -> None:
        self.stirred = dict.fromkeys(self.by_name.values())

    def release(self, most: int, paused: bool) -> list[Task]:
        """Move up to `most` tasks from the heads of their queues into free slots."""
        released: list[Task] = []
        for queue in list(self.stirred):
            while queue.lanes and (FORCED in queue.lanes or not queue.full):
                priority = max(queue.lanes)
                if paused and priority < TRIGGERED:
                    break
                if len(released) >= most:
                    # To the back, so that one long queue does not starve the others.
                    self.stirred[queue] = self.stirred.pop(queue)
                    return released
                lane = queue.lanes[priority]
                task = lane.popitem(last=False)[0]
                if not lane:
                    del queue.lanes[priority]
                task.queued = False
                queue.active[task] = None
                released.append(task)
            del self.stirred[queue]
        return released
