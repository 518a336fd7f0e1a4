"""A run's cycles, families, tasks and jobs."""

from __future__ import annotations

from functools import partial

from platforms.wording import counted
from workflow.pool.model.rows import JobRow
from workflow.rundir.paths import RunDir
from workflow.tui import look, stored
from workflow.tui.actions import Targets
from workflow.tui.background import Lookup
from workflow.tui.board import Brief, Group, Subject, Task
from workflow.tui.desk import Desk
from workflow.tui.detail import Detail, job_line, outcome, tags
from workflow.tui.dialogs import Dialog
from workflow.tui.filtering import Filter
from workflow.tui.keys import Key, Keys
from workflow.tui.outline import Job, Node, Outline
from workflow.tui.pages.links import shared_keys
from workflow.tui.pages.logs import LogPage
from workflow.tui.pages.page import ListPage, Side, Size
from workflow.tui.scrolling import Frame, TextWindow
from workflow.tui.text import Line, Span, fit, width_of
from workflow.tui.watched import Watched
from workflow.tui.worker import Worker

_STATE_FILTERS = {
    "f": ("failed", look.FAILURES),
    "a": ("active", ("preparing", "submitted", "running")),
    "w": ("waiting", ("waiting",)),
    "u": ("queued", ("queued",)),
    "h": ("held", ("held",)),
    "s": ("succeeded", ("succeeded",)),
    "*": ("any state", ()),
}
_FILTER_HINT = "name, glob, family or cycle/name, and states as in :failed · Enter selects"


