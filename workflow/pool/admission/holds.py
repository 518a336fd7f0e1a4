"""Holds: of tasks in the pool, of tasks yet to spawn, and of all after a point."""

from workflow.base.events import EventName
from workflow.cycling.model import Point
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.history import History
from workflow.pool.model.journal import FactKind, Journal
from workflow.pool.model.task import Task


class Holds(StoredFields):
    hold_point: Point | None = stored()

    def __init__(self, journal: Journal, history: History) -> None:
        super().__init__(journal)
        self._history = history
        # Tasks to hold when they spawn.
        self.future: set[tuple[Point, str]] = {
            (point, name) for point, name in journal.restored[FactKind.HOLD].values()
        }
        self.future_by_point: dict[Point, set[str]] = {}
        for point, name in self.future:
            self.future_by_point.setdefault(point, set()).add(name)

    def hold(self, task: Task) -> bool:
        """False if it was held already."""
        if task.held and not task.manual:
            return False
        task.hold()
        self._journal.log_task(EventName.HOLD, task)
        return True

    def release(self, task: Task) -> bool:
        """False if it was not held."""
        if not task.held:
            return False
        task.release()
        self._journal.log_task(EventName.RELEASE, task)
        return True

    def hold_after(self, point: Point | None) -> list[Task]:
        """Returns the tasks that this holds now. None clears the point, and releases nothing."""
        self.hold_point = point
        later = [task for task in self._history.tasks() if self.is_after_hold_point(task.point)]
        return list(filter(self.hold, later))

    def is_after_hold_point(self, point: Point) -> bool:
        return self.hold_point is not None and point > self.hold_point

    def set_future(self, point: Point, name: str, held: bool) -> bool:
        """Say whether a task is to be held when it spawns. False if that is no change."""
        if ((point, name) in self.future) == held:
            return False
        (self.future.add if held else self.future.discard)((point, name))
        names = self.future_by_point.setdefault(point, set())
        (names.add if held else names.discard)(name)
        if not names:
            del self.future_by_point[point]
        self._journal.save_fact(FactKind.HOLD, f"{point}/{name}", [point, name] if held else None)
        return True

    def apply(self, task: Task) -> None:
        """To a task that has just spawned."""
        if self.future and self.set_future(task.point, task.name, False):
            task.hold()
        elif self.is_after_hold_point(task.point):
            self.hold(task)
