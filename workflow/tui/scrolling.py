"""Which part of a long list is in view. Only those lines are ever made or wrapped."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rich.text import Text

from workflow.tui.text import Line, fit, line, wrap

# Rows that stay in view beyond the selected one.
_MARGIN = 2


class Frame(NamedTuple):
    """The rows in view, and for the scroll bar which of the whole list's lines they are."""

    rows: Sequence[Text] = ()
    first: int = 0
    shown: int = 0
    total: int = 0


class ListWindow:
    """One row to a line, around a selected one that keeps its place on the screen."""

    def __init__(self) -> None:
        self.top = 0
        self._last: tuple[object, int] = None, 0

    def draw(
        self,
        line_at: Callable[[int], Text],
        total: int,
        index: int,
        size: tuple[int, int],
        selected: object,
    ) -> Frame:
        """If the same thing is `selected` at a new index, lines have come or gone above it."""
        width, height = size
        if selected is not None and selected == self._last[0] and self.top:
            self.top += index - self._last[1]
        self._last = selected, index
        margin = min(_MARGIN, (height - 1) // 2)
        self.top = max(index + margin + 1 - height, min(self.top, index - margin))
        self.top = max(0, min(self.top, total - height))
        rows = [
            line((fit(line_at(at), width).plain, "reverse")) if at == index else line_at(at)
            for at in range(self.top, min(self.top + height, total))
        ]
        return Frame(rows, self.top, len(rows), total)


class TextWindow:
    """Wrapped lines. One that `follows` stays at the end until the user leaves it."""

    def __init__(self, follows: bool = False) -> None:
        self.is_following = follows
        self._follows = follows
        # The line at the top, and which of its rows.
        self._top = 0, 0
        self._lines: Sequence[Line] = ()
        self._width = self._height = 1

    def draw(self, lines: Sequence[Line], size: tuple[int, int]) -> Frame:
        self._lines, (self._width, self._height) = lines, size
        end = self._last_top()
        first, skip = self._top = end if self.is_following else min(self._top, end)
        rows: list[Text] = []
        index = first
        while index < len(lines) and len(rows) < skip + self._height:
            rows += self._rows(index)
            index += 1
        return Frame(rows[skip : skip + self._height], first, index - first, len(lines))

    def move(self, rows: int) -> None:
        end = self._last_top()
        self._top = min(self._stepped(min(self._top, end), rows), end)
        self.is_following = self._follows and self._top == end

    def jump(self, fraction: float) -> None:
        self._top = round(fraction * len(self._lines)), 0
        self.move(0)

    def forget(self, lines: int) -> None:
        """Keep the place, though this many lines have been dropped from the start."""
        self._top = max((self._top[0] - lines, self._top[1]), (0, 0))

    def _rows(self, index: int) -> list[Text]:
        return wrap(self._lines[index], self._width)

    def _last_top(self) -> tuple[int, int]:
        return self._stepped((len(self._lines), 0), -self._height)

    def _stepped(self, place: tuple[int, int], rows: int) -> tuple[int, int]:
        index, row = place[0], place[1] + rows
        while row < 0 and index > 0:
            index -= 1
            row += len(self._rows(index))
        while index < len(self._lines) and row >= (height := len(self._rows(index))):
            index, row = index + 1, row - height
        return index, max(row, 0)
