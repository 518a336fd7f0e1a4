"""The tasks of a live view, by cycle and family, with counts that each change keeps up to date.

It holds the cycles that have a task in the pool, and the last few to finish. So its size follows
the pool and not the length of the run. Nothing points upwards, so a dropped cycle is freed at once.
"""

from __future__ import annotations

import re
from bisect import insort
from collections.abc import Container, Iterable, Iterator, Mapping
from operator import attrgetter

from workflow.base.states import FAILED_STATES, FINAL_STATES
from workflow.client.live.records import RUN, JobSummary, Row, RowState, Subject
from workflow.protocol.watch import JobUpdate, TaskUpdate

FINISHED_CYCLES = 3
_DIGITS = re.compile(r"[0-9]+")

# For each task that has any, its line of first parents, outermost first and without root.
Families = Mapping[str, tuple[str, ...]]
by_order = attrgetter("order")


def order_of(name: str) -> str:
    """Puts m2 before m10."""
    return f"{_DIGITS.sub(lambda digits: digits[0].zfill(12), name.lower())} {name}"


def status_of(row: TaskUpdate) -> RowState:
    return RowState.REMOVED if row.removed else RowState(row.state)


class TaskNode:
    __slots__ = ("depth", "job", "jobs", "order", "row", "status")

    def __init__(self, row: TaskUpdate, depth: int) -> None:
        self.row = row
        self.status = status_of(row)
        self.order = order_of(row.name)
        self.depth = depth
        self.job: JobUpdate | None = None
        # All of its jobs by submit number, kept only once a tree has listed them.
        self.jobs: dict[int, JobUpdate] | None = None

    @property
    def subject(self) -> Subject:
        return Subject(self.row.cycle, self.row.name)

    def as_row(self, is_open: bool = False, submit: int | None = None) -> Row:
        """With `submit`, the row of that job."""
        row, wanted = self.row, submit or self.row.submit
        job = self.job if self.job and self.job.submit == wanted else (self.jobs or {}).get(wanted)
        is_final = row.state in FINAL_STATES
        return Row(
            subject=Subject(row.cycle, row.name, submit),
            depth=self.depth + bool(submit),
            is_open=is_open,
            counts={self.status: 1} | ({RowState.HELD: 1} if row.held else {}),
            in_pool=int(row.in_pool),
            state=self.status,
            held=row.held,
            queued=row.queued,
            runahead=row.runahead,
            flows=row.flows,
            submit=row.submit,
            job=_summary(job) if job else None,
            skipped=row.skipped or (is_final and job is not None and job.skipped),
        )


class Group:
    """The run, a cycle or a family."""

    __slots__ = ("counts", "depth", "edits", "groups", "in_pool", "order", "subject", "tasks")

    def __init__(self, subject: Subject, depth: int, order: int | str) -> None:
        self.subject = subject
        self.depth = depth
        self.order = order
        # Cycles by point, and families by name.
        self.groups: dict[str | int, Group] = {}
        # Its own, in order.
        self.tasks: list[TaskNode] = []
        self.counts: dict[RowState, int] = {RowState.HELD: 0}
        self.in_pool = 0
        # Rises whenever one of its own tasks changes.
        self.edits = 0

    @property
    def size(self) -> int:
        return sum(self.counts.values()) - self.counts[RowState.HELD]

    def all_tasks(self) -> Iterator[TaskNode]:
        for group in sorted(self.groups.values(), key=by_order):
            yield from group.all_tasks()
        yield from self.tasks

    def as_row(self, is_open: bool = False) -> Row:
        return Row(
            subject=self.subject,
            depth=self.depth,
            is_open=is_open,
            counts={state: count for state, count in self.counts.items() if count},
            in_pool=self.in_pool,
        )


