"""Searching one sequence for a point that others leave out.

An endless sequence may have no such point, so the search tries now and then to prove that, and
skips as far as the proof holds.
"""

from collections.abc import Collection
from math import lcm

from workflow.cycling.model import CyclingError, Point
from workflow.cycling.series import EvenSeries, Stretch
from workflow.cycling.timetable import FEW, Timetable, timetable_of

LONGEST_SEARCH = 100_000
_MISSES_BEFORE_PROOF = 8


class PointSet:
    """The points of `base` that are neither in `points` nor on one of the `exclusions`."""

    def __init__(
        self, base: Stretch, exclusions: tuple[Stretch, ...], points: frozenset[Point]
    ) -> None:
        self.base = base
        self.exclusions = exclusions
        self.points = points
        self._excluded = timetable_of(exclusions) if len(exclusions) > FEW else None

    def has(self, point: Point) -> bool:
        if point not in self.base or point in self.points:
            return False
        if self._excluded:
            return not self._excluded.at(point)
        return not any(point in each for each in self.exclusions)


class _Covered:
    """The points that any of the covers has."""

    def __init__(self, covers: Collection[PointSet]) -> None:
        self._table = Timetable((cover.base, cover) for cover in covers)

    def __contains__(self, point: Point) -> bool:
        return any(cover.has(point) for cover in self._table.at(point))


def search(
    wanted: PointSet,
    covers: Collection[PointSet],
    start: Point,
    end: Point | None = None,
    *,
    forward: bool = True,
    most: int | None = None,
    covered: _Covered | None = None,
) -> Point | None:
    """The nearest point from `start` to `end` that `wanted` has and no cover has.

    With `most`, raises CyclingError once that many points have been tried. Searches with the
    same covers may share `covered`.
    """
    if covers and covered is None:
        covered = _Covered(covers)
    direction = 1 if forward else -1
    advance = wanted.base.next_after if forward else wanted.base.previous_before
    point, misses, tried = advance(start - direction), 0, 0
    while point is not None and (end is None or direction * (end - point) >= 0):
        if wanted.has(point) and not (covered and point in covered):
            return point
        misses, tried = misses + 1, tried + 1
        if most is not None and tried > most:
            raise CyclingError(
                f"too many points in a row are passed over: the limit is {LONGEST_SEARCH:,}"
            )
        # Trying at each power of two keeps the proofs as cheap as the search itself.
        due = misses >= _MISSES_BEFORE_PROOF and misses.bit_count() == 1
        if due and _is_covered(wanted, covers, point, misses):
            edges = _edges(wanted, covers, forward)
            ahead = [edge for edge in edges if direction * (edge - point) > 0]
            if not ahead:
                return None
            point, misses = (min(ahead) if forward else max(ahead)) - direction, 0
        point = advance(point)
    return None


def check_searchable(wanted: PointSet, covers: Collection[PointSet]) -> None:
    """Raise CyclingError for a search that would hold up a run. The run's own have no bound."""
    searched, covered, most = None, _Covered(covers), LONGEST_SEARCH + len(wanted.points)
    for start in sorted(_edges(wanted, covers, forward=True)):
        if searched is None or start > searched:
            searched = search(wanted, covers, start, most=most, covered=covered)
            if searched is None:
                return


def _edges(wanted: PointSet, covers: Collection[PointSet], forward: bool) -> set[Point]:
    """The first point past each place where a stretch starts or ends, going this way."""
    back = 0 if forward else 1
    found = {point for cover in covers for point in cover.points}
    for stretch in _stretches(wanted, covers):
        found.update((stretch.first - back, stretch.limit + 1 - back))
    return found


def _stretches(wanted: PointSet, covers: Collection[PointSet]) -> set[Stretch]:
    return {each for pattern in (wanted, *covers) for each in (pattern.base, *pattern.exclusions)}


def _is_covered(wanted: PointSet, covers: Collection[PointSet], point: Point, effort: int) -> bool:
    """Whether there is surely nothing to find between the edges on either side of this point.

    The even stretches repeat after a common period, so one period shows what they do. Those that
    are uneven, or would make the period longer than `effort` points, are taken as unknown.
    """
    base = wanted.base.series
    grid = period = base.grid
    always, never, steps = {wanted.base}, set(wanted.exclusions), {}
    for stretch in _stretches(wanted, covers):
        if not stretch.spans(point):
            never.add(stretch)
        elif point in stretch and stretch.series.keeps_step_with(base):
            always.add(stretch)
        elif isinstance(stretch.series, EvenSeries):
            steps[stretch] = stretch.series.step
    known = []
    for stretch in sorted(steps, key=steps.__getitem__):
        if lcm(period, steps[stretch]) // grid <= effort:
            period = lcm(period, steps[stretch])
            known.append(stretch)
    for candidate in range(point, point + period, grid):
        on = {each for each in known if (candidate - each.first) % steps[each] == 0}
        if not _contradicts(always | on, never | (set(known) - on), covers):
            return False
    return True


def _contradicts(on: set[Stretch], off: set[Stretch], covers: Collection[PointSet]) -> bool:
    """Whether no point outside the covers can be on all of `on` and on none of `off`."""
    while on.isdisjoint(off):
        implied = {cover.base for cover in covers if off.issuperset(cover.exclusions)}
        if implied <= off:
            return False
        off |= implied
    return True
