"""Typed settings as text again, laid out as `cylc config` does."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from workflow.definition.errors import DefinitionError, suggestion
from workflow.definition.settings.lookup import declaration
from workflow.definition.settings.schema import Section, Setting, SettingValues, format_path

_INDENT = "    "
# A name may hold brackets of its own, as a platform's pattern does.
_SECTION = re.compile(r"\[((?:[^\[\]]|\[[^\[\]]*+\])*+)\]\s*+")


def parse_path(item: str) -> tuple[str, ...]:
    """From `[runtime][model]script`."""
    names, rest = [], item.strip()
    while match := _SECTION.match(rest):
        names.append(match[1].strip())
        rest = rest[match.end() :]
    if rest.startswith("[") or not (names or rest):
        raise DefinitionError(f'cannot read the item "{item}"', hint="write [SECTION]...SETTING")
    return (*names, rest) if rest else tuple(names)


def select(settings: SettingValues, path: tuple[str, ...], root: Section) -> Any:
    """The value or section at `path`."""
    declaration(path, root)
    found: Any = settings
    section: Setting | Section | None = root
    for depth, name in enumerate(path):
        assert isinstance(section, Section)
        if name not in found:
            has_default = name in section.children
            is_section = isinstance(section.child(name), Section)
            raise DefinitionError(
                f"{format_path(path[: depth + 1], is_section=is_section)} is not set",
                hint="--defaults shows its default" if has_default else suggestion(name, found),
            )
        found, section = found[name], section.child(name, isinstance(found[name], dict))
    return found


def format_value(value: object, setting: Setting, unset: str = "") -> str:
    return unset if value is None or value == () else setting.kind.format(value)


def section_lines(
    values: SettingValues, section: Section, depth: int = 0, unset: str = "", margin: str = ""
) -> Iterator[str]:
    """Settings, then subsections. `depth` is how many brackets the section's own heading has."""
    subsections = []
    for name, value in values.items():
        declared = section.child(name, isinstance(value, dict))
        if isinstance(declared, Section):
            subsections.append((name, value, declared))
        elif declared and "\n" in (text := format_value(value, declared, unset)):
            quotes = "'''" if '"""' in text else '"""'
            yield f"{margin}{name} = {quotes}"
            yield from (f"{margin}{_INDENT}{line}" for line in text.split("\n"))
            yield margin + quotes
        elif declared:
            yield f"{margin}{name} = {text}"
    for name, value, subsection in subsections:
        yield f"{margin}{'[' * (depth + 1)}{name}{']' * (depth + 1)}"
        yield from section_lines(value, subsection, depth + 1, unset, margin + _INDENT)
