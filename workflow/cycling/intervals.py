"""Distances between points: a fixed number of units, or calendar months and years."""

from dataclasses import dataclass, field

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY, Duration, format_duration
from workflow.cycling.model import Point


@dataclass(frozen=True, slots=True)
class ExactInterval:
    """Seconds, or in integer cycling a plain count."""

    nominal: int
    text: str = field(compare=False)

    def after(self, point: Point) -> Point:
        return point + self.nominal

    def before(self, point: Point) -> Point:
        return point - self.nominal

    def after_many(self, point: Point, count: int) -> Point:
        return point + self.nominal * count

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True, slots=True)
class CalendarInterval:
    """Adds its seconds first, then months, then years, on the clock of `zone`."""

    years: int
    months: int
    seconds: int
    zone: int
    calendar: Calendar = field(compare=False, repr=False)

    def after(self, point: Point) -> Point:
        return self.after_many(point, 1)

    def before(self, point: Point) -> Point:
        return self.after_many(point, -1)

    def after_many(self, point: Point, count: int) -> Point:
        """The point plus `count` times this interval, in one addition."""
        local = point + self.zone + self.seconds * count
        return self.calendar.shift(local, self.years * count, self.months * count) - self.zone

    @property
    def nominal(self) -> int:
        return (self.years * self.calendar.year_days + self.months * 30) * DAY + self.seconds

    def __str__(self) -> str:
        return format_duration(Duration(self.years, self.months, self.seconds))


Step = ExactInterval | CalendarInterval
