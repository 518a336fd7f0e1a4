"""What takes the keys for a moment: a box over the page, or a line to type in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from workflow.tui import look
from workflow.tui.keys import Key, Keys
from workflow.tui.scrolling import TextWindow
from workflow.tui.text import Line, fit

_LONGEST_ENTRY = 1000
_HELP_COLUMN = 37


@dataclass(eq=False)
class Dialog:
    """A choice closes it. So do Esc and `n`, which do nothing else."""

    title: str
    lines: Sequence[Line] = ()
    choices: Sequence[Key] = ()
    on_close: Callable[[], object] = lambda: None
    window: TextWindow = field(default_factory=TextWindow)


@dataclass(eq=False)
class Prompt:
    label: str
    # Shown below it, in place of the keys.
    hint: str
    on_enter: Callable[[str], object]
    on_edit: Callable[[str], object] = lambda text: None
    on_cancel: Callable[[], object] = lambda: None
    text: str = ""

    def press(self, key: str) -> None:
        if key == "backspace":
            self._set(self.text[:-1])
        elif key == "ctrl+u":
            self._set("")
        elif key == "ctrl+w":
            self._set(self.text[: self.text.rstrip().rfind(" ") + 1])
        elif key == "space" or len(key) == 1:
            self.insert(" " if key == "space" else key)

    def insert(self, text: str) -> None:
        self._set(self.text + "".join(c if c.isprintable() else " " for c in text))

    def line(self, width: int) -> Line:
        room = max(width - len(self.label) - 4, 1)
        return [(f" {self.label} ", look.KEY), (self.text[-room:], ""), (" ", "reverse")]

    def _set(self, text: str) -> None:
        self.text = text[:_LONGEST_ENTRY]
        self.on_edit(self.text)


def key_line(key: Key, width: int = 10) -> Line:
    return [(" ".join(key.labels).ljust(width), look.KEY), (key.help, "")]


def help_dialog(keys: Keys, width: int) -> Dialog:
    """In as many columns as fit, with the signs of the states."""
    blocks = [[look.heading(title), *map(key_line, each)] for title, each in keys.items() if each]
    signs = [fit([look.labelled(state)], 17) for state in look.STATES]
    blocks.append([look.heading("States"), *map(list.__add__, signs[::2], signs[1::2])])
    columns: list[list[Line]] = [[] for _ in range(max(1, min(width // _HELP_COLUMN, 3)))]
    for block in blocks:
        column = min(columns, key=len)
        column += [[], *block] if column else block
    empty: Line = []
    rows = zip_longest(*columns, fillvalue=empty)
    return Dialog("Keys", [[s for cell in row for s in fit(cell, _HELP_COLUMN)] for row in rows])
