"""The one widget: it shows the lines that it is given, and repaints only those that differ."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from workflow.tui.text import Line, fit


class Pane(Widget):
    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self.lines: Sequence[Line] = ()

    def show(self, lines: Sequence[Line]) -> None:
        before, self.lines = self.lines, lines
        width = self.size.width
        changed = [y for y, (old, new) in enumerate(zip_longest(before, lines)) if old != new]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        width = self.size.width
        # Everything on the screen passes through `fit`, which makes it safe.
        spans = fit(self.lines[y] if y < len(self.lines) else (), width)
        base = self.rich_style
        return Strip([Segment(text, base + Style.parse(style)) for text, style in spans], width)
