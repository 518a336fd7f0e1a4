"""What the rest of Weir knows about cycling.

A point is a plain integer, so comparing and hashing cost nothing: the number itself in integer
cycling, and seconds since 1970-01-01T00Z in the workflow's calendar in date-time cycling.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import NamedTuple, Protocol

from workflow.base.errors import WeirError

Point = int


class CyclingError(WeirError):
    """A point, interval or recurrence that cannot be read."""


class PointRange(NamedTuple):
    """Every point from `first` to `last`; none if `last` is before `first`."""

    first: Point
    last: Point


class Interval(Protocol):
    """A signed distance between points, such as `-P1`, `PT6H` or `P1M`. Hashable."""

    def after(self, point: Point) -> Point:
        """The point plus this interval."""

    def before(self, point: Point) -> Point:
        """The point minus this interval."""

    @property
    def nominal(self) -> int:
        """Its signed size in units of a point; approximate for months and years."""


class Sequence(Protocol):
    """The points of a recurrence, less exclusions, between the initial and the final point.

    Hashable; `str` gives a canonical spelling that is equal for equal sequences.
    """

    def __contains__(self, point: Point) -> bool: ...

    def first_from(self, point: Point) -> Point | None:
        """The earliest point of the sequence at or after this one."""

    def next_after(self, point: Point) -> Point | None:
        """The earliest point of the sequence after this one, which need not be on it."""

    def previous_before(self, point: Point) -> Point | None:
        """The latest point of the sequence before this one, which need not be on it."""

    def first_outside(
        self, covers: Collection[Sequence], first: Point, last: Point | None
    ) -> Point | None:
        """The earliest point of the sequence from `first` to `last` that is on no cover."""

    def check_searchable(self, covers: Collection[Sequence]) -> None:
        """Raise CyclingError if `first_outside` would have to try too many points."""


def points_of(sequence: Sequence, first: Point, last: Point | None = None) -> Iterator[Point]:
    point = sequence.first_from(first)
    while point is not None and (last is None or point <= last):
        yield point
        point = None if point == last else sequence.next_after(point)


class Offset(Protocol):
    """What stands in brackets in `a[...] => b`. Hashable; `str` gives a canonical spelling."""

    @property
    def absolute(self) -> Point | None:
        """The one point that it names, as in `[^]`, `[^+P1D]`, `[$]` or `[2020]`."""

    def upstream(self, point: Point) -> Point | None:
        """The point of `a`, given that of `b`; None if there is none."""

    def sources(self, span: PointRange) -> list[PointRange]:
        """The points of `b` whose `a` is in this span, in order. None for an absolute offset."""


class Cycling(Protocol):
    """One workflow's calendar, time zone and point format. Several may live in one process."""

    @property
    def mode(self) -> str:
        """`integer`, `gregorian`, `360day`, `365day` or `366day`."""

    @property
    def time_zone(self) -> str | None:
        """As in `Z` or `+0530`; None in integer cycling."""

    def parse_point(self, text: str) -> Point:
        """Read any spelling of a point."""

    def format_point(self, point: Point) -> str:
        """The point as it appears in task IDs."""

    def check_point(self, point: Point) -> None:
        """Raise CyclingError unless a task could have this point."""

    def parse_interval(self, text: str) -> Interval: ...

    def resolve_point(self, text: str, base: Point | None, now: float | None = None) -> Point:
        """Read a point that may be relative to `base` (`+P1D-PT6H`, `T06`) or to the wall clock
        (`now`, `next(T00)`, `previous(T06; T18) -P1D`)."""

    def parse_offset(self, text: str, initial: Point, final: Point | None) -> Offset: ...

    def parse_sequence(self, text: str, initial: Point, final: Point | None) -> Sequence:
        """Read one recurrence of a graph heading, with its exclusions."""

    def wall_time(self, point: Point) -> float:
        """The point as seconds since the epoch. Only Gregorian points have one."""
