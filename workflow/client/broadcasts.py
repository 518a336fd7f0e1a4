"""Broadcast settings as people write them: `[environment]NAME=value`, or in a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError

if TYPE_CHECKING:
    from workflow.definition.text.ini import IniSection

_ITEM = re.compile(r"((?:\s*\[[^\[\]]+\])*)([^\[\]]+)")


class Written(str):
    """A value that is already as a definition would have it, quotes and comment included."""


def parse_path(item: str) -> tuple[str, ...]:
    match = _ITEM.fullmatch(item)
    if not match or not match[2].strip():
        raise WeirError(f'"{item}" does not name a setting, as script or [environment]NAME does')
    sections = re.findall(r"\[([^\]]+)\]", match[1])
    return tuple(" ".join(name.split()) for name in (*sections, match[2]))


def format_path(path: Sequence[str]) -> str:
    return "".join(f"[{section}]" for section in path[:-1]) + path[-1]


def parse_setting(text: str) -> tuple[str, ...]:
    """The path of `[section]item = value`, and then its value as written."""
    item, equals, value = text.partition("=")
    if not equals:
        raise WeirError(f'"{text}" has no value; write it as in [environment]NAME=value')
    return (*parse_path(item), value.strip())


def parse_file(lines: list[str], name: str) -> list[tuple[str, ...]]:
    """The settings of a file that is laid out like the inside of a task's section."""
    from workflow.definition.text.ini import parse
    from workflow.definition.text.source import plain_source

    return list(_settings(parse(plain_source(lines, name)), ()))


def written(item: str, value: object) -> str:
    """A Python value as a definition would have it, so that no `#` or quote in it is syntax."""
    if isinstance(value, Written):
        return value
    if isinstance(value, list | tuple):
        from workflow.definition.settings.kinds import TEXTS

        return TEXTS.format(tuple(map(str, value)))
    text = str(value)
    if "#" not in text and not text.lstrip().startswith(("'", '"', *"\u2018\u2019\u201c\u201d")):
        return text
    for quotes in ('"""', "'''"):
        if quotes not in text and not text.endswith(quotes[0]):
            return f"{quotes}{text}{quotes}"
    raise WeirError(f"the value of {item} has both kinds of triple quote, so it cannot be quoted")


def _settings(section: IniSection, path: tuple[str, ...]) -> Iterator[tuple[str, ...]]:
    for name, entry in section.items():
        if isinstance(entry, dict):
            yield from _settings(entry, (*path, name))
        else:
            yield (*path, name, entry.text)
