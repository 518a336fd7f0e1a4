"""A page of lines that keep coming. It follows the end, and keeps only so many."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from rich.text import Text
from textual.widget import Widget
from textual.worker import Worker

from workflow.client import LiveView, Subject
from workflow.client.live.worker import describe_error
from workflow.tui import look
from workflow.tui.lookup import RETRY_SECONDS
from workflow.tui.screens.page import FILTER_KEY, Session, notice
from workflow.tui.screens.run_page import RunPage
from workflow.tui.scrolling import TextWindow
from workflow.tui.text import Line
from workflow.tui.widgets import LongList

MOST_LINES = 10_000
_BATCH_SECONDS = 0.01


class StreamPage(RunPage):
    BINDINGS = [FILTER_KEY]
    FILTER_HINT = "show only the lines that contain this"

    def __init__(self, session: Session, view: LiveView, subject: Subject) -> None:
        super().__init__(session, view, subject)
        self._list = LongList()
        self._reader: Worker[None] | None = None
        self._lines: list[Line] = []
        # Those that pass the filter.
        self._shown: list[Line] = []
        self._clear("Reading…")

    async def read(self) -> None:
        """Add lines for as long as they come. After an error it is called again."""
        raise NotImplementedError

    def start_reading(self) -> None:
        self._clear("Reading…")
        if self._reader:
            self._reader.cancel()
        self._reader = self.run_worker(self._keep_reading)

    async def add(self, lines: Iterable[Line], if_empty: str) -> None:
        new = list(lines)
        self._if_empty = if_empty
        self._lines += new
        self._shown += self._matching(new)
        if (extra := len(self._lines) - MOST_LINES) > 0:
            gone = len(self._matching(self._lines[:extra]))
            del self._lines[:extra], self._shown[:gone]
            self._window.forget(gone)
        self.on_redraw()
        await asyncio.sleep(_BATCH_SECONDS)

    def remove_last(self) -> None:
        if self._shown and self._shown[-1] is self._lines[-1]:
            self._shown.pop()
        self._lines.pop()

    def set_filter(self, text: str) -> None:
        super().set_filter(text)
        self._shown = self._matching(self._lines)

    def following_caption(self) -> Text:
        state = "following" if self._window.is_following else "G follows"
        if len(self._lines) >= MOST_LINES:
            state += f", last {MOST_LINES:,} lines"
        return self.filter_caption() + look.remark(f"  {state}")

    def make_body(self) -> Widget:
        return self._list

    def draw_body(self) -> None:
        if self._shown:
            self._list.show(self._window.draw(self._shown, self._list.room))
        else:
            self._list.show(notice("No line matches." if self._lines else self._if_empty))

    def action_move(self, rows: int) -> None:
        self._window.move(rows)
        self.draw_soon()

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self._list.room.height - 1, 1))

    def action_jump(self, fraction: float) -> None:
        self._window.jump(fraction)
        self.draw_soon()

    def on_long_list_moved(self, message: LongList.Moved) -> None:
        self.action_move(message.rows)

    def on_long_list_jumped(self, message: LongList.Jumped) -> None:
        self.action_jump(message.fraction)

    async def _keep_reading(self) -> None:
        while True:
            try:
                await self.read()
                return
            except Exception as error:
                self._clear(describe_error(error))
                self.on_redraw()
            await asyncio.sleep(RETRY_SECONDS)

    def _clear(self, if_empty: str) -> None:
        self._if_empty = if_empty
        self._window = TextWindow(follows=True)
        self._lines, self._shown = [], []

    def _matching(self, lines: list[Line]) -> list[Line]:
        wanted = self.filter.lower()
        return [each for each in lines if wanted in each.plain.lower()] if wanted else lines[:]
