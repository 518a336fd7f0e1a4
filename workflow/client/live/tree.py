"""One viewer's window on a run's cycles, families, tasks and jobs."""

from __future__ import annotations

from workflow.client.live.board import Group, TaskNode
from workflow.client.live.feed import Feed
from workflow.client.live.filtering import Filter
from workflow.client.live.outline import JobNode, Node, Outline
from workflow.client.live.records import Row, Subject


class Tree:
    """Made by `LiveView.tree`. Nothing here waits, and the run's own row is always the first.

    Its folds, filter and selection last through changes, reloads and restarts.
    """

    def __init__(self, feed: Feed) -> None:
        self._feed = feed
        self._outline = Outline(lambda: feed.board)
        feed.outlines.add(self._outline)

    def __len__(self) -> int:
        return len(self._outline.lines)

    def rows(self, start: int, count: int) -> list[Row]:
        """At most `count` rows, from the one at `start`."""
        end = max(start + count, 0)
        return [self._row(node) for node in self._outline.lines[max(start, 0) : end]]

    @property
    def selected(self) -> Subject:
        """If what was selected is no longer listed, the nearest group above it."""
        return self._outline.node.subject

    @property
    def index(self) -> int:
        """Of the selected row."""
        return self._outline.index

    def move_to(self, index: int) -> None:
        self._outline.move_to(index)

    def select(self, subject: Subject) -> None:
        """Also unfolds what hides it, and drops a filter that does."""
        self._outline.reveal(subject)

    def point_at(self, subject: Subject) -> None:
        """Select it and unfold what is above it, but leave its own fold and the filter alone."""
        self._outline.point_at(subject)

    def select_parent(self) -> None:
        outline, node = self._outline, self._outline.node
        above = [group for group in self._feed.board.above(node.subject) if group is not node]
        parent = node.task if isinstance(node, JobNode) else above[-1] if above else node
        outline.move_to(outline.lines.index(parent))

    def select_first_match(self) -> None:
        """A task or family whose whole name is in the filter comes before any other."""
        self._outline.select_first_match()

    def select_next_failure(self) -> bool:
        """False if no task that the filter lets through has failed."""
        return self._outline.select_next_failure()

    def set_open(self, subject: Subject, is_open: bool) -> None:
        """Unfold or fold a group. An open task lists its jobs."""
        if node := self._feed.board.find(subject):
            self._outline.set_open(node, is_open)

    def set_all_open(self, is_open: bool) -> None:
        """Folding takes the families, or the cycles if the families are folded already."""
        self._outline.set_all_open(is_open)

    @property
    def filter(self) -> str:
        return self._outline.filter.text

    @filter.setter
    def filter(self, text: str) -> None:
        if text.strip() != self.filter:
            self._outline.set_filter(Filter(text))
            if not self.filter:
                # What was selected under the filter stays in sight.
                self._outline.reveal(self._outline.selected)

    @property
    def filter_problem(self) -> str | None:
        """What is wrong with the filter, if it names a state that does not exist."""
        return self._outline.filter.problem

    def matching(self, subject: Subject) -> list[Subject]:
        """The tasks beneath a group that the filter lets through, folded or not."""
        node = self._feed.board.find(subject)
        tasks = self._outline.shown_in(node) if isinstance(node, Group) else []
        return [task.subject for task in tasks]

    def _row(self, node: Node) -> Row:
        if isinstance(node, Group | TaskNode):
            return node.as_row(self._outline.is_open(node))
        self._feed.keep_jobs_of(node.task)
        return node.task.as_row(submit=node.submit)
