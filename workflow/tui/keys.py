"""Textual's bindings, and the footer and the help that are drawn from them."""

from __future__ import annotations

from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.keys import format_key
from textual.screen import Screen

from workflow.tui import look
from workflow.tui.text import fit, line

_LABELS = {"enter": "Enter", "escape": "Esc", "space": "Space", "tab": "Tab"}
_LABELS |= {"pageup": "PgUp", "pagedown": "PgDn", "ctrl+z": "Ctrl-Z", "ctrl+c": "Ctrl-C"}
# A narrow footer loses these words, in this order.
_LEAST_NEEDED = (
    *("resources", "runs", "stop", "next failed", "remove", "state", "neighbours", "set", "mark"),
    *("pause", "resume", "events", "reload", "why", "later", "earlier job", "logs", "hold"),
    *("trigger", "kill", "poll", "undrain", "drain", "filter", "more"),
)
_HELP_COLUMN = 37


class KeyGroup(StrEnum):
    """The headings of the help, in the order of the footer."""

    LOGS = "Logs"
    RUNS = "Runs"
    RESOURCES = "Resources"
    FIND = "Find"
    SELECTION = "On the selection"
    RUN = "On the run"
    MOVE = "Move"
    ANYWHERE = "Anywhere"

    def key(self, keys: str, action: str, help: str, word: str = "") -> BindingType:
        """With a `word`, it is in the footer too."""
        # Priority bindings run in the order of their keys, even when those arrive in one burst.
        return Binding(keys, action, word, tooltip=help, priority=True, group=Binding.Group(self))


MOVE_KEYS = [
    KeyGroup.MOVE.key("down,j", "move(1)", "down"),
    KeyGroup.MOVE.key("up,k", "move(-1)", "up"),
    KeyGroup.MOVE.key("pagedown", "page(1)", "a page down"),
    KeyGroup.MOVE.key("pageup", "page(-1)", "a page up"),
    KeyGroup.MOVE.key("g,home", "jump(0)", "to the top"),
    KeyGroup.MOVE.key("G,end", "jump(1)", "to the end"),
]


class Hint(NamedTuple):
    key: str
    word: str


def key_line(keys: Sequence[str], help: str, width: int = 10) -> Text:
    return line((" ".join(map(_label, keys)).ljust(width), look.KEY), help)


def hints_of(screen: Screen[None]) -> tuple[Hint, ...]:
    actions = (keys for section in _active(screen).values() for keys in section)
    return tuple(Hint(each.key, each.description) for each, *_ in actions if each.description)


@lru_cache(maxsize=8)
def footer(hints: tuple[Hint, ...], width: int) -> Text:
    """As many of the hints as fit. A click on one presses its key."""
    for word in _LEAST_NEEDED:
        if sum(len(_label(hint.key)) + len(hint.word) + 3 for hint in hints) <= width + 1:
            break
        hints = tuple(hint for hint in hints if hint.word != word)
    made = line()
    for key, word in hints:
        hint = line((f" {_label(key)} ", look.KEY), f"{word} ")
        hint.stylize(Style(meta={"@click": f"app.simulate_key({key!r})"}))
        made.append(hint)
    return made[:width]


def help_lines(screen: Screen[None], width: int) -> list[Text]:
    """In as many columns as fit, with the signs of the states."""
    blocks = [
        [
            look.heading(title),
            *(key_line([b.key for b in keys], keys[0].tooltip) for keys in section),
        ]
        for title, section in _active(screen).items()
        if section
    ]
    signs = [fit(line(look.signed(state)), 17) for state in look.STATES]
    blocks.append([look.heading("States"), *map(line, signs[::2], signs[1::2])])
    columns: list[list[Text]] = [[] for _ in range(max(1, min(width // _HELP_COLUMN, 3)))]
    for block in blocks:
        column = min(columns, key=len)
        column += [line(), *block] if column else block
    rows = zip_longest(*columns, fillvalue=line())
    return [line(*(fit(cell, _HELP_COLUMN) for cell in row)) for row in rows]


def _active(screen: Screen[None]) -> dict[str, list[list[Binding]]]:
    """The bindings that work now, by section, and within it by action."""
    sections: dict[str, dict[str, list[Binding]]] = {section: {} for section in KeyGroup}
    for _, binding, *_ in screen.active_bindings.values():
        if binding.group:
            keys = sections[binding.group.description].setdefault(binding.action, [])
            keys.insert(0 if binding.key == "enter" else len(keys), binding)
    return {title: list(actions.values()) for title, actions in sections.items()}


def _label(key: str) -> str:
    shown = _LABELS.get(key) or format_key(key)
    return shown.title() if shown.islower() and len(shown) > 1 else shown
