"""A box over the page, which takes the keys until it is closed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from string import ascii_letters
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Static

from workflow.tui import keys, look
from workflow.tui.keys import MOVE_KEYS, Hint
from workflow.tui.text import Line, line, wrap
from workflow.tui.widgets import Block, TextPane

TOO_SMALL = "The window is too small. q leaves."
_WIDEST = 112


class Choice(NamedTuple):
    key: str
    help: str
    action: Callable[[], object]
    # Its word in the footer, if it belongs there.
    word: str = ""


class Dialog(ModalScreen[None], inherit_bindings=False):
    """A choice closes it. So do Esc and `n`, which do nothing else."""

    BINDINGS = [
        *(Binding(key, f"choose({key!r})", priority=True) for key in f"{ascii_letters}*"),
        Binding("escape,n", "dismiss", priority=True),
        # Where there is a choice, Enter does nothing, since it is so often pressed twice.
        Binding("enter,?,m", "close", priority=True),
        *MOVE_KEYS,
    ]

    def __init__(
        self, title: str, lines: Sequence[Line] = (), choices: Sequence[Choice] = ()
    ) -> None:
        super().__init__()
        self._text, self._menu, self._footer = TextPane(), Block("menu"), Block("footer")
        self._box = Vertical(self._text, self._menu, id="box")
        self._content = title, lines, choices
        self._choices: dict[str, Choice] = {}

    def compose(self) -> ComposeResult:
        yield from (self._box, self._footer, Static(TOO_SMALL, id="too-small"))

    def on_mount(self) -> None:
        self.show(*self._content)
        self.watch(self._text, "scroll_y", self._show_hints)
        self.screen_layout_refresh_signal.subscribe(self, lambda _: self._show_hints())

    def on_resize(self) -> None:
        self.show(*self._content)

    def show(self, title: str, lines: Sequence[Line], choices: Sequence[Choice] = ()) -> None:
        self._content = title, lines, choices
        self._choices = {choice.key: choice for choice in choices}
        menu = [keys.key_line([choice.key], choice.help, 3) for choice in choices]
        if len(menu) == 1:
            menu = [line(menu[0], ("    n  ", look.KEY), "cancel")]
        rows = [line(title, "  "), *menu, *(row for each in lines for row in wrap(each, _WIDEST))]
        self._box.styles.width = min(max(40, *(row.cell_len for row in rows)), _WIDEST) + 4
        self._box.border_title = look.heading(title)
        self._text.block.show(*lines)
        menu = [line(), *menu] if lines and menu else menu
        self._menu.show(*menu)
        # The header, the footer, the border and the menu stay in sight.
        self._text.styles.max_height = max(self.app.size.height - 4 - len(menu), 1)
        self._text.display, self._menu.display = bool(lines), bool(menu)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "choose":
            return parameters[0] in self._choices
        return action != "close" or not self._choices

    def action_choose(self, key: str) -> None:
        self.dismiss()
        self._choices[key].action()

    def action_close(self) -> None:
        self.dismiss()

    def action_move(self, rows: int) -> None:
        self._text.move(rows)

    def action_page(self, pages: int) -> None:
        self._text.move(pages * max(self._text.room.height - 1, 1))

    def action_jump(self, fraction: float) -> None:
        self._text.jump(fraction)

    def _show_hints(self) -> None:
        hints = [Hint(choice.key, choice.word) for choice in self._choices.values() if choice.word]
        hints.append(Hint("escape", "cancel" if self._choices else "close"))
        if self._text.scroll_y < self._text.max_scroll_y:
            hints.append(Hint("down", "more"))
        self._footer.show(keys.footer((*hints, Hint("q", "quit")), self.app.size.width))
