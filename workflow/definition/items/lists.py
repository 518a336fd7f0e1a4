"""The text of a list: a line for each item, with a key, or a key, a tab and a value."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping

from workflow.base.errors import WeirError
from workflow.definition import limits
from workflow.definition.text.item_names import KEY, ItemParameter

_LINE_END = re.compile(r"\r\n|\r|\n")
_NOT_TEXT = re.compile(r"[\0\ud800-\udfff]")
_SHOWN_CHARACTERS = 60


class BadList(WeirError):
    """A fault of one item, or with no key, of the whole list."""

    def __init__(self, problem: str, key: str | None = None) -> None:
        super().__init__(problem)
        self.key = key


def decode(data: bytes) -> str:
    """Bytes that are not UTF-8 are kept, so that `parse` can name their line."""
    return data.decode("utf-8-sig", "surrogateescape")


def parse(text: str, parameter: ItemParameter) -> dict[str, str]:
    """Each key with its value, in order. Blank lines and spaces around a key count for nothing."""
    items: dict[str, str] = {}
    is_text = not _NOT_TEXT.search(text)
    for number, line in enumerate(_LINE_END.split(text), 1):
        key, _, value = line.partition("\t")
        key = key.strip()
        if not (key or value.strip()):
            continue
        if not is_text and _NOT_TEXT.search(line):
            problem = "it is not UTF-8 text; save the list as UTF-8"
        elif not KEY.fullmatch(key):
            problem = (
                f"{shown(key)} cannot be a key{_odd_character(key)}; use letters, digits and"
                " _ - + % @, and put a tab before any value"
            )
        elif key in items:
            problem = f"the key {shown(key)} is also on line {line_of(key, text):,}; list it once"
        elif len(items) == parameter.limit:
            problem = (
                f"there are more than {parameter.limit:,} keys, which is the limit;"
                f" see [task parameters][{parameter.name}]limit"
            )
        elif len(value.encode()) > limits.ITEM_VALUE_BYTES:
            problem = (
                f"its value is over the limit of {limits.ITEM_VALUE_BYTES:,} bytes;"
                " put it in a file, and list the file's name"
            )
        else:
            items[key] = value
            continue
        raise BadList(f"line {number:,}: {problem}")
    return items


def _odd_character(key: str) -> str:
    """A combining accent or a dash may look like what a key can have."""
    odd = KEY.sub("", key)[:1]
    if odd.isascii():
        return ""
    return f", since it has U+{ord(odd):04X} {unicodedata.name(odd, '')}".rstrip()


def line_of(key: str, text: str) -> int:
    lines = enumerate(_LINE_END.split(text), 1)
    return next(number for number, line in lines if line.partition("\t")[0].strip() == key)


def as_text(items: Mapping[str, str]) -> str:
    """As it is stored, and as a gather gets it."""
    return "".join([f"{key}\t{value}\n" if value else f"{key}\n" for key, value in items.items()])


def from_text(text: str) -> dict[str, str]:
    """The opposite of `as_text`."""
    return dict([line.partition("\t")[::2] for line in text.split("\n")[:-1]])


def shown(key: str) -> str:
    """Quoted, cut short, and with nothing that a terminal would act on."""
    cut = key if len(key) <= _SHOWN_CHARACTERS else key[:_SHOWN_CHARACTERS] + "..."
    return '"' + "".join(c if c.isprintable() else ascii(c)[1:-1] for c in cut) + '"'
