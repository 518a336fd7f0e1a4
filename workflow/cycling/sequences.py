"""Sequences: a bounded stretch of a series, and one with exclusions taken out."""

from collections.abc import Iterable
from math import lcm

from workflow.cycling.model import Point
from workflow.cycling.series import EvenSeries, Series

# A search that can prove nothing about its exclusions ends after this many in a row.
_LONGEST_GAP = 20_000


class _Spelled:
    """Sequences are equal when their canonical spellings are."""

    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<sequence {self.text}>"

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Spelled) and self.text == other.text


class Stretch(_Spelled):
    """The members of a series from `first` to `limit`. `first` is a member; `limit` may not be."""

    def __init__(self, text: str, series: Series, first: Point, limit: Point | None) -> None:
        self.text = text
        self.series = series
        self.first = first
        self.limit = limit

    def spans(self, point: Point) -> bool:
        return self.first <= point and (self.limit is None or point <= self.limit)

    def __contains__(self, point: Point) -> bool:
        return self.spans(point) and self.series.nth(self.series.index(point)) == point

    def first_from(self, point: Point) -> Point | None:
        return self.next_after(point - 1)

    def next_after(self, point: Point) -> Point | None:
        if self.limit is not None and point >= self.limit:
            return None
        found = self.first if point < self.first else self.series.nth(self.series.index(point) + 1)
        return found if self.limit is None or found <= self.limit else None

    def previous_before(self, point: Point) -> Point | None:
        latest = point - 1 if self.limit is None else min(point - 1, self.limit)
        return None if latest < self.first else self.series.nth(self.series.index(latest))


class Excluding(_Spelled):
    """A stretch less the points of others."""

    def __init__(self, base: Stretch, exclusions: Iterable[Stretch]) -> None:
        ordered = sorted(set(exclusions), key=str)
        self.text = f"{base}!({','.join(map(str, ordered))})"
        self._base = base
        self._points = {each.first for each in ordered if each.first == each.limit}
        self._stretches = [each for each in ordered if each.first != each.limit]

    def _excludes(self, point: Point) -> bool:
        return point in self._points or any(point in each for each in self._stretches)

    def __contains__(self, point: Point) -> bool:
        return point in self._base and not self._excludes(point)

    def first_from(self, point: Point) -> Point | None:
        return self._search(point - 1, forward=True)

    def next_after(self, point: Point) -> Point | None:
        return self._search(point, forward=True)

    def previous_before(self, point: Point) -> Point | None:
        return self._search(point, forward=False)

    def _search(self, point: Point, forward: bool) -> Point | None:
        advance = self._base.next_after if forward else self._base.previous_before
        misses = 0
        while (found := advance(point)) is not None and self._excludes(found):
            point = found
            misses += 1
            if misses > _LONGEST_GAP + len(self._points):
                return None
            # Trying at each power of two keeps the proofs as cheap as the search itself.
            if misses >= 8 and misses.bit_count() == 1 and (cover := self._cover(point, misses)):
                edges = [each.limit if forward else each.first for each in cover]
                ends = [edge for edge in edges if edge is not None]
                if not ends:
                    return None
                point, misses = min(ends) if forward else max(ends), 0
        return found

    def _cover(self, point: Point, effort: int) -> list[Stretch]:
        """Exclusions that together take out every point near this one for as long as they last."""
        series = self._base.series
        if not isinstance(series, EvenSeries):
            return []
        steps = {
            each: each.series.step
            for each in self._stretches
            if isinstance(each.series, EvenSeries) and each.spans(point)
        }
        cover: list[Stretch] = []
        period = series.step
        for each in sorted(steps, key=steps.__getitem__):
            if lcm(period, steps[each]) // series.step > effort:
                continue
            cover.append(each)
            period = lcm(period, steps[each])
            if all(
                any((candidate - member.first) % steps[member] == 0 for member in cover)
                for candidate in range(point, point + period, series.step)
            ):
                return cover
        return []