class TreePage(ListPage):
    has_side = True
    # Esc is pressed too freely to close a run.
    has_way_back = False

    def __init__(self, desk: Desk, run: RunDir, worker: Worker | None = None) -> None:
        super().__init__(desk)
        self.watched = Watched(desk, run, worker or Worker())
        self.outline = Outline(lambda: self.watched.board)
        self._detail = Detail(self.watched)
        self._jobs: dict[Subject, Lookup[list[JobRow]]] = {}
        self._column = 24
        # A filter was entered before there was anything to match.
        self._owes_match = False

    def header(self, width: int) -> list[Line]:
        return self.watched.header(width)

    def title(self) -> Line:
        marked = len(self.outline.marks)
        marks = [(f"  * {marked:,} marked", "bold yellow")] if marked else []
        return [("Tasks", "bold"), *self.search_title(), *marks]

    def place(self) -> tuple[int, int]:
        return self.outline.index, len(self.outline.lines)

    def select(self, index: int) -> None:
        self.outline.move_to(index)

    def draw(self, size: Size) -> Frame:
        if self._owes_match and self.outline.filter:
            self._select_match()
        outline, (index, total) = self.outline, self.place()
        nodes, selected = outline.lines, outline.selected
        self.watched.feed.kept_point = None if selected.kind == "run" else selected.point
        self._jobs = {
            task: jobs for task, jobs in self._jobs.items() if task in outline.opened_tasks
        }
        # The column only ever widens, so that the states do not jump about.
        near = nodes[max(index - size[1], 0) : index + size[1]]
        self._column = max(self._column, *(width_of(self._label(node)) + 2 for node in near))
        column = min(self._column, max(size[0] - 28, size[0] // 2))
        line_at = partial(self._line, nodes, column)
        frame = self.window.draw(line_at, total, index, size, selected)
        if total == 1 and outline.is_open(self.watched.board.root):
            return frame._replace(rows=[*frame.rows, [], [("   ", ""), (self._void(), look.FAINT)]])
        return frame

    def side(self, size: Size) -> Side:
        subject = self._selected()
        return Side(self.watched.name_of(subject), self._detail.lines(subject, size))

    def keys(self) -> Keys:
        outline = self.outline
        return {
            "Find": [
                self.search_key(_FILTER_HINT, self._select_match),
                Key("f", "filter by state", self._choose_state, "state", 5),
                Key("F", "next failed task", self._next_failure, "next failed", 6),
                Key("enter", "open, or fold", self.open),
                Key("right", "unfold", partial(self._fold, True)),
                Key("left", "fold, or go to parent", partial(self._fold, False)),
                Key("+ =", "unfold all", partial(outline.set_all_open, True)),
                Key("-", "fold all", partial(outline.set_all_open, False)),
                Key("space", "mark, to act on several", self._mark, "mark", 4),
                Key("b", "the list of runs", self._show_runs, "runs", 7),
            ],
            **shared_keys(self.watched, self._selected, self._targets),
            "Move": self.movement_keys(),
        }

    def open(self) -> None:
        node = self.outline.node
        if isinstance(node, Job):
            self.desk.push(LogPage(self.watched, node.subject))
        else:
            self.select(self.outline.index)
            self.outline.set_open(node, not self.outline.is_open(node))

    def click(self, column: int, row: int, is_double: bool) -> None:
        super().click(column, row, is_double)
        node = self.outline.node
        is_on_arrow = isinstance(node, Group) and column - 2 * node.depth in (1, 2)
        if is_on_arrow and not is_double and self.window.top + row == self.outline.index:
            self.open()

    def set_search(self, text: str) -> None:
        super().set_search(text)
        if self.search != self.outline.filter.text:
            self.outline.set_filter(Filter(text))

    def clear(self) -> bool:
        if super().clear():
            self.outline.reveal(self.outline.selected)
        else:
            self.outline.marks.clear()
        return True

    def close(self) -> None:
        self.watched.close()

    def _selected(self) -> Subject:
        return self.outline.node.subject

    def _targets(self) -> Targets:
        """Under a filter, a group stands for only those of its tasks that match."""
        outline, board = self.outline, self.watched.board
        chosen = list(outline.marks) or [self._selected().whole]
        label = f"{len(chosen):,} marked" if outline.marks else self.watched.name_of(chosen[0])
        if (
            outline.filter
            and not outline.marks
            and isinstance(node := board.find(chosen[0]), Group)
        ):
            chosen = [task.subject for task in outline.shown_in(node)]
            label = f"{counted(len(chosen), 'matching task')}"
        return Targets(chosen, label, outline.marks.clear)

    def _mark(self) -> None:
        outline, node = self.outline, self.outline.node
        subjects = [node.subject.whole]
        if outline.filter and isinstance(node, Group):
            subjects = [task.subject for task in outline.shown_in(node)]
        if all(subject in outline.marks for subject in subjects):
            for subject in subjects:
                del outline.marks[subject]
        else:
            outline.marks.update(dict.fromkeys(subjects))
        self.move(1)

    def _fold(self, is_open: bool) -> None:
        outline, node = self.outline, self.outline.node
        if not isinstance(node, Job) and outline.is_open(node) != is_open:
            self.open()
        elif not is_open:
            above = [group for group in self.watched.board.above(node.subject) if group is not node]
            parent = node.task if isinstance(node, Job) else above[-1] if above else node
            self.move(outline.lines.index(parent) - outline.index)

    def _select_match(self) -> None:
        self._owes_match = not self.watched.feed.is_loaded
        self.outline.select_first_match()
        self.side_window = TextWindow()

    def _choose_state(self) -> None:
        def choose(states: tuple[str, ...]) -> None:
            self.set_search(self.outline.filter.with_states(states).text)
            if states:
                self._select_match()

        choices = [Key(key, name, partial(choose, s)) for key, (name, s) in _STATE_FILTERS.items()]
        self.desk.ask(Dialog("Show only", choices=choices))

    def _next_failure(self) -> None:
        if self.outline.select_next_failure():
            self.side_window = TextWindow()
        else:
            self.desk.messages.tell("next failed", "unchanged", "no task on show has failed")

    def _show_runs(self) -> None:
        from workflow.tui.pages.runs import RunsPage

        self.desk.pop_to(self.desk.pages.index(self))
        if not self.desk.pages:
            self.desk.push(RunsPage(self.desk, self.watched.run))

    def _void(self) -> str:
        if self.outline.filter:
            return self.outline.filter.problem or "No task matches. Esc clears the filter."
        return "No tasks." if self.watched.feed.is_loaded else "Reading the run…"

    def _label(self, node: Node) -> list[Span]:
        subject = node.subject
        mark = ("*", "bold yellow") if subject in self.outline.marks else (" ", "")
        indent = [mark, ("  " * node.depth, "")]
        if isinstance(node, Job):
            return indent
        if isinstance(node, Task):
            sign, style = look.sign(node.status)
            name_style = style if node.status in (*look.FAILURES, "removed") else ""
            return [*indent, (f"{sign} ", style), (subject.name, name_style)]
        name = subject.name or subject.cycle or self.watched.run.id
        return [*indent, ("▾ " if self.outline.is_open(node) else "▸ ", look.FAINT), (name, "bold")]

    def _line(self, nodes: list[Node], column: int, index: int) -> Line:
        node = nodes[index]
        if isinstance(node, Job):
            return [*self._label(node), *job_line(node.submit, self._job(node))]
        label = [*fit(self._label(node), column - 1), (" ", "")]
        if isinstance(node, Group):
            return [*label, *look.counts(node.counts)]
        is_quiet = node.status in ("waiting", "succeeded")
        state = [(node.status, look.FAINT if is_quiet else look.sign(node.status)[1]), *tags(node)]
        job = node.job if node.job and node.job.submit == node.row.submit else None
        tries = [(f"#{job.submit} ", look.FAINT)] if job and job.submit > 1 else []
        gap = " " * max(11 - width_of(state), 2)
        return [*label, *state, (gap, ""), *tries, *(outcome(job) if job else ())]

    def _job(self, node: Job) -> Brief | None:
        task = node.task
        if task.job and task.job.submit == node.submit:
            return task.job
        lookup = self._jobs.setdefault(task.subject, Lookup(self.desk.post))
        fetch = partial(stored.jobs_of, self.watched.run, task.subject)
        jobs = lookup.get(task.subject, fetch, task.job) or ()
        return next((Brief.of(job) for job in jobs if job.submit == node.submit), None)
