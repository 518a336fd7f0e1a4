"""A run's cycles, families, tasks and jobs. This page opens the live view, and closes it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial

from rich.cells import cell_len
from rich.text import Text
from textual import on
from textual.events import Mount

from workflow.base.states import ACTIVE_STATES, FAILED_STATES
from workflow.client import AsyncRun, LiveView, Row, RowState, Subject
from workflow.tui import look
from workflow.tui.actions import Targets, name_of
from workflow.tui.detail import Detail
from workflow.tui.dialogs import Choice, Dialog
from workflow.tui.keys import KeyGroup
from workflow.tui.reports import Verdict
from workflow.tui.screens.page import CLEAR_KEY, FILTER_KEY, ListPage, Session
from workflow.tui.screens.run_page import RunPage
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, fit, line

_STATE_FILTERS: dict[str, tuple[str, Sequence[str]]] = {
    "f": ("failed", FAILED_STATES),
    "a": ("active", ACTIVE_STATES),
    "w": ("waiting", [RowState.WAITING]),
    "u": ("queued", ["queued"]),
    "h": ("held", [RowState.HELD]),
    "s": ("succeeded", [RowState.SUCCEEDED]),
    "*": ("any state", []),
}


class TreePage(RunPage, ListPage):
    BINDINGS = [
        FILTER_KEY,
        KeyGroup.FIND.key("f", "choose_state", "filter by state", "state"),
        KeyGroup.FIND.key("F", "next_failure", "next failed task", "next failed"),
        KeyGroup.FIND.key("enter", "open", "open, or fold"),
        KeyGroup.FIND.key("right", "fold(True)", "unfold"),
        KeyGroup.FIND.key("left", "fold(False)", "fold, or go to parent"),
        KeyGroup.FIND.key("+,=", "fold_all(True)", "unfold all"),
        KeyGroup.FIND.key("-", "fold_all(False)", "fold all"),
        KeyGroup.FIND.key("space", "mark", "mark, to act on several", "mark"),
        KeyGroup.FIND.key("b", "app.runs", "the list of runs", "runs"),
        # Esc is pressed too freely to close a run.
        CLEAR_KEY,
    ]
    FILTER_HINT = "name, glob, family or cycle/name, and states as in :failed · Enter selects"
    HAS_SIDE = True

    def __init__(self, session: Session, run: AsyncRun) -> None:
        super().__init__(session, LiveView(run, silence=session.silence_seconds), Subject())
        self._tasks = self.view.tree()
        self._marks: dict[Subject, None] = {}
        self._detail = Detail(self, self.view)
        self._open_view = AsyncExitStack()
        self._column = 24
        # The lines that were last drawn, each after what it was made from.
        self._made: dict[Subject, tuple[object, Text]] = {}
        # A filter was entered before there was anything to match.
        self._is_match_pending = False

    @on(Mount)
    async def _start_view(self) -> None:
        await self._open_view.enter_async_context(self.view)

    async def on_unmount(self) -> None:
        await self._open_view.aclose()

    @property
    def subject(self) -> Subject:
        return self._tasks.selected

    def targets(self) -> Targets:
        if self._marks:
            return Targets(list(self._marks), f"{len(self._marks):,} marked", self._marks.clear)
        if self.filter and not self.subject.task:
            tasks = self._tasks.matching(self.subject)
            return Targets(tasks, look.counted(len(tasks), "matching task"))
        return super().targets()

    def caption(self) -> Text:
        marks = f"  * {len(self._marks):,} marked" if self._marks else ""
        return line(("Tasks", "bold"), self.filter_caption(), (marks, "bold yellow"))

    def place(self) -> tuple[int, int]:
        return self._tasks.index, len(self._tasks)

    def select(self, index: int) -> None:
        self._tasks.move_to(index)

    def frame(self, width: int, height: int) -> Frame:
        if self._is_match_pending and self.filter:
            self.filter_entered()
        index, total = self.place()
        start = max(index - height, 0)
        near = self._tasks.rows(start, 2 * height)
        # The column only ever widens, so that the states do not jump about.
        names = (2 * row.depth + cell_len(self._label(row.subject)) + 5 for row in near)
        self._column = max(self._column, *names)
        column = min(self._column, max(width - 28, width // 2))
        before, self._made = self._made, {}

        def line_at(at: int) -> Text:
            row = near[at - start]
            # A live job's time goes on.
            is_timed = row.job is not None and row.job.finished_at is None
            source = row, column, row.subject in self._marks
            kept = None if is_timed else before.get(row.subject)
            text = kept[1] if kept and kept[0] == source else self._line(row, column)
            self._made[row.subject] = source, text
            return text

        frame = self.window.draw(line_at, total, index, (width, height), self.subject)
        if total == 1 and near[0].is_open:
            return frame._replace(
                rows=[*frame.rows, line(), look.remark(f"   {self._why_empty()}")]
            )
        return frame

    def side_content(self) -> tuple[str, Sequence[Line]]:
        return name_of(self.view, self.subject), self._detail.lines(self.subject, self.side.room)

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._tasks.filter = text

    def filter_entered(self) -> None:
        self._is_match_pending = not self.view.status.is_loaded
        self._tasks.select_first_match()
        self.rewind_side()

    async def click(self, column: int, index: int, is_double: bool) -> None:
        await super().click(column, index, is_double)
        row = self._selected_row()
        is_on_arrow = not row.subject.task and column - 2 * row.depth in (1, 2)
        if is_on_arrow and not is_double and index == self._tasks.index:
            await self.action_open()

    async def action_open(self) -> None:
        row = self._selected_row()
        if row.subject.submit:
            await self.app.run_action("show('logs')")
        else:
            self.select(self._tasks.index)
            self._tasks.set_open(row.subject, not row.is_open)

    async def action_fold(self, is_open: bool) -> None:
        row = self._selected_row()
        if not row.subject.submit and row.is_open != is_open:
            await self.action_open()
        elif not is_open:
            self._tasks.select_parent()
            self.rewind_side()

    def action_fold_all(self, is_open: bool) -> None:
        self._tasks.set_all_open(is_open)

    def action_mark(self) -> None:
        subjects = [self.subject.without_job]
        if self.filter and not self.subject.task:
            subjects = self._tasks.matching(self.subject)
        if all(subject in self._marks for subject in subjects):
            for subject in subjects:
                del self._marks[subject]
        else:
            self._marks.update(dict.fromkeys(subjects))
        self.action_move(1)

    def action_clear(self) -> None:
        if not self.filter:
            self._marks.clear()
        super().action_clear()

    async def action_choose_state(self) -> None:
        def choose(states: Sequence[str]) -> None:
            names = re.sub(r":\S*", "", self.filter).split()
            self.set_filter(" ".join([*names, *(f":{state}" for state in states)]))
            if states:
                self.filter_entered()

        choices = [Choice(k, name, partial(choose, s)) for k, (name, s) in _STATE_FILTERS.items()]
        await self.app.push_screen(Dialog("Show only", choices=choices))

    def action_next_failure(self) -> None:
        if self._tasks.select_next_failure():
            self.rewind_side()
        else:
            self.session.reports.tell(
                "next failed", Verdict.UNCHANGED, "no task on show has failed"
            )

    def _selected_row(self) -> Row:
        return self._tasks.rows(self._tasks.index, 1)[0]

    def _why_empty(self) -> str:
        if self.filter:
            return self._tasks.filter_problem or "No task matches. Esc clears the filter."
        return "No tasks." if self.view.status.is_loaded else "Reading the run…"

    def _label(self, subject: Subject) -> str:
        return subject.task or subject.family or subject.cycle or self.view.run.id

    def _line(self, row: Row, column: int) -> Text:
        subject = row.subject
        indent = line(("*", "bold yellow") if subject in self._marks else " ", "  " * row.depth)
        if subject.submit:
            return indent + look.job_line(subject.submit, row.job)
        if row.state is None:
            arrow = "▾ " if row.is_open else "▸ "
            label = line(indent, (arrow, look.FAINT), (self._label(subject), "bold"))
            return line(fit(label, column - 1), " ", look.tally(look.STATES, row.counts))
        word, (sign, style) = look.shown_state(row)
        name_style = style if row.state in (*FAILED_STATES, RowState.REMOVED) else ""
        label = line(indent, (f"{sign} ", style), (subject.task, name_style))
        is_quiet = word in (RowState.WAITING, RowState.SUCCEEDED)
        state = line((word, look.FAINT if is_quiet else style), look.flags(row))
        made = line(fit(label, column - 1), " ", state, " " * max(11 - state.cell_len, 2))
        if row.job is None:
            return made
        return line(made, (f"#{row.submit} " * (row.submit > 1), look.FAINT), look.outcome(row.job))
