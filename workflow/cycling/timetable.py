"""Which of many sequences have a point, without asking each of them at every point.

With N sequences, one pass over them lays out about 2N occurrences on either side of the point
that was asked about. A run moves along its points, so an occurrence costs about log N.
"""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from heapq import heapify, heappop, heappush
from math import inf
from typing import Generic, NamedTuple, Protocol, TypeVar

from workflow.cycling.model import Point

# Up to this many sequences, it is quicker to ask each.
FEW = 8
# A run asks about a few stretches in turn: its oldest cycle, its newest, and where offsets lead.
_WINDOWS_KEPT = 6

Entry = TypeVar("Entry")


class Points(Protocol):
    def __contains__(self, point: Point) -> bool: ...

    def next_after(self, point: Point) -> Point | None: ...

    def previous_before(self, point: Point) -> Point | None: ...


class _Window(NamedTuple):
    """All occurrences from `first` to `last`, each of which is one of them or is infinite."""

    first: float
    last: float
    points: list[Point]
    # By point, the numbers of the sequences that have it.
    numbers: dict[Point, list[int]]


class Timetable(Generic[Entry]):
    """Entries, each of which applies at the points of a sequence."""

    def __init__(self, entries: Iterable[tuple[Points, Entry]]) -> None:
        self._entries: list[Entry] = []
        places: dict[Points, list[int]] = {}
        for sequence, entry in entries:
            places.setdefault(sequence, []).append(len(self._entries))
            self._entries.append(entry)
        self._sequences, self._places = list(places), list(places.values())
        self._windows: tuple[_Window, ...] = ()

    def at(self, point: Point) -> list[Entry]:
        """In the order in which they were given."""
        numbers: Iterable[int]
        if len(self._sequences) <= FEW:
            numbers = [number for number, each in enumerate(self._sequences) if point in each]
        else:
            numbers = self._window(point).numbers.get(point, ())
        places = sorted([place for number in numbers for place in self._places[number]])
        return [self._entries[place] for place in places]

    def next_after(self, point: Point) -> Point | None:
        if len(self._sequences) <= FEW:
            found = [each.next_after(point) for each in self._sequences]
            return min([each for each in found if each is not None], default=None)
        points = self._window(point + 1).points
        index = bisect_right(points, point)
        return points[index] if index < len(points) else None

    def previous_before(self, point: Point) -> Point | None:
        if len(self._sequences) <= FEW:
            found = [each.previous_before(point) for each in self._sequences]
            return max([each for each in found if each is not None], default=None)
        points = self._window(point - 1).points
        index = bisect_left(points, point)
        return points[index - 1] if index else None

    def points(self, first: Point, last: Point | None = None) -> Iterator[Point]:
        """Those of any of the sequences, in order."""
        point = self.next_after(first - 1)
        while point is not None and (last is None or point <= last):
            yield point
            point = None if point == last else self.next_after(point)

    def _window(self, point: Point) -> _Window:
        for window in self._windows:
            if window.first <= point <= window.last:
                if window is not self._windows[0]:
                    self._windows = (window, *(w for w in self._windows if w is not window))
                return window
        numbers: dict[Point, list[int]] = {}
        first = _walk([each.previous_before for each in self._sequences], point, -1, numbers)
        last = _walk([each.next_after for each in self._sequences], point - 1, 1, numbers)
        window = _Window(first, last, sorted(numbers), numbers)
        self._windows = (window, *self._windows[: _WINDOWS_KEPT - 1])
        return window


def timetable_of(sequences: Iterable[Points]) -> Timetable[None]:
    """For when only the points matter."""
    return Timetable((sequence, None) for sequence in sequences)


def _walk(
    steps: list[Callable[[Point], Point | None]],
    start: Point,
    sign: int,
    numbers: dict[Point, list[int]],
) -> float:
    """Add the nearest occurrences beyond `start`. Returns how far they are complete."""
    firsts = ((step(start), number) for number, step in enumerate(steps))
    heap = [(sign * point, number) for point, number in firsts if point is not None]
    heapify(heap)
    left, point = 2 * len(steps), start
    while heap and (left > 0 or sign * heap[0][0] == point):
        key, number = heappop(heap)
        left, point = left - 1, sign * key
        numbers.setdefault(point, []).append(number)
        if (following := steps[number](point)) is not None:
            heappush(heap, (sign * following, number))
    return point if heap else sign * inf
