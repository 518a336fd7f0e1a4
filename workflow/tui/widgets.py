"""Textual's widgets, set up to show only safe text and to repaint only what has changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import zip_longest

from rich.console import Console, ConsoleOptions, RenderResult
from rich.segment import Segment, Segments
from rich.style import Style
from rich.text import Span, Text
from textual import events, scrollbar
from textual.binding import Binding
from textual.containers import VerticalScroll
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget
from textual.widgets import Input, Static

from workflow.tui import look
from workflow.tui.scrolling import Frame
from workflow.tui.text import Line, fit, line, wrap

WHEEL_ROWS = 3
_LONGEST_ENTRY = 1000
_BLANK = line()


class Redraw(Message, bubble=False):
    """Something that a page shows has changed, other than by the user's own doing."""


class ThinScrollBar(scrollbar.ScrollBarRender):
    """Textual's own bar needs a background colour, and the terminal's is not known."""

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        for bar in super().__rich_console__(console, options):
            assert isinstance(bar, Segments)
            for text, style, _ in bar.segments:
                meta = style.meta if style else {}
                is_thumb = meta.get("@mouse.down") == "grab"
                yield Segment("┃" if is_thumb else " " * len(text), Style(dim=True, meta=meta))
                yield Segment.line()


class _Rows(Widget):
    """Paints rows with the line API, so that only those that change are painted again."""

    _rows: Sequence[Text] = ()
    _width = 1
    _base = Style()

    @property
    def room(self) -> Size:
        width, height = self.scrollable_content_region.size
        return Size(max(width, 1), max(height, 1))

    def render_lines(self, crop: Region) -> list[Strip]:
        # Both are slow to look up for every line.
        self._width, self._base = self.room.width, self.rich_style
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        row = self._rows[y] if y < len(self._rows) else _BLANK
        return _strip(row.plain, tuple(row.spans), self._width, self._base, self.app.console)

    def _set_rows(self, rows: Sequence[Text]) -> None:
        before, self._rows, width = self._rows, rows, self.size.width
        pairs = enumerate(zip_longest(before, rows, fillvalue=_BLANK))
        if changed := [Region(0, y, width, 1) for y, (old, new) in pairs if old != new]:
            self.refresh(*changed)


class Block(_Rows):
    """A few lines, wrapped to its width."""

    DEFAULT_CSS = "Block { height: auto; }"

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.auto_links = False
        # Text that is no taller than this needs no new layout.
        self.least_rows = 0
        self._lines: Sequence[Line] = ()
        self._wrapped_to = 0

    def show(self, *lines: Line) -> None:
        if lines != self._lines:
            width, height = self.size
            self._lines, self._wrapped_to = lines, width
            self._set_rows(self._wrapped(width))
            if not width or max(len(self._rows), self.least_rows) != height:
                self.refresh(layout=True)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return len(self._wrapped(width))

    def render_lines(self, crop: Region) -> list[Strip]:
        if (width := self.size.width) != self._wrapped_to:
            self._rows, self._wrapped_to = self._wrapped(width), width
        return super().render_lines(crop)

    def _wrapped(self, width: int) -> list[Text]:
        return [row for each in self._lines for row in wrap(each, width)]

    def show_rule(self, title: Text) -> None:
        width = self.size.width
        title = fit(title, min(title.cell_len, width - 4))
        rest = "─" * (width - title.cell_len - 3)
        parts = (("─ ", look.FAINT), title, " ") if title else (("───", look.FAINT),)
        self.show(line(*parts, (rest, look.FAINT)))


class TextPane(VerticalScroll, can_focus=False):
    """A Block that scrolls."""

    def __init__(self) -> None:
        self.block = Block()
        super().__init__(self.block)

    @property
    def room(self) -> Size:
        return self.scrollable_content_region.size

    def show(self, lines: Sequence[Line]) -> None:
        """For a pane whose height does not depend on its text."""
        self.block.styles.min_height = self.block.least_rows = self.room.height
        self.block.show(*lines)

    def move(self, rows: int) -> None:
        self.scroll_relative(y=rows, animate=False, immediate=True)

    def jump(self, fraction: float) -> None:
        if (y := fraction * self.max_scroll_y) != self.scroll_y:
            self.scroll_to(y=y, animate=False, immediate=True)


class LongList(_Rows, ScrollView, can_focus=False):
    """Shows a Frame. Its page scrolls it, so it only reports the mouse."""

    @dataclass
    class Moved(Message):
        rows: int

    @dataclass
    class Jumped(Message):
        fraction: float

    @dataclass
    class Clicked(Message):
        column: int
        row: int
        is_double: bool

    def show(self, frame: Frame) -> None:
        self.virtual_size = Size(0, frame.total - frame.shown + self.size.height)
        if frame.first != self.scroll_y:
            self.scroll_to(y=frame.first, animate=False, force=True)
        self._set_rows(frame.rows)

    def on_click(self, event: events.Click) -> None:
        self.post_message(self.Clicked(event.x, event.y, event.chain == 2))

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._report(event, self.Moved(WHEEL_ROWS))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._report(event, self.Moved(-WHEEL_ROWS))

    def on_scroll_down(self, event: scrollbar.ScrollDown) -> None:
        self._report(event, self.Moved(self.size.height))

    def on_scroll_up(self, event: scrollbar.ScrollUp) -> None:
        self._report(event, self.Moved(-self.size.height))

    def on_scroll_to(self, event: scrollbar.ScrollTo) -> None:
        fraction = (event.y or 0) / max(self.max_scroll_y, 1)
        self._report(event, self.Jumped(min(max(fraction, 0), 1)))

    def _report(self, event: Message, report: Message) -> None:
        event.prevent_default().stop()
        self.post_message(report)


# Scrolling by one row shows most of the same rows again.
@lru_cache(maxsize=512)
def _strip(plain: str, spans: tuple[Span, ...], width: int, base: Style, console: Console) -> Strip:
    row = fit(Text(plain, spans=list(spans), end=""), width)
    return Strip(row.render(console), width).apply_style(base)


@dataclass
class Question:
    label: str
    # Shown below it, in place of the keys.
    hint: str
    on_enter: Callable[[str], object]
    on_edit: Callable[[str], object] = lambda text: None
    on_cancel: Callable[[], object] = lambda: None


class Prompt(Input):
    """The line that is typed in. It answers at once, so that the next key finds the new state."""

    BINDINGS = [
        replace(binding, priority=True)
        for binding in Binding.make_bindings([*Input.BINDINGS, ("escape", "cancel")])
    ]
    question: Question | None = None

    def __init__(self) -> None:
        super().__init__(max_length=_LONGEST_ENTRY, select_on_focus=False, compact=True)
        self.cursor_blink = False

    def ask(self, question: Question | None) -> None:
        self.question = None
        self.clear()
        self.question = question
        label = line((f" {question.label} " if question else "", look.KEY))
        self.screen.query_one("#question", Static).update(label)
        self.screen.query_one("#asking").display = question is not None
        self.screen.query_one("#result").display = question is None
        self.screen.set_focus(self if question else None, scroll_visible=False)

    def replace(self, text: str, start: int, end: int) -> None:
        # A paste may hold escape sequences.
        super().replace("".join(c if c.isprintable() else " " for c in text), start, end)

    def watch_value(self, value: str) -> None:
        if self.question:
            self.question.on_edit(value)

    async def action_submit(self) -> None:
        question, text = self.question, self.value.strip()
        self.ask(None)
        if question:
            question.on_enter(text)

    def action_cancel(self) -> None:
        question = self.question
        self.ask(None)
        if question:
            question.on_cancel()
