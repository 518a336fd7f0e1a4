"""Rendered text that remembers which line of which template wrote each part of it."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from itertools import accumulate
from typing import NamedTuple


class TemplateLine(NamedTuple):
    template: str
    line: int


# The `{% include %}` lines that are under way, innermost first.
IncludeChain = tuple[TemplateLine, ...]


class Piece(str):
    """What one stretch of plain text, or one `{{ expression }}`, wrote."""

    __slots__ = ("chain", "is_plain", "place")
    chain: IncludeChain
    is_plain: bool
    place: TemplateLine

    def __str__(self) -> str:
        # Jinja2 calls `str` on all output, which would otherwise make a bare copy.
        return self


class Joined(str):
    """The output of a macro, a block or a whole template."""

    __slots__ = ("ends", "parts")
    ends: list[int]
    parts: list[str]

    def __str__(self) -> str:
        return self


def join(parts: Iterable[str]) -> Joined:
    kept = list(parts)
    joined = Joined("".join(kept))
    joined.parts, joined.ends = kept, []
    return joined


def locate(text: str, offset: int) -> tuple[TemplateLine, IncludeChain] | None:
    """Where the character at `offset` was written."""
    while isinstance(text, Joined):
        text.ends = text.ends or list(accumulate(map(len, text.parts)))
        position = bisect_right(text.ends, offset)
        offset -= text.ends[position - 1] if position else 0
        text = text.parts[position]
    if not isinstance(text, Piece):
        return None
    below = text.count("\n", 0, offset) if text.is_plain else 0
    return TemplateLine(text.place.template, text.place.line + below), text.chain
