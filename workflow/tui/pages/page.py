"""What every page provides. A page is plain state that draws lines; it holds no widget."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from workflow.tui import look
from workflow.tui.desk import Desk
from workflow.tui.dialogs import Prompt
from workflow.tui.keys import Key, Keys
from workflow.tui.scrolling import Frame, ListWindow, TextWindow, movement_keys
from workflow.tui.text import Line

Size = tuple[int, int]


class Side(NamedTuple):
    """The pane that tells of the selection."""

    title: str
    lines: Sequence[Line]


class Page(ABC):
    has_side = False
    has_cursor = False
    has_way_back = True

    def __init__(self, desk: Desk) -> None:
        self.desk = desk
        self.side_window = TextWindow()
        # What the user has typed after `/`.
        self.search = ""

    @abstractmethod
    def header(self, width: int) -> list[Line]: ...

    @abstractmethod
    def title(self) -> Line: ...

    @abstractmethod
    def draw(self, size: Size) -> Frame: ...

    @abstractmethod
    def keys(self) -> Keys: ...

    @abstractmethod
    def move(self, rows: int) -> None: ...

    @abstractmethod
    def jump(self, fraction: float) -> None: ...

    def side(self, size: Size) -> Side:
        return Side("", ())

    def click(self, column: int, row: int, is_double: bool) -> None:
        return None

    def close(self) -> None:
        return None

    def clear(self) -> bool:
        """Esc: undo a filter or the like. False if there was none."""
        had_search = bool(self.search)
        self.set_search("")
        return had_search

    def set_search(self, text: str) -> None:
        self.search = text.strip()

    def search_key(self, hint: str, chosen: Callable[[], object] = lambda: None) -> Key:
        def ask() -> None:
            before = self.search
            self.desk.prompt = Prompt(
                "/", hint, enter, self.set_search, lambda: self.set_search(before)
            )

        def enter(text: str) -> None:
            self.set_search(text)
            if text:
                chosen()

        return Key("/", "filter", ask, "filter")

    def search_title(self) -> Line:
        return [(f"  / {self.search}", "yellow")] if self.search else []


class ListPage(Page):
    """Lines of which one is selected."""

    has_cursor = True

    def __init__(self, desk: Desk) -> None:
        super().__init__(desk)
        self.window = ListWindow()

    @abstractmethod
    def place(self) -> tuple[int, int]:
        """The selected line, and how many there are."""

    @abstractmethod
    def select(self, index: int) -> None: ...

    def open(self) -> None:
        return None

    def move(self, rows: int) -> None:
        self._go_to(self.place()[0] + rows)

    def jump(self, fraction: float) -> None:
        self._go_to(round(fraction * self.place()[1]))

    def click(self, column: int, row: int, is_double: bool) -> None:
        # The first click of the two has selected it, and may have scrolled the list.
        if is_double:
            self.open()
        elif self.window.top + row < self.place()[1]:
            self._go_to(self.window.top + row)

    def movement_keys(self) -> list[Key]:
        keys = movement_keys(self.move, lambda: max(self.window.height - 1, 1))
        if self.has_side:
            keys.append(Key("]", "scroll the detail down", lambda: self.side_window.move(3)))
            keys.append(Key("[", "scroll the detail up", lambda: self.side_window.move(-3)))
        return keys

    def _go_to(self, index: int) -> None:
        if total := self.place()[1]:
            self.select(max(0, min(index, total - 1)))
            self.side_window = TextWindow()


def notice(text: str) -> Frame:
    """In place of a list that has nothing to show."""
    return Frame([[], *([(f" {line}", look.FAINT)] for line in text.split("\n"))])
