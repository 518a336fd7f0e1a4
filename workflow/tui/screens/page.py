"""What every page has: a header, a titled body, the latest result or a prompt, and the keys."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.geometry import Size
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Static

from workflow.tui import keys, look
from workflow.tui.dialogs import TOO_SMALL, Dialog
from workflow.tui.keys import MOVE_KEYS, KeyGroup
from workflow.tui.reports import Reports
from workflow.tui.scrolling import Frame, ListWindow
from workflow.tui.text import Line, fit, line, wrap
from workflow.tui.widgets import Block, LongList, Prompt, Question, TextPane

FILTER_KEY = KeyGroup.FIND.key("/", "filter", "filter", "filter")
# For a page that Esc does not leave.
CLEAR_KEY = KeyGroup.ANYWHERE.key("escape", "clear", "back, or clear")
_RESULT_ROWS = 3
# Changes and answers are drawn at most this often. A key is drawn at once.
CHANGE_SECONDS = 0.05


class Session(NamedTuple):
    """What all pages share."""

    reports: Reports
    # How many seconds without an answer make a run disconnected.
    silence_seconds: float


class Page(Screen[None], inherit_bindings=False):
    """Keys and answers change a page's state. Drawing then brings its widgets up to date."""

    BINDINGS = [
        *MOVE_KEYS,
        KeyGroup.ANYWHERE.key("escape", "back", "back, or clear", "back"),
        KeyGroup.ANYWHERE.key("m", "results", "results of your actions"),
        KeyGroup.ANYWHERE.key("?", "help", "these keys", "keys"),
    ]
    FILTER_HINT: ClassVar[str] = ""
    HAS_SIDE: ClassVar[bool] = False

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.prompt = Prompt()
        self.side = TextPane()
        # What the user has typed after `/`.
        self.filter = ""
        self._sizes: list[Size] = []
        self._drawn_at = 0.0
        self._next_draw: asyncio.TimerHandle | None = None

    def make_body(self) -> Widget:
        raise NotImplementedError

    def draw_body(self) -> None:
        raise NotImplementedError

    def header(self, width: int) -> list[Text]:
        raise NotImplementedError

    def caption(self) -> Text:
        raise NotImplementedError

    def side_content(self) -> tuple[str, Sequence[Line]]:
        """The title and the lines of the pane that tells of the selection."""
        return "", ()

    def set_filter(self, text: str) -> None:
        self.filter = text.strip()

    def filter_entered(self) -> None:
        """Called when Enter is pressed on a filter that is not empty."""

    def filter_caption(self) -> Text:
        return line((f"  / {self.filter}" * bool(self.filter), "yellow"))

    def compose(self) -> ComposeResult:
        yield Block("header")
        with Container(id="body"):
            yield Vertical(Block("caption").add_class("rule"), self.make_body(), id="main")
            if self.HAS_SIDE:
                yield Static("┬" + "\n│" * 500, id="divider")
                yield Vertical(Block("side-caption").add_class("rule"), self.side, id="side")
        yield Block("result")
        yield Horizontal(Static(id="question"), self.prompt, id="asking")
        yield Block("footer")
        yield Static(TOO_SMALL, id="too-small")

    def on_mount(self) -> None:
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._fit_layout())

    def on_screen_resume(self) -> None:
        self.draw_soon()

    def on_redraw(self) -> None:
        self.draw_soon(CHANGE_SECONDS)

    def draw_soon(self, rest_seconds: float = 0.0) -> None:
        """Draw once, at least this long after the last time, however often this is called."""
        due = self._drawn_at + rest_seconds
        if self._next_draw is None or due < self._next_draw.when():
            if self._next_draw:
                self._next_draw.cancel()
            self._next_draw = asyncio.get_running_loop().call_at(due, self.call_later, self._draw)

    def _fit_layout(self) -> None:
        """What is drawn depends on the sizes of the panes."""
        sizes = [pane.size for pane in self.query("#main, #side")]
        if sizes != self._sizes:
            self._sizes = sizes
            self.draw_soon()

    def _draw(self) -> None:
        self._next_draw, self._drawn_at = None, asyncio.get_running_loop().time()
        width = self.size.width
        if not self.is_running or not self.is_current or not width:
            return
        self.draw_body()
        self._block("header").show(*(fit(each, width) for each in self.header(width)))
        self._block("caption").show_rule(self.caption())
        if self.HAS_SIDE:
            title, lines = self.side_content()
            self._block("side-caption").show_rule(look.heading(title))
            self.side.show(lines)
        if question := self.prompt.question:
            self._block("footer").show(fit(look.remark(f" {question.hint}"), width))
        else:
            self._block("result").show(*self._result_rows(width))
            self._block("footer").show(keys.footer(keys.hints_of(self), width))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.prompt.question is None

    def action_filter(self) -> None:
        def enter(text: str) -> None:
            self.set_filter(text)
            if text:
                self.filter_entered()

        restore = partial(self.set_filter, self.filter)
        self.prompt.ask(Question("/", self.FILTER_HINT, enter, self.set_filter, restore))

    def action_clear(self) -> None:
        self.session.reports.dismiss()
        self.set_filter("")

    def action_back(self) -> None:
        if not self.filter:
            self.dismiss()
        self.action_clear()

    async def action_results(self) -> None:
        await self.app.push_screen(Dialog("Results, latest first", self.session.reports.history()))

    async def action_help(self) -> None:
        await self.app.push_screen(Dialog("Keys", keys.help_lines(self, self.app.size.width - 6)))

    def _block(self, name: str) -> Block:
        return self.query_one(f"#{name}", Block)

    def _result_rows(self, width: int) -> list[Text]:
        lines = self.session.reports.latest()[: _RESULT_ROWS + 1]
        rows = [row for each in lines for row in wrap(each, width - 1)]
        if len(rows) > _RESULT_ROWS:
            more = line(("  m shows all ", look.KEY))
            rows[_RESULT_ROWS - 1 :] = [fit(rows[_RESULT_ROWS - 1], width - len(more)) + more]
        return rows or [look.remark("─" * width)]


