"""The tasks of a live view, by cycle and family, with counts that each change keeps up to date.

It holds the cycles that have a task in the pool, and the last few to finish. So its size follows
the pool and not the length of the run. Nothing points upwards, so a dropped cycle is freed at once.
"""

from __future__ import annotations

import re
from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from operator import attrgetter

from workflow.base.states import FAILED_STATES, FINAL_STATES, TaskState
from workflow.client.live.records import RUN, JobSummary, Row, RowState, Subject
from workflow.protocol.watch import JobUpdate, TaskUpdate

FINISHED_CYCLES = 3
_ROW_STATES = {state: RowState(state) for state in TaskState}
_DIGITS = re.compile(r"[0-9]+")

# For each task that has any, its line of first parents, outermost first and without root.
Families = Mapping[str, tuple[str, ...]]
by_order = attrgetter("order")


def order_of(name: str) -> str:
    """Puts m2 before m10."""
    return f"{_DIGITS.sub(lambda digits: digits[0].zfill(12), name.lower())} {name}"


def status_of(row: TaskUpdate) -> RowState:
    return RowState.REMOVED if row.removed else _ROW_STATES[row.state]


class TaskNode:
    __slots__ = ("_shown", "depth", "job", "jobs", "order", "row", "status")

    def __init__(self, row: TaskUpdate, depth: int = 0, order: str = "") -> None:
        self.row = row
        self.status = status_of(row)
        self.order = order or order_of(row.name)
        self.depth = depth
        self.job: JobUpdate | None = None
        # All of its jobs by submit number, kept only once a tree has listed them.
        self.jobs: dict[int, JobUpdate] | None = None
        # The last Row, after what it was made from. All viewers share it.
        self._shown: tuple[object, Row] | None = None

    @property
    def subject(self) -> Subject:
        return Subject(self.row.cycle, self.row.name)

    def as_row(self, is_open: bool = False, submit: int | None = None) -> Row:
        """With `submit`, the row of that job."""
        row, wanted = self.row, submit or self.row.submit
        job = self.job if self.job and self.job.submit == wanted else (self.jobs or {}).get(wanted)
        source = row, job, is_open, submit
        if self._shown is None or self._shown[0] != source:
            self._shown = source, self._make_row(job, is_open, submit)
        return self._shown[1]

    def _make_row(self, job: JobUpdate | None, is_open: bool, submit: int | None) -> Row:
        row = self.row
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

    @classmethod
    def of(cls, families: Families, rows: Iterable[TaskUpdate]) -> Board:
        """As `apply` on a new board, but far quicker for many rows."""
        board, latest = cls(families), {(row.point, row.name): row for row in rows}
        board._fill(list(map(TaskNode, latest.values())))
        return board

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
        board, tasks = Board(families), []
        # The failed come first, so that they keep their order.
        for old in dict.fromkeys([*self.failed, *self.root.all_tasks()]):
            tasks.append(task := TaskNode(old.row, order=old.order))
            task.job = old.job
        board._fill(tasks)
        board._finished = dict(self._finished)
        return board

    def _fill(self, tasks: list[TaskNode]) -> None:
        """For an empty board. Siblings are sorted and counted together."""
        siblings: dict[object, list[TaskNode]] = defaultdict(list)
        for task in tasks:
            siblings[task.row.point, self.families.get(task.row.name, ())].append(task)
        for members in siblings.values():
            path = self._make_path(members[0].row)
            path[-1].tasks = sorted(members, key=by_order)
            by_name = self._tasks[members[0].row.point]
            for task in members:
                by_name[task.row.name], task.depth = task, len(path)
            counts = Counter([task.status for task in members])
            counts[RowState.HELD] = sum([task.row.held for task in members])
            in_pool = sum([task.row.in_pool for task in members])
            for group in path:
                group.in_pool += in_pool
                for status, number in counts.items():
                    group.counts[status] = group.counts.get(status, 0) + number
        self.failed = {task: None for task in tasks if _holds_up(task.row)}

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
        if _holds_up(row):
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


def _holds_up(row: TaskUpdate) -> bool:
    return row.in_pool and row.state in FAILED_STATES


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
