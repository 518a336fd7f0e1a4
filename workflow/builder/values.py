"""Python values as lines of `flow.cylc`. Each is read back, and refused unless it is unchanged."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from workflow.builder.scripts import check_line_ends, dedented, tidied
from workflow.definition.errors import DefinitionError, shorten
from workflow.definition.files import split_lines
from workflow.definition.parameters import split_names
from workflow.definition.settings import kinds
from workflow.definition.settings.schema import Setting
from workflow.definition.text import ini
from workflow.definition.text.source import plain_source

INDENT = "    "
_NOT_TEXT = re.compile(r"[\0\r\ud800-\udfff]")
_INCLUDE = re.compile(r"^\s*%include\s", re.MULTILINE)
_TRIPLE_QUOTES = ('"""', "'''")


class Named:
    """A task or family, which a setting such as `inherit` takes for its name."""


def setting_lines(name: str, value: object, setting: Setting, margin: str) -> list[str]:
    """Raises a DefinitionError that has no origin yet."""
    kind = setting.kind
    meant: object
    if kind is kinds.TEXT or kind is kinds.PROSE:
        meant = text = _block(_text(value), setting)
        spellings = _spellings(text, margin, may_continue=_is_script(setting))
    elif kind is kinds.TEXTS:
        meant = items = tuple(map(_text, _list_items(value, setting)))
        text = ", ".join(items)
        spellings = _list_spellings(items)
    elif kind is kinds.PARAMETER and not isinstance(value, str):
        values = tuple(map(_parameter_value, _items(value)))
        is_mixed = len(set(map(type, values))) > 1
        meant = values = tuple(map(str, values)) if is_mixed else values
        text = kind.format(values)
        spellings = iter((text,))
    else:
        is_list = kind is kinds.DURATIONS
        text = ", ".join(map(_text, _items(value) if is_list else [value]))
        meant, spellings = kind.parse(text), iter((text,))
    if match := _NOT_TEXT.search(text):
        raise DefinitionError(f"flow.cylc text cannot hold the character {match[0]!a}")
    for spelling in spellings:
        lines = split_lines(f"{margin}{name} = {spelling}")
        if not lines[-1].endswith("\\") and _reads_as(lines, name, setting, meant):
            return lines
    if kind is kinds.PARAMETER:
        kind.parse(text)
    raise DefinitionError(
        f"flow.cylc text cannot hold {shorten(repr(meant))} unchanged", hint=_cause(text, setting)
    )


def check_name(name: object) -> str:
    """One that the user chooses, such as a variable's or a directive's."""
    if isinstance(name, str) and name.isprintable() and not _INCLUDE.match(f"{name} "):
        with suppress(DefinitionError):
            if list(ini.parse(plain_source([f"{name} = value"], ""))) == [name]:
                return name
    raise DefinitionError(
        f"flow.cylc text cannot hold the name {shorten(repr(name))}",
        hint='a name is text with no "=" or "#", no "[" at its start and no space at its ends',
    )


def duration_text(duration: timedelta) -> str:
    sign = "-" if duration < timedelta() else ""
    return sign + kinds.DURATION.format(abs(duration).total_seconds()) if duration else "PT0S"


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return duration_text(value)
    if isinstance(value, datetime):
        moment = value.astimezone(UTC) if value.tzinfo else value
        seconds = f"{moment:%S}" if moment.second else ""
        return f"{moment.year:04}{moment:%m%dT%H%M}{seconds}{'Z' if value.tzinfo else ''}"
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, str | int | float | Named):
        return str(value)
    raise DefinitionError(f"{shorten(repr(value))} is not text or a number")


def _items(value: object) -> Iterable[object]:
    if isinstance(value, Set | Mapping):
        raise DefinitionError(f"give a list, not a {type(value).__name__}", hint="use sorted()")
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _list_items(value: object, setting: Setting) -> Iterable[object]:
    """A string lists names between commas, as in the file. A handler's commas are its own."""
    if isinstance(value, str) and not (value and setting.name.endswith("handlers")):
        return split_names(value)
    return ["None" if item is None else item for item in _items(value)]


def _parameter_value(value: object) -> int | str:
    if isinstance(value, bool) or not (isinstance(value, str) or hasattr(value, "__index__")):
        raise DefinitionError(f"{value!r} is not a whole number or a word")
    return value if isinstance(value, str) else value.__index__()


def _is_script(setting: Setting) -> bool:
    return setting.name.endswith("script")


def _block(text: str, setting: Setting) -> str:
    """Scripts and prose may be indented to suit the Python around them."""
    if not (_is_script(setting) or setting.kind is kinds.PROSE):
        return text
    text = dedented(text)
    if _is_script(setting):
        check_line_ends(text)
    return tidied(text)


def _spellings(text: str, margin: str, may_continue: bool) -> Iterator[str]:
    if "\n" not in text and "#" not in text:
        yield text
    continues = "\\\n" in text
    if ("\n" in text and _INCLUDE.search(text)) or (continues and not may_continue):
        return
    # Where lines are joined, an indent would end up in the middle of one.
    indent = "" if continues else margin + INDENT
    body = "\n".join(indent + line for line in text.split("\n"))
    for quotes in _TRIPLE_QUOTES:
        if quotes in text:
            continue
        if not _INCLUDE.search(text):
            closing = "" if text.endswith("\\") else f"\n{margin}"
            yield f"{quotes}\n{body}{closing}{quotes}"
        yield f"{quotes}{text}{quotes}"


def _list_spellings(items: tuple[str, ...]) -> Iterator[str]:
    # Cylc wants quotes even around the comma of `a<p,q>`.
    if not any("," in item for item in items):
        yield ", ".join(items)
    if len(items) == 1 and "'" in items[0] and '"' in items[0]:
        yield from (f"{quotes}{items[0]}{quotes}" for quotes in _TRIPLE_QUOTES)
    yield kinds.TEXTS.format(items)


def _reads_as(lines: list[str], name: str, setting: Setting, meant: object) -> bool:
    try:
        tree = ini.parse(plain_source(lines, ""))
        entry = tree.get(name)
        if len(tree) > 1 or not isinstance(entry, ini.IniValue):
            return False
        return bool(setting.kind.parse(entry.text) == meant)
    except DefinitionError:
        return False


def _cause(text: str, setting: Setting) -> str:
    if setting.kind is kinds.PARAMETER:
        return 'it reads digits as numbers; give integers, and pad them with template="_%(p)02d"'
    if all(quotes in text for quotes in _TRIPLE_QUOTES):
        return "it has both kinds of triple quote; put it in a file beside the workflow"
    if "\\\n" in text and not _is_script(setting):
        return "a line of it ends in a backslash, which would join it to the next"
    if _INCLUDE.search(text):
        return "a line of it starts with %include"
    if setting.kind is kinds.TEXTS:
        return "an item is one line, with no space at its ends and no backslash at its end"
    return "white space is lost at its start, and at the end of each line"
