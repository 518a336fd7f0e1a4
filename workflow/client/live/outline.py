"""The board as a list of lines: what one viewer has folded, filtered and selected.

The list is made of whole slices of the board's own lists, and only when its shape has changed.
All that the user has chosen is kept as Subjects, so it survives a new board.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import chain
from typing import NamedTuple

from workflow.client.live.board import Board, Group, TaskNode, by_order
from workflow.client.live.filtering import Filter, matcher
from workflow.client.live.records import RUN, RowState, Subject

_FAILURES = (RowState.FAILED, RowState.SUBMIT_FAILED)


class JobNode(NamedTuple):
    task: TaskNode
    submit: int

    @property
    def subject(self) -> Subject:
        return Subject(self.task.row.cycle, self.task.row.name, self.submit)


Node = Group | TaskNode | JobNode


class Outline:
    def __init__(self, board: Callable[[], Board]) -> None:
        self.selected = RUN
        self.filter = Filter()
        self.opened_tasks: set[Subject] = set()
        self._board = board
        # What the user has opened or folded, with no filter and with the present one.
        self._folds: dict[Subject, bool] = {}
        self._filter_folds: dict[Subject, bool] = {}
        self._matches: dict[Group, tuple[int, list[TaskNode]]] = {}
        self._lines: list[Node] = []
        self._index = 0
        # A task that was selected under a filter stays, even once its state no longer matches.
        self._is_pinned = False
        self._made_from: object = None

    @property
    def lines(self) -> list[Node]:
        board = self._board()
        depends_on_states = self.filter.states or self.opened_tasks
        source = board, board.reshapes, board.edits if depends_on_states else 0
        if source != self._made_from:
            self._made_from = source
            self._make_lines(board)
        return self._lines

    @property
    def index(self) -> int:
        return min(len(self.lines) - 1, self._index)

    @property
    def node(self) -> Node:
        index = self.index
        return self._lines[index]

    def move_to(self, index: int) -> None:
        self._index = max(0, min(index, len(self.lines) - 1))
        self.selected = self._lines[self._index].subject
        self._is_pinned = True

    def reveal(self, subject: Subject) -> None:
        """Select it, unfolding what hides it and dropping a filter that does."""
        board = self._board()
        task = board.find_task(subject)
        if task and not self.shown_of([task]):
            self.set_filter(Filter())
        self._folds_in_use.update((group.subject, True) for group in board.above(subject))
        self.selected, self._is_pinned, self._made_from = subject, True, None

    def point_at(self, subject: Subject) -> None:
        above = (group.subject for group in self._board().above(subject))
        self._folds_in_use.update((group, True) for group in above if group != subject)
        if subject.submit:
            self.opened_tasks.add(subject.without_job)
        self.selected, self._is_pinned, self._made_from = subject, True, None

    def is_open(self, node: Group | TaskNode) -> bool:
        subject = node.subject
        if isinstance(node, TaskNode):
            return subject in self.opened_tasks
        if subject in self._folds_in_use:
            return self._folds_in_use[subject]
        if node.depth != 1 or node.in_pool or self.filter:
            return True
        # A finished cycle folds itself, but never with the user inside, and never the last one.
        is_inside = self.selected != subject and self.selected.cycle == subject.cycle
        root = self._board().root
        return is_inside or (not root.in_pool and node.order == max(root.groups))

    def set_open(self, node: Group | TaskNode, is_open: bool) -> None:
        if isinstance(node, Group):
            self._folds_in_use[node.subject] = is_open
        elif is_open:
            self.opened_tasks.add(node.subject)
        else:
            self.opened_tasks.discard(node.subject)
        self._made_from = None

    def set_all_open(self, is_open: bool) -> None:
        """Folding takes the families, or the cycles if the families are folded already."""
        root = self._board().root
        cycles = list(root.groups.values())
        families = [family for cycle in cycles for family in _families_in(cycle)]
        if is_open:
            groups = [root, *cycles, *families]
        else:
            groups = families if any(map(self.is_open, families)) else cycles
            self.opened_tasks.clear()
        for group in groups:
            self.set_open(group, is_open)

    def set_filter(self, wanted: Filter) -> None:
        self.filter, self._is_pinned, self._made_from = wanted, False, None
        self._matches, self._filter_folds = {}, {}

    def shown_of(self, tasks: list[TaskNode]) -> list[TaskNode]:
        """Those of some siblings that the filter lets through."""
        if not tasks or not self.filter:
            return tasks
        row = tasks[0].row
        return self.filter.select(tasks, row.cycle, self._board().families.get(row.name, ()))

    def shown_in(self, group: Group) -> list[TaskNode]:
        """Every task beneath a group that the filter lets through, folded or not."""
        found = []
        for child in sorted(group.groups.values(), key=by_order):
            found += self.shown_in(child)
        return found + self._own_matches(group)

    def select_first_match(self) -> None:
        """A task or family whose whole name was typed comes before those that only contain it.

        A family stands for all its members, so an action never falls on just the first of them.
        """
        board = self._board()
        if not (tasks := self.shown_in(board.root)):
            return
        names = {name for _, name in self.filter.names}
        tests = [matcher(name) for name in names if name]

        def is_named(name: str) -> bool:
            return name.lower() in names

        def is_matched(name: str) -> bool:
            return any(test(name.lower()) for test in tests)

        def candidates(wanted: Callable[[str], bool]) -> Iterator[Subject]:
            yield from (task.subject for task in tasks if wanted(task.row.name))
            for task in tasks:
                families = filter(wanted, board.families.get(task.row.name, ()))
                yield from (Subject(task.row.cycle, family=family) for family in families)

        self.reveal(next(chain(candidates(is_named), candidates(is_matched)), tasks[0].subject))

    def select_next_failure(self) -> bool:
        root, here = self._board().root, self._board().find(self.selected.without_job)
        failed = [task for task in self.shown_in(root) if task.status in _FAILURES]
        if failed:
            after = failed.index(here) + 1 if isinstance(here, TaskNode) and here in failed else 0
            self.reveal(failed[after % len(failed)].subject)
        return bool(failed)

    @property
    def _folds_in_use(self) -> dict[Subject, bool]:
        return self._filter_folds if self.filter else self._folds

    def _make_lines(self, board: Board) -> None:
        def is_kept(subject: Subject) -> bool:
            return subject == RUN or subject.cycle in board.points

        if board.root.groups:
            self._folds = {each: fold for each, fold in self._folds.items() if is_kept(each)}
            self.opened_tasks = set(filter(is_kept, self.opened_tasks))
        opened: dict[Group, list[TaskNode]] = {}
        pinned = [self.selected.without_job] if self._is_pinned and self.filter else []
        for subject in {*self.opened_tasks, *pinned}:
            if task := board.find_task(subject):
                opened.setdefault(board.above(subject)[-1], []).append(task)
        self._lines, visited = [], set[Group]()
        self._add(board.root, opened, visited)
        self._matches = {group: self._matches[group] for group in visited & self._matches.keys()}
        self._find_selection(board)

    def _add(self, group: Group, opened: dict[Group, list[TaskNode]], visited: set[Group]) -> None:
        lines = self._lines
        lines.append(group)
        is_open, start = self.is_open(group), len(lines)
        if not is_open and not self.filter:
            return
        visited.add(group)
        for child in sorted(group.groups.values(), key=by_order):
            self._add(child, opened, visited)
        tasks, done = self._own_matches(group), 0
        for task in sorted(opened.get(group, ()), key=by_order):
            at = bisect_left(tasks, task.order, key=by_order)
            matches = tasks[at : at + 1] == [task]
            if matches or (self._is_pinned and task.subject == self.selected.without_job):
                lines += [*tasks[done:at], task]
                if self.is_open(task):
                    lines += [JobNode(task, submit) for submit in range(task.row.submit, 0, -1)]
                done = at + matches
        lines += tasks[done:] if done else tasks
        if self.filter and len(lines) == start and group.depth:
            lines.pop()
        elif not is_open:
            del lines[start:]

    def _own_matches(self, group: Group) -> list[TaskNode]:
        if not self.filter:
            return group.tasks
        stamp = group.edits if self.filter.states else len(group.tasks)
        if group not in self._matches or self._matches[group][0] != stamp:
            self._matches[group] = stamp, self.shown_of(group.tasks)
        return self._matches[group][1]

    def _find_selection(self, board: Board) -> None:
        """If it has gone, select its group: an action must never fall on some other task."""
        wanted = self.selected
        node = board.find(wanted)
        job = JobNode(node, wanted.submit) if isinstance(node, TaskNode) and wanted.submit else None
        for candidate in (job, node, *reversed(board.above(wanted))):
            if candidate is not None and candidate in self._lines:
                self._index = self._lines.index(candidate)
                return


def _families_in(group: Group) -> list[Group]:
    return [each for child in group.groups.values() for each in (child, *_families_in(child))]
