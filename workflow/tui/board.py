"""The tasks on show, by cycle and family, with counts that each change keeps up to date.

It holds the cycles that have a task in the pool, and the last few to finish. So its size follows
the pool and not the length of the run. Nothing points upwards, so a dropped cycle is freed at once.
"""

from __future__ import annotations

import json
import re
from bisect import insort
from collections.abc import Iterable, Iterator, Mapping
from operator import attrgetter
from typing import Literal, NamedTuple

from workflow.pool.model.rows import JobRow, TaskRow

FINISHED_CYCLES = 3
# Endings, as the pool stores them, of tasks that completed or were given outputs.
_KEEP_STATE = (None, "", "set")
_DIGITS = re.compile(r"[0-9]+")

Families = Mapping[str, tuple[str, ...]]
by_order = attrgetter("order")


class Subject(NamedTuple):
    """Something that can be selected. It outlives any one board."""

    kind: Literal["run", "cycle", "family", "task"]
    point: int = 0
    cycle: str = ""
    name: str = ""
    # Set for one job of a task.
    submit: int | None = None

    @property
    def id(self) -> str:
        """As commands take it."""
        return "/".join(filter(None, (self.cycle, self.name))) or "*"

    @property
    def whole(self) -> Subject:
        """The task, if this is one of its jobs."""
        return self._replace(submit=None)


RUN = Subject("run")


class Brief(NamedTuple):
    """As much of a job as its line in the tree shows."""

    submit: int
    state: str
    host: str | None
    exit_code: int | None
    cause: str | None
    started_at: float | None
    finished_at: float | None

    @classmethod
    def of(cls, job: JobRow) -> Brief:
        return cls._make(_brief_fields(job))


_brief_fields = attrgetter(*Brief._fields)
# A task's point and name, and its job.
Briefed = tuple[int, str, Brief]


def order_of(name: str) -> str:
    """Puts m2 before m10."""
    return f"{_DIGITS.sub(lambda digits: digits[0].zfill(12), name.lower())} {name}"


def status_of(row: TaskRow) -> str:
    """Its state, or `removed` if it left the pool without finishing or has been undone."""
    if row.in_pool or not row.detail:
        return row.state
    return row.state if json.loads(row.detail).get("ending") in _KEEP_STATE else "removed"


class Task:
    __slots__ = ("depth", "job", "order", "row", "status")

    def __init__(self, row: TaskRow, depth: int) -> None:
        self.row = row
        self.status = status_of(row)
        self.order = order_of(row.name)
        self.depth = depth
        self.job: Brief | None = None

    @property
    def subject(self) -> Subject:
        return Subject("task", self.row.point, self.row.cycle, self.row.name)


class Group:
    """The run, a cycle or a family."""

    __slots__ = ("counts", "depth", "edits", "groups", "in_pool", "order", "subject", "tasks")

    def __init__(self, subject: Subject, depth: int) -> None:
        self.subject = subject
        self.depth = depth
        self.order = subject.point if subject.kind == "cycle" else order_of(subject.name)
        self.groups: dict[str | int, Group] = {}
        # Its own, in order.
        self.tasks: list[Task] = []
        # Of all that is beneath it: by status, and `held` besides.
        self.counts: dict[str, int] = {"held": 0}
        self.in_pool = 0
        # Rises whenever one of its own tasks changes.
        self.edits = 0

    @property
    def size(self) -> int:
        return sum(self.counts.values()) - self.counts["held"]

    def all_tasks(self) -> Iterator[Task]:
        for group in sorted(self.groups.values(), key=by_order):
            yield from group.all_tasks()
        yield from self.tasks


class Board:
    def __init__(self, families: Families | None = None) -> None:
        self.families = families or {}
        self.root = Group(RUN, 0)
        # These rise with every change, and with those that add or take away lines.
        self.edits = 0
        self.reshapes = 0
        self._tasks: dict[int, dict[str, Task]] = {}
        # Cycles with nothing in the pool, the longest finished first.
        self._finished: dict[int, None] = {}

    def has_cycle(self, point: int) -> bool:
        return point in self._tasks

    def task(self, point: int, name: str) -> Task | None:
        return self._tasks[point].get(name) if point in self._tasks else None

    def find(self, subject: Subject) -> Group | Task | None:
        if subject.kind == "task":
            return self.task(subject.point, subject.name)
        return next((group for group in self.above(subject) if group.subject == subject), None)

    def above(self, subject: Subject) -> list[Group]:
        """The groups from the run down to a subject, or as far as they go."""
        path = [self.root]
        if subject.kind != "run" and (cycle := self.root.groups.get(subject.point)):
            if subject.kind == "family":
                return path + (_way_to(cycle, subject) or [cycle])
            path.append(cycle)
            for family in self.families.get(subject.name, ()):
                if group := path[-1].groups.get(family):
                    path.append(group)
        return path

    def apply(self, rows: Iterable[TaskRow], jobs: Iterable[Briefed] = ()) -> None:
        for row in rows:
            self._put(row)
        for point, name, job in jobs:
            task = self.task(point, name)
            if task and (task.job is None or job.submit >= task.job.submit):
                task.job = job
        self.edits += 1

    def drop_old_cycles(self, keep: int | None = None) -> None:
        """Call it after a whole update, since a cycle can look finished in the midst of one."""
        for point in sorted(self._tasks):
            is_finished = not self.root.groups[point].in_pool
            if is_finished != (point in self._finished):
                self.reshapes += 1
                if is_finished:
                    self._finished[point] = None
                else:
                    del self._finished[point]
        for point in list(self._finished)[:-FINISHED_CYCLES]:
            if point == keep:
                continue
            self.reshapes += 1
            del self._finished[point], self._tasks[point]
            for status, number in self.root.groups.pop(point).counts.items():
                self.root.counts[status] -= number

    def regrouped(self, families: Families) -> Board:
        board, tasks = Board(families), list(self.root.all_tasks())
        jobs = ((task.row.point, task.row.name, task.job) for task in tasks if task.job)
        board.apply((task.row for task in tasks), jobs)
        board._finished = dict(self._finished)
        return board

    def _put(self, row: TaskRow) -> None:
        path = self._make_path(row)
        task = self._tasks[row.point].get(row.name)
        if task is None:
            task = self._tasks[row.point][row.name] = Task(row, len(path))
            siblings = path[-1].tasks
            if siblings and task.order < siblings[-1].order:
                insort(siblings, task, key=by_order)
            else:
                siblings.append(task)
            self.reshapes += 1
        else:
            _count(path, task, -1)
            task.row, task.status = row, status_of(row)
        _count(path, task, 1)
        path[-1].edits += 1

    def _make_path(self, row: TaskRow) -> list[Group]:
        if row.point not in self._tasks:
            self._tasks[row.point] = {}
            self.root.groups[row.point] = Group(Subject("cycle", row.point, row.cycle), 1)
        path = [self.root, self.root.groups[row.point]]
        for family in self.families.get(row.name, ()):
            groups = path[-1].groups
            if family not in groups:
                groups[family] = Group(Subject("family", row.point, row.cycle, family), len(path))
            path.append(groups[family])
        return path


def _count(path: list[Group], task: Task, step: int) -> None:
    status, held, in_pool = task.status, step * task.row.held, step * task.row.in_pool
    for group in path:
        counts = group.counts
        counts[status] = counts.get(status, 0) + step
        counts["held"] += held
        group.in_pool += in_pool


def _way_to(group: Group, family: Subject) -> list[Group]:
    if found := group.groups.get(family.name):
        return [group, found]
    for child in group.groups.values():
        if way := _way_to(child, family):
            return [group, *way]
    return []
