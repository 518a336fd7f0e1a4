"""The shapes in which settings are declared."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from workflow.definition.settings.kinds import ValueKind

# Parsed values, nested and keyed by the names that users write. Durations are float seconds,
# lists are tuples (`3*PT1M` expanded), and what is empty is None, "" or ().
SettingValues = Mapping[str, Any]


class Setting:
    """A name in angle brackets, like `<task>`, stands for any name that the user chooses."""

    __slots__ = ("default", "help", "kind", "name", "unused")

    def __init__(
        self,
        name: str,
        kind: ValueKind[Any],
        help: str,
        default: object = None,
        *,
        unused: bool = False,
    ) -> None:
        self.name = name
        self.kind = kind
        self.help = help
        self.default = kind.unset if default is None else default
        # Cylc has it and Weir has no use for it; the help says why.
        self.unused = unused


class Section:
    __slots__ = ("children", "help", "name", "optional", "other_sections", "others", "unused")

    def __init__(
        self,
        name: str,
        help: str,
        *children: Setting | Section,
        unused: bool = False,
        optional: bool = False,
    ) -> None:
        self.name = name
        self.help = help
        self.children = {child.name: child for child in children if child.name[0] != "<"}
        others = [child for child in children if child.name[0] == "<"]
        self.others = others[0] if others else None
        # Where the user may name both settings and sections, `others` is the settings.
        self.other_sections = others[1] if others[1:] else None
        self.unused = unused
        # Its defaults are filled in only if something is set in it.
        self.optional = optional

    def child(self, name: str, is_section: bool = False) -> Setting | Section | None:
        return self.children.get(name, (is_section and self.other_sections) or self.others)


def format_path(path: tuple[str, ...], *, is_section: bool = False) -> str:
    """The manual's shorthand: `[runtime][model]script`."""
    if is_section:
        return "".join(f"[{name}]" for name in path)
    return format_path(path[:-1], is_section=True) + path[-1]