class Board:
    def __init__(self, families: Families | None = None) -> None:
        self.families = families or {}
        self.root = Group(RUN, 0, 0)
        # The point of each cycle that is here.
        self.points: dict[str, int] = {}
        # These rise with every change, and with those that add or take away rows.
        self.edits = 0
        self.reshapes = 0
        # Those that have failed and are still in the pool, the longest so first.
        self.failed: dict[TaskNode, None] = {}
        self._tasks: dict[int, dict[str, TaskNode]] = {}
        # Cycles with nothing in the pool, the longest finished first.
        self._finished: dict[int, None] = {}

    def task(self, point: int | None, name: str) -> TaskNode | None:
        return self._tasks[point].get(name) if point in self._tasks else None

    def find_task(self, subject: Subject) -> TaskNode | None:
        return self.task(self.points.get(subject.cycle), subject.task)

    def find(self, subject: Subject) -> Group | TaskNode | None:
        if subject.task:
            return self.find_task(subject)
        return next((group for group in self.above(subject) if group.subject == subject), None)

    def above(self, subject: Subject) -> list[Group]:
        """The groups from the run down to a subject, or as far as they go."""
        path = [self.root]
        if subject.cycle in self.points:
            cycle = self.root.groups[self.points[subject.cycle]]
            if subject.family:
                return path + (_path_to(cycle, subject.family) or [cycle])
            path.append(cycle)
            for family in self.families.get(subject.task, ()):
                if group := path[-1].groups.get(family):
                    path.append(group)
        return path

    def apply(self, rows: Iterable[TaskUpdate], jobs: Iterable[JobUpdate] = ()) -> None:
        for row in rows:
            self._put(row)
        for job in jobs:
            if task := self.task(job.point, job.name):
                if task.job is None or job.submit >= task.job.submit:
                    task.job = job
                if task.jobs is not None:
                    task.jobs[job.submit] = job
        self.edits += 1

    def drop_old_cycles(self, keep: Container[int] = ()) -> None:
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
            if point in keep:
                continue
            self.reshapes += 1
            del self._finished[point], self._tasks[point]
            self.points = {cycle: at for cycle, at in self.points.items() if at != point}
            for status, number in self.root.groups.pop(point).counts.items():
                self.root.counts[status] -= number

    def regrouped(self, families: Families) -> Board:
        board, tasks = Board(families), list(self.root.all_tasks())
        board.apply((task.row for task in tasks), (task.job for task in tasks if task.job))
        board._finished = dict(self._finished)
        return board

    def _put(self, row: TaskUpdate) -> None:
        path = self._make_path(row)
        task = self._tasks[row.point].get(row.name)
        if task is None:
            task = self._tasks[row.point][row.name] = TaskNode(row, len(path))
            insort(path[-1].tasks, task, key=by_order)
            self.reshapes += 1
        else:
            _count(path, task, -1)
            task.row, task.status = row, status_of(row)
        _count(path, task, 1)
        path[-1].edits += 1
        if row.in_pool and row.state in FAILED_STATES:
            self.failed[task] = None
        elif self.failed:
            self.failed.pop(task, None)

    def _make_path(self, row: TaskUpdate) -> list[Group]:
        self.points[row.cycle] = row.point
        if row.point not in self._tasks:
            self._tasks[row.point] = {}
            self.root.groups[row.point] = Group(Subject(row.cycle), 1, row.point)
        path = [self.root, self.root.groups[row.point]]
        for family in self.families.get(row.name, ()):
            groups = path[-1].groups
            if family not in groups:
                subject = Subject(row.cycle, family=family)
                groups[family] = Group(subject, len(path), order_of(family))
            path.append(groups[family])
        return path


def _count(path: list[Group], task: TaskNode, step: int) -> None:
    status, row = task.status, task.row
    for group in path:
        group.counts[status] = group.counts.get(status, 0) + step
        group.in_pool += step * row.in_pool
        if row.held:
            group.counts[RowState.HELD] += step


def _path_to(group: Group, family: str) -> list[Group]:
    if found := group.groups.get(family):
        return [group, found]
    for child in group.groups.values():
        if path := _path_to(child, family):
            return [group, *path]
    return []


def _summary(job: JobUpdate) -> JobSummary:
    return JobSummary(
        submit=job.submit,
        state=job.state,
        host=job.host,
        exit_code=job.exit_code,
        cause=job.cause,
        started_at=job.started_at,
        finished_at=job.finished_at,
        skipped=job.skipped,
    )
