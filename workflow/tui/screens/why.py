"""The detail pane, with the whole screen to itself."""

from __future__ import annotations

from rich.text import Text
from textual.widget import Widget

from workflow.client import LiveView, Subject
from workflow.tui import look
from workflow.tui.actions import name_of
from workflow.tui.detail import Detail
from workflow.tui.screens.page import Session
from workflow.tui.screens.run_page import RunPage
from workflow.tui.widgets import TextPane


class WhyPage(RunPage):
    def __init__(self, session: Session, view: LiveView, subject: Subject) -> None:
        super().__init__(session, view, subject.without_job)
        self._detail = Detail(self, view)
        self._pane = TextPane()

    def make_body(self) -> Widget:
        return self._pane

    def draw_body(self) -> None:
        self._pane.show(self._detail.lines(self.subject, self._pane.room))

    def caption(self) -> Text:
        return look.heading(name_of(self.view, self.subject))

    def action_move(self, rows: int) -> None:
        self._pane.move(rows)

    def action_page(self, pages: int) -> None:
        self._pane.move(pages * max(self._pane.room.height - 1, 1))

    def action_jump(self, fraction: float) -> None:
        self._pane.jump(fraction)
