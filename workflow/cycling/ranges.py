"""Ranges of cycles in IDs, as in `20300101T00Z..20300103T00Z`. Both ends are included."""

from collections.abc import Callable
from typing import NamedTuple

from workflow.base.ids import range_ends
from workflow.cycling.model import Cycling, CyclingError, Point


class CycleRange(NamedTuple):
    first: Point
    last: Point

    def has(self, point: Point) -> bool:
        return self.first <= point <= self.last


def parse_range(text: str, parse_point: Callable[[str], Point]) -> CycleRange | None:
    """None if the text is no range."""
    if (ends := range_ends(text)) is None:
        return None
    found = CycleRange(*map(parse_point, ends))
    if found.last < found.first:
        raise CyclingError(f'"{text}" ends before it begins; write {ends[1]}..{ends[0]}')
    return found


def named_point(text: str, cycling: Cycling, initial: Point, final: Point | None) -> Point:
    """Any spelling of a point, or `^` or `$` for the initial or the final one."""
    if text == "^":
        return initial
    if text == "$":
        if final is None:
            raise CyclingError('"$" stands for the final cycle point, and this run has none')
        return final
    if ".." in text:
        raise CyclingError(f'"{text}" is a range, and one cycle point is needed here')
    return cycling.parse_point(text)
