"""Endless rising series of points, numbered from 0. Sequences add bounds and exclusions."""

from bisect import bisect_right
from collections.abc import Callable
from typing import Protocol

from workflow.cycling.intervals import CalendarInterval
from workflow.cycling.model import CyclingError, Point

# Leap years repeat after this many steps, so no later month end can cut the day any further.
_STEPS_TO_SETTLE = 400
LONGEST_WALK = 500_000


class Series(Protocol):
    def nth(self, index: int) -> Point: ...

    def index(self, point: Point) -> int:
        """The number of the last member at or before the point; negative if there is none."""


class EvenSeries:
    """A fixed distance between members."""

    def __init__(self, start: Point, step: int) -> None:
        self.start = start
        self.step = step

    def nth(self, index: int) -> Point:
        return self.start + index * self.step

    def index(self, point: Point) -> int:
        return (point - self.start) // self.step


class MonthlySeries:
    """Whole months between members. A day cut by a short month stays cut, as in Cylc."""

    def __init__(self, start: Point, step: CalendarInterval) -> None:
        self._step = step
        self._months = step.years * 12 + step.months
        self._first_month = step.calendar.month_number(start + step.zone)
        self._head = [start]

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

    def __init__(self, start: Point, advance: Callable[[Point], Point]) -> None:
        self._advance = advance
        self._members = [start]

    def _extend(self) -> None:
        following = self._advance(self._members[-1])
        if following <= self._members[-1]:
            raise CyclingError("the interval is too short for the cycle point format")
        if len(self._members) > LONGEST_WALK:
            raise CyclingError("too many uneven steps; use an interval of only months or only days")
        self._members.append(following)

    def nth(self, index: int) -> Point:
        while len(self._members) <= index:
            self._extend()
        return self._members[index]

    def index(self, point: Point) -> int:
        while self._members[-1] < point:
            self._extend()
        return bisect_right(self._members, point) - 1
