"""Windows on long lists. Only the lines in view are ever made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from workflow.tui.keys import Key
from workflow.tui.text import Line, fit, plain, wrap

# Further than any list goes.
FAR = 1 << 40
_MARGIN = 2


class Frame(NamedTuple):
    """The rows in view, and for the scroll bar which of the whole list's lines they are."""

    rows: Sequence[Line] = ()
    first: int = 0
    shown: int = 0
    total: int = 0


def movement_keys(move: Callable[[int], object], page: Callable[[], int]) -> list[Key]:
    return [
        Key("down j", "down", lambda: move(1)),
        Key("up k", "up", lambda: move(-1)),
        Key("pagedown", "a page down", lambda: move(page())),
        Key("pageup", "a page up", lambda: move(-page())),
        Key("g home", "to the top", lambda: move(-FAR)),
        Key("G end", "to the end", lambda: move(FAR)),
    ]


class ListWindow:
    """One row to a line, around a selected one that keeps its place on the screen."""

    def __init__(self) -> None:
        self.top = 0
        self.height = 1
        self._last: tuple[object, int] = None, 0

    def draw(
        self,
        line_at: Callable[[int], Line],
        total: int,
        index: int,
        size: tuple[int, int],
        at: object,
    ) -> Frame:
        """`at` is what is selected, which tells a move from lines that come and go above it."""
        width, self.height = size
        if at == self._last[0] and self.top:
            self.top += index - self._last[1]
        self._last = at, index
        margin = min(_MARGIN, (self.height - 1) // 2)
        self.top = max(index + margin + 1 - self.height, min(self.top, index - margin))
        self.top = max(0, min(self.top, total - self.height))
        rows = [
            [(plain(fit(line_at(each), width)), "reverse")] if each == index else line_at(each)
            for each in range(self.top, min(self.top + self.height, total))
        ]
        return Frame(rows, self.top, len(rows), total)


class TextWindow:
    """Wrapped lines. One that `follows` stays at the end until the user leaves it."""

    def __init__(self, follows: bool = False) -> None:
        self.is_following = follows
        self.height = 1
        self._follows = follows
        # The line at the top, and which of its rows.
        self._top = 0, 0
        self._lines: Sequence[Line] = ()
        self._width = 1

    def draw(self, lines: Sequence[Line], size: tuple[int, int]) -> Frame:
        self._lines, (self._width, self.height) = lines, size
        end = self._last_top()
        index, skip = self._top = end if self.is_following else min(self._top, end)
        rows: list[Line] = []
        while index < len(lines) and len(rows) < skip + self.height:
            rows += self._rows(index)
            index += 1
        return Frame(
            rows[skip : skip + self.height], self._top[0], index - self._top[0], len(lines)
        )

    @property
    def has_more(self) -> bool:
        return self._top < self._last_top()

    def move(self, rows: int) -> None:
        end = self._last_top()
        if abs(rows) >= FAR:
            self._top = end if rows > 0 else (0, 0)
        else:
            self._top = min(self._stepped(min(self._top, end), rows), end)
        self.is_following = self._follows and self._top == end

    def jump(self, fraction: float) -> None:
        self._top = round(fraction * len(self._lines)), 0
        self.move(0)

    def forget(self, lines: int) -> None:
        """Keep the place, though this many lines have been dropped from the start."""
        self._top = max((self._top[0] - lines, self._top[1]), (0, 0))

    def keys(self) -> list[Key]:
        return movement_keys(self.move, lambda: max(self.height - 1, 1))

    def _rows(self, index: int) -> list[Line]:
        return wrap(self._lines[index], self._width)

    def _last_top(self) -> tuple[int, int]:
        return self._stepped((len(self._lines), 0), -self.height)

    def _stepped(self, place: tuple[int, int], rows: int) -> tuple[int, int]:
        index, row = place[0], place[1] + rows
        while row < 0 and index > 0:
            index -= 1
            row += len(self._rows(index))
        while index < len(self._lines) and row >= (height := len(self._rows(index))):
            index, row = index + 1, row - height
        return index, max(row, 0)
