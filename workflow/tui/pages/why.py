"""The detail pane, with the whole screen to itself."""

from __future__ import annotations

from workflow.tui.board import Subject
from workflow.tui.detail import Detail
from workflow.tui.keys import Keys
from workflow.tui.pages.links import shared_keys
from workflow.tui.pages.page import Page, Size
from workflow.tui.scrolling import Frame, TextWindow
from workflow.tui.text import Line
from workflow.tui.watched import Watched


class WhyPage(Page):
    def __init__(self, watched: Watched, subject: Subject) -> None:
        super().__init__(watched.desk)
        self._watched = watched
        self._subject = subject
        self._detail = Detail(watched)
        self._window = TextWindow()

    def header(self, width: int) -> list[Line]:
        return self._watched.header(width)

    def title(self) -> Line:
        return [(self._watched.name_of(self._subject), "bold")]

    def draw(self, size: Size) -> Frame:
        return self._window.draw(self._detail.lines(self._subject, size), size)

    def keys(self) -> Keys:
        return {**shared_keys(self._watched, lambda: self._subject), "Move": self._window.keys()}

    def move(self, rows: int) -> None:
        self._window.move(rows)

    def jump(self, fraction: float) -> None:
        self._window.jump(fraction)
