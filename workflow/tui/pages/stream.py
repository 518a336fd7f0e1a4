"""A page of lines that keep coming. It follows the end, and keeps only so many."""

from __future__ import annotations

from collections.abc import Iterable

from workflow.tui import look
from workflow.tui.board import Subject
from workflow.tui.keys import Keys
from workflow.tui.pages.links import shared_keys
from workflow.tui.pages.page import Page, Size, notice
from workflow.tui.scrolling import Frame, TextWindow
from workflow.tui.text import Line, plain
from workflow.tui.watched import Watched

MOST_LINES = 10_000


class StreamPage(Page):
    def __init__(self, watched: Watched, subject: Subject) -> None:
        super().__init__(watched.desk)
        self.watched = watched
        self.subject = subject
        self.restart("Reading…")

    def restart(self, void: str) -> None:
        # What to say while there are no lines.
        self.void = void
        self.window = TextWindow(follows=True)
        self._lines: list[Line] = []
        self._shown: list[Line] = []

    def extend(self, lines: Iterable[Line]) -> None:
        new = list(lines)
        self._lines += new
        self._shown += self._matching(new)
        if (extra := len(self._lines) - MOST_LINES) > 0:
            gone = len(self._matching(self._lines[:extra]))
            del self._lines[:extra], self._shown[:gone]
            self.window.forget(gone)

    def retract(self) -> None:
        """Take back the last line, which was unfinished."""
        if self._shown and self._shown[-1] is self._lines[-1]:
            self._shown.pop()
        self._lines.pop()

    def set_search(self, text: str) -> None:
        super().set_search(text)
        self._shown = self._matching(self._lines)

    def header(self, width: int) -> list[Line]:
        return self.watched.header(width)

    def status(self) -> Line:
        state = "following" if self.window.is_following else "G follows"
        if len(self._lines) >= MOST_LINES:
            state += f", last {MOST_LINES:,} lines"
        return [*self.search_title(), (f"  {state}", look.FAINT)]

    def draw(self, size: Size) -> Frame:
        if self._shown:
            return self.window.draw(self._shown, size)
        return notice("No line matches." if self._lines else self.void)

    def move(self, rows: int) -> None:
        self.window.move(rows)

    def jump(self, fraction: float) -> None:
        self.window.jump(fraction)

    def keys(self) -> Keys:
        search = self.search_key("show only the lines that contain this")
        return {
            "Move": [*self.window.keys(), search],
            **shared_keys(self.watched, lambda: self.subject),
        }

    def _matching(self, lines: list[Line]) -> list[Line]:
        wanted = self.search.lower()
        return [line for line in lines if wanted in plain(line).lower()] if wanted else lines[:]
