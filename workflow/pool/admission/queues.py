"""Limits on how many tasks are active. Higher priority goes first, then whoever came first."""

from collections import OrderedDict
from collections.abc import Callable, Collection, Iterator, Mapping

from workflow.pool.model.task import Task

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
        self._changed: dict[Queue, None] = {}
        self._paused = False

    def of(self, task: Task) -> Queue:
        return self.by_name.get(task.taskdef.queue) or self.by_name["default"]

    def waiting(self) -> list[Task]:
        return [task for queue in self.by_name.values() for task in queue.waiting()]

    def join(self, task: Task, priority: int) -> None:
        """A task that is in its queue already goes to the back."""
        self.leave(task)
        self._enter(task, priority)
        task.queued = True

    def _enter(self, task: Task, priority: int) -> None:
        if task.manual:
            priority = FORCED if task.forced else TRIGGERED
        elif task.taskdef.template and task.taskdef.stands_in:
            # It runs no job, so it need not wait for a slot.
            priority = FORCED
        queue = self.of(task)
        lane = queue.lanes.get(priority)
        if lane is None:
            lane = queue.lanes[priority] = OrderedDict()
        lane[task] = None
        self._changed[queue] = None

    def is_in_place(self, task: Task) -> bool:
        """Whether it is queued and, if it has been triggered, in the lane for that."""
        if not (task.queued and task.manual):
            return task.queued
        return task in self.of(task).lanes.get(FORCED if task.forced else TRIGGERED, ())

    def occupy(self, task: Task) -> None:
        """Give the task a slot, even beyond the limit."""
        self.leave(task)
        self.of(task).active[task] = None
        task.has_slot = True

    def leave(self, task: Task) -> None:
        """Give up the task's place or its slot."""
        if task.queued:
            lanes = self.of(task).lanes
            priority = next(priority for priority, lane in lanes.items() if task in lane)
            del lanes[priority][task]
            if not lanes[priority]:
                del lanes[priority]
            task.queued = False
        elif task.has_slot:
            queue = self.of(task)
            del queue.active[task]
            task.has_slot = False
            if queue.lanes:
                self._changed[queue] = None

    def send_back(self, tasks: Collection[Task]) -> None:
        """Those that are queued leave, so as to join again in the same order."""
        for task in self.waiting() if len(tasks) > 1 else tasks:
            if task.queued and task in tasks:
                self.leave(task)

    def rebuild(self, limits: Mapping[str, int], priority_of: Callable[[Task], int]) -> None:
        """After a reload. Tasks keep their slots and their order, in whichever queue is theirs."""
        active = [task for queue in self.by_name.values() for task in queue.active]
        waiting = self.waiting()
        self.by_name = {name: Queue(name, limit) for name, limit in limits.items()}
        self._changed = {}
        for task in active:
            self.of(task).active[task] = None
        for task in waiting:
            self._enter(task, priority_of(task))

    def release(self, most: int, paused: bool) -> list[Task]:
        """Move up to `most` tasks from the heads of their queues into free slots."""
        if self._paused and not paused:
            self._changed = dict.fromkeys(self.by_name.values())
        self._paused = paused
        released: list[Task] = []
        for queue in list(self._changed):
            while queue.lanes and (FORCED in queue.lanes or not queue.full):
                priority = max(queue.lanes)
                if paused and priority < TRIGGERED:
                    break
                if len(released) >= most:
                    # To the back, so that one long queue does not starve the others.
                    self._changed[queue] = self._changed.pop(queue)
                    return released
                lane = queue.lanes[priority]
                task = lane.popitem(last=False)[0]
                if not lane:
                    del queue.lanes[priority]
                task.queued, task.has_slot = False, True
                queue.active[task] = None
                released.append(task)
            del self._changed[queue]
        return released
