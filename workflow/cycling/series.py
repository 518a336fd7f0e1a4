"""Endless rising series of points, numbered from 0, and bounded stretches of them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Protocol

from workflow.cycling.durations import DAY
from workflow.cycling.intervals import CalendarInterval
from workflow.cycling.model import CyclingError, Point

# Leap years repeat after this many steps, so no later month end can cut the day any further.
_STEPS_TO_SETTLE = 400
LONGEST_WALK = 500_000


class Series(Protocol):
    @property
    def grid(self) -> int:
        """Any two members are a multiple of this apart."""

    def keeps_step_with(self, other: Series) -> bool:
        """Whether sharing one member with the other surely means having all of its members."""

    def nth(self, index: int) -> Point: ...

    def index(self, point: Point) -> int:
        """The number of the last member at or before the point; negative if there is none."""


class EvenSeries:
    """A fixed distance between members."""

    def __init__(self, start: Point, step: int) -> None:
        self.start = start
        self.step = self.grid = step

    def keeps_step_with(self, other: Series) -> bool:
        return other.grid % self.step == 0

    def nth(self, index: int) -> Point:
        return self.start + index * self.step

    def index(self, point: Point) -> int:
        return (point - self.start) // self.step


class MonthlySeries:
    """Whole months between members. A day cut by a short month stays cut, as in Cylc."""

    grid = DAY

    def __init__(self, start: Point, step: CalendarInterval) -> None:
        self._step = step
        self._months = step.years * 12 + step.months
        self._first_month = step.calendar.month_number(start + step.zone)
        self._head = [start]
        day = step.calendar.date((start + step.zone) // DAY)[2]
        self._never_cut = day <= step.calendar.shortest_month

    def keeps_step_with(self, other: Series) -> bool:
        return (
            isinstance(other, MonthlySeries)
            and self._never_cut
            and other._never_cut
            and other._months % self._months == 0
        )

    def nth(self, index: int) -> Point:
        head = self._head
        while len(head) <= min(index, _STEPS_TO_SETTLE):
            head.append(self._step.after(head[-1]))
        if index < len(head):
            return head[index]
        return self._step.after_many(head[-1], index - len(head) + 1)

    def index(self, point: Point) -> int:
        month = self._step.calendar.month_number(point + self._step.zone)
        index = (month - self._first_month) // self._months
        return index - 1 if index >= 0 and self.nth(index) > point else index


class WalkedSeries:
    """Steps with no closed form, such as `P1M1D`: each member is found from the one before."""

    def __init__(self, start: Point, advance: Callable[[Point], Point], grid: int) -> None:
        self.grid = grid
        self._advance = advance
        self._members = [start]

    def keeps_step_with(self, other: Series) -> bool:
        return False

    def _extend(self) -> None:
        following = self._advance(self._members[-1])
        if following <= self._members[-1]:
            raise CyclingError("the interval is too short for the cycle point format")
        if len(self._members) > LONGEST_WALK:
            raise CyclingError(
                f"it takes more than {LONGEST_WALK:,} uneven steps; "
                "use an interval of only months or only days"
            )
        self._members.append(following)

    def nth(self, index: int) -> Point:
        while len(self._members) <= index:
            self._extend()
        return self._members[index]

    def index(self, point: Point) -> int:
        while self._members[-1] < point:
            self._extend()
        return bisect_right(self._members, point) - 1


@dataclass(frozen=True, slots=True)
class Stretch:
    """The members of a series from `first` to `limit`. `first` is a member; `limit` may not be."""

    # The canonical spelling, which decides equality.
    text: str
    series: Series = field(compare=False)
    first: Point = field(compare=False)
    limit: Point = field(compare=False)

    def spans(self, point: Point) -> bool:
        return self.first <= point <= self.limit

    def __contains__(self, point: Point) -> bool:
        return self.spans(point) and self.series.nth(self.series.index(point)) == point

    def next_after(self, point: Point) -> Point | None:
        if point >= self.limit:
            return None
        found = self.first if point < self.first else self.series.nth(self.series.index(point) + 1)
        return found if found <= self.limit else None

    def previous_before(self, point: Point) -> Point | None:
        latest = min(point - 1, self.limit)
        return None if latest < self.first else self.series.nth(self.series.index(latest))

    def __str__(self) -> str:
        return self.text
