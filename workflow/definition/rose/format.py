"""Rose's INI format: reading it, laying one file over another, and writing it."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from workflow.definition import limits
from workflow.definition.errors import DefinitionError, Origin
from workflow.definition.files import curly_quote_hint

ROOT = ""

_HEADING = re.compile(r"\[\s*+(!{0,2})(.*)\]")
_SETTING = re.compile(r"(!{0,2})([^\s=]+)\s*=(.*)")
_VARIABLE = re.compile(r"(?<!\\)(\\*+)\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})", re.ASCII)


class RoseValue(NamedTuple):
    text: str
    origin: Origin | None = None
    # Turned off by a `!`.
    ignored: bool = False


class RoseConfig:
    def __init__(self) -> None:
        self.sections: dict[str, dict[str, RoseValue]] = {ROOT: {}}
        self.ignored_sections: set[str] = set()

    def open(self, name: str, *, ignored: bool = False) -> dict[str, RoseValue]:
        self.ignored_sections.discard(name)
        if ignored:
            self.ignored_sections.add(name)
        return self.sections.setdefault(name, {})

    def update(self, top: RoseConfig) -> None:
        for name, values in top.sections.items():
            self.open(name, ignored=name in top.ignored_sections).update(values)

    def names(self) -> list[str]:
        return [name for name in self.sections if name not in self.ignored_sections]

    def values(self, section: str) -> dict[str, RoseValue]:
        """Only those that are turned on."""
        values = {} if section in self.ignored_sections else self.sections.get(section, {})
        return {key: value for key, value in values.items() if not value.ignored}

    def words(self, section: str, key: str) -> list[str]:
        value = self.values(section).get(key)
        return value.text.split() if value else []


def parse(lines: list[str], file: str) -> RoseConfig:
    config = RoseConfig()
    section = config.sections[ROOT]
    for (text, *more), origin in _entries(lines, file):
        if heading := _HEADING.fullmatch(text):
            section = config.open(_section_name(heading[2], origin), ignored=bool(heading[1]))
        elif setting := _SETTING.fullmatch(text):
            value = "\n".join([setting[3].strip(), *more])
            section[setting[2]] = RoseValue(value, origin, bool(setting[1]))
        else:
            raise DefinitionError(
                "this line is neither a setting nor a section heading",
                origin,
                curly_quote_hint(text)
                or "write KEY=VALUE or [SECTION]; indent to continue a value",
            )
    return config


def dump(config: RoseConfig) -> str:
    lines = []
    for name, values in config.sections.items():
        if name != ROOT:
            lines += ["", f"[{'!' * (name in config.ignored_sections)}{name}]"]
        for key, value in values.items():
            lines.append(f"{'!' * value.ignored}{key}=" + value.text.replace("\n", "\n    ="))
    return "".join(f"{line}\n" for line in lines)


def substitute(value: RoseValue, environment: Mapping[str, str]) -> str:
    """Expand `$NAME` and `${NAME}`. A backslash before the dollar keeps it as it is."""
    added = 0

    def expand(match: re.Match[str]) -> str:
        nonlocal added
        pairs, escaped = divmod(len(match[1]), 2)
        name = match[2] or match[3]
        if escaped:
            return "\\" * pairs + match[0].lstrip("\\")
        if name not in environment:
            raise DefinitionError(
                f"the environment variable {name} is not set",
                value.origin,
                f"set it, or write \\${name} to keep the dollar",
            )
        added += len(environment[name])
        if added > limits.ROSE_VALUE_CHARACTERS:
            raise limits.exceeded(
                "characters in a value", limits.ROSE_VALUE_CHARACTERS, value.origin
            )
        return "\\" * pairs + environment[name]

    return _VARIABLE.sub(expand, value.text)


def _entries(lines: list[str], file: str) -> Iterator[tuple[list[str], Origin]]:
    """Each heading, and each setting with the indented lines that continue it."""
    entry: tuple[list[str], Origin] | None = None
    for number, line in enumerate(lines, 1):
        text = line.strip()
        if not text or text[0] == "#":
            continue
        if line[0].isspace() and entry and not _HEADING.fullmatch(entry[0][0]):
            entry[0].append(text.removeprefix("="))
            continue
        if entry:
            yield entry
        entry = [text], Origin(file, number, line)
    if entry:
        yield entry


def _section_name(text: str, origin: Origin) -> str:
    if "[" in text or "]" in text:
        raise DefinitionError("a section's name cannot hold brackets", origin)
    return text.strip()
