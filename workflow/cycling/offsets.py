"""Inter-cycle offsets: what stands in brackets in `a[-P1] => b`."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from workflow.cycling.model import Offset, Point, PointRange, Sequence, points_of

# Earlier than any point that can be written, or that an offset can lead to.
_DISTANT_PAST = -(10**40)


class OffsetTerm(Protocol):
    """One term of an uneven offset."""

    def after(self, point: Point) -> Point: ...

    def sources(self, span: PointRange) -> list[PointRange]:
        """Exactly the points that `after` takes into this span."""


@dataclass(frozen=True, slots=True)
class AbsoluteOffset:
    """Names one point, whatever the point of the dependent task."""

    absolute: Point
    text: str = field(compare=False)

    def upstream(self, point: Point) -> Point | None:
        return self.absolute

    def sources(self, span: PointRange) -> list[PointRange]:
        return []

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class ExactOffset:
    """A fixed distance, which is nearly every offset in practice."""

    distance: int
    text: str = field(compare=False)
    absolute: None = None

    def upstream(self, point: Point) -> Point | None:
        return point + self.distance

    def sources(self, span: PointRange) -> list[PointRange]:
        return [PointRange(span.first - self.distance, span.last - self.distance)]

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class UnevenOffset:
    """Months, years or a truncated date.

    Several points may share an upstream point, and a later point may have an earlier one:
    with `-P1M`, 28 March at 12:00 leads to 28 February at 12:00, and 29 March at 00:00 to 00:00.
    """

    text: str
    moves: tuple[OffsetTerm, ...] = field(compare=False, repr=False)
    absolute: None = None

    def upstream(self, point: Point) -> Point | None:
        for move in self.moves:
            point = move.after(point)
        return point

    def sources(self, span: PointRange) -> list[PointRange]:
        spans = [span]
        for move in reversed(self.moves):
            found = (source for each in spans for source in move.sources(each))
            spans = sorted(source for source in found if source.first <= source.last)
        return spans

    def __str__(self) -> str:
        return self.text


def downstream(offset: Offset, point: Point, sequence: Sequence) -> Iterator[Point]:
    """Every point of the sequence that a relative offset leads from to this one, in order."""
    for first, last in offset.sources(PointRange(point, point)):
        yield from points_of(sequence, first, last)


def looking_before(offset: Offset, point: Point) -> list[PointRange]:
    """The points from which a relative offset leads to before this one."""
    return offset.sources(PointRange(_DISTANT_PAST, point - 1))


def looking_ahead(offset: Offset, point: Point) -> list[PointRange]:
    """The points before this one from which a relative offset leads to it or beyond."""
    gaps, first = [], None
    for span in (*looking_before(offset, point), PointRange(point, point)):
        if first is not None and first < min(span.first, point):
            gaps.append(PointRange(first, min(span.first, point) - 1))
        first = span.last + 1
    return gaps
