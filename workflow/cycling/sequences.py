"""The sequence of one recurrence: a stretch of a series, less its exclusions."""

from collections.abc import Collection, Iterable

from workflow.cycling.gaps import LONGEST_SEARCH, PointSet, check_searchable, search
from workflow.cycling.model import Point, Sequence
from workflow.cycling.series import Stretch


class Recurrence:
    """Two are equal when their canonical spellings are."""

    def __init__(self, base: Stretch, exclusions: Iterable[Stretch] = ()) -> None:
        ordered = sorted(set(exclusions), key=str)
        self._text = f"{base}!({','.join(map(str, ordered))})" if ordered else str(base)
        self._pattern = PointSet(
            base,
            tuple(each for each in ordered if each.first != each.limit),
            frozenset(each.first for each in ordered if each.first == each.limit),
        )
        self._plain = None if ordered else base
        # The latest search for each set of covers and end: where it began, and what it found.
        self._gaps: dict[tuple[frozenset[Sequence], Point | None], tuple[Point, Point | None]] = {}

    def __contains__(self, point: Point) -> bool:
        return point in self._plain if self._plain else self._pattern.has(point)

    def first_from(self, point: Point) -> Point | None:
        if self._plain:
            return self._plain.next_after(point - 1)
        return self.first_outside((), point, None)

    def next_after(self, point: Point) -> Point | None:
        return self.first_from(point + 1)

    def previous_before(self, point: Point) -> Point | None:
        return search(self._pattern, (), point - 1, forward=False)

    def first_outside(
        self, covers: Collection[Sequence], first: Point, last: Point | None
    ) -> Point | None:
        if self in covers:
            return None
        if self._plain and not covers:
            point = self._plain.next_after(first - 1)
            return point if point is None or last is None or point <= last else None
        # Every instance of a task asks, so without this a gap of N points would cost N * N.
        key = (frozenset(covers), last)
        if known := self._gaps.get(key):
            start, found = known
            if start <= first and (found is None or first <= found):
                return found
        found = search(self._pattern, _patterns(covers), first, last)
        self._gaps[key] = (first, found)
        return found

    def check_searchable(self, covers: Collection[Sequence]) -> None:
        base = self._pattern.base
        is_long = (base.limit - base.first) // base.series.grid >= LONGEST_SEARCH
        if is_long and self not in covers and (covers or self._pattern.exclusions):
            check_searchable(self._pattern, _patterns(covers))

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        return f"<sequence {self._text}>"

    def __hash__(self) -> int:
        return hash(self._text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recurrence) and self._text == other._text


def _patterns(sequences: Iterable[Sequence]) -> list[PointSet]:
    patterns = []
    for sequence in sequences:
        assert isinstance(sequence, Recurrence), "only a graph heading's sequence can be a cover"
        patterns.append(sequence._pattern)
    return patterns
