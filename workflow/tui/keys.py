"""One table of keys serves the handling of them, the footer and the help."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

_SHOWN = {"up": "↑", "down": "↓", "left": "←", "right": "→", "escape": "Esc"}
_SHOWN |= {"pageup": "PgUp", "pagedown": "PgDn", "ctrl+z": "Ctrl-Z", "ctrl+c": "Ctrl-C"}


class Key(NamedTuple):
    # Space-separated: a character, or Textual's name for a key that has none.
    names: str
    help: str
    action: Callable[[], object]
    # Its word in the footer, if it belongs there, and its claim on the room: the lowest stay.
    hint: str = ""
    rank: int = 1

    @property
    def labels(self) -> list[str]:
        return [_SHOWN.get(n, n if len(n) == 1 else n.title()) for n in self.names.split()]


# By heading, as the help shows them.
Keys = dict[str, list[Key]]