class ListPage(Page):
    """A page of rows, of which one is selected."""

    BINDINGS = [
        KeyGroup.MOVE.key("]", "scroll_side(3)", "scroll the detail down"),
        KeyGroup.MOVE.key("[", "scroll_side(-3)", "scroll the detail up"),
    ]

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.list = LongList()
        self.window = ListWindow()

    def place(self) -> tuple[int, int]:
        """The index of the selected row, and how many rows there are."""
        raise NotImplementedError

    def select(self, index: int) -> None:
        raise NotImplementedError

    def frame(self, width: int, height: int) -> Frame:
        raise NotImplementedError

    async def action_open(self) -> None:
        """Enter, or a double click."""

    def make_body(self) -> Widget:
        return self.list

    def draw_body(self) -> None:
        self.list.show(self.frame(*self.list.room))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        is_offered = self.HAS_SIDE or action != "scroll_side"
        return is_offered and super().check_action(action, parameters)

    def action_move(self, rows: int) -> None:
        self.go_to(self.place()[0] + rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(self.list.room.height - 1, 1))

    def action_jump(self, fraction: float) -> None:
        self.go_to(round(fraction * self.place()[1]))

    def action_scroll_side(self, rows: int) -> None:
        self.side.move(rows)

    def on_long_list_moved(self, message: LongList.Moved) -> None:
        self.action_move(message.rows)

    def on_long_list_jumped(self, message: LongList.Jumped) -> None:
        self.action_jump(message.fraction)

    async def on_long_list_clicked(self, message: LongList.Clicked) -> None:
        if not self.prompt.question:
            await self.click(message.column, self.window.top + message.row, message.is_double)
            self.draw_soon()

    async def click(self, column: int, index: int, is_double: bool) -> None:
        # The first click of the two has selected it, and may have scrolled the list.
        if is_double:
            await self.action_open()
        elif index < self.place()[1]:
            self.go_to(index)

    def go_to(self, index: int) -> None:
        if total := self.place()[1]:
            self.select(max(0, min(index, total - 1)))
            self.rewind_side()
            self.draw_soon()

    def rewind_side(self) -> None:
        if self.HAS_SIDE:
            self.side.jump(0)


def notice(text: str) -> Frame:
    """In place of a list that has nothing to show."""
    return Frame([line(), *(look.remark(f" {each}") for each in text.split("\n"))])
