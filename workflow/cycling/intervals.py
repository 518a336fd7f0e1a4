"""Distances between points: a fixed number of units, or calendar months and years."""

from dataclasses import dataclass, field

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY, Duration, format_duration
from workflow.cycling.model import Point, PointRange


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

    def sources(self, span: PointRange) -> list[PointRange]:
        return [PointRange(span.first - self.nominal, span.last - self.nominal)]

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

    def sources(self, span: PointRange) -> list[PointRange]:
        """Exactly the points that `after` takes into this span.

        Adding months keeps the time of day and the order of days, so the span's first day, its
        last day and the whole days between can each be traced back.
        """
        first_day, start = divmod(span.first + self.zone, DAY)
        last_day, end = divmod(span.last + self.zone, DAY)
        if first_day == last_day:
            local = self._sources_in_day(first_day, start, end)
        else:
            between = PointRange(
                self._source_day(first_day + 1) * DAY, self._source_day(last_day) * DAY - 1
            )
            local = [
                *self._sources_in_day(first_day, start, DAY - 1),
                between,
                *self._sources_in_day(last_day, 0, end),
            ]
        back = self.zone + self.seconds
        return [PointRange(first - back, last - back) for first, last in local]

    def _sources_in_day(self, day: int, start: int, end: int) -> list[PointRange]:
        days = range(self._source_day(day), self._source_day(day + 1))
        return [PointRange(each * DAY + start, each * DAY + end) for each in days]

    def _source_day(self, day: int) -> int:
        """The first day that the months and years take to this day or past it."""
        calendar = self.calendar
        year, index = divmod(calendar.month_number(day * DAY) - self.months - 12 * self.years, 12)
        source = calendar.days(year, index + 1, min(calendar.date(day)[2], calendar.shortest_month))
        while calendar.shift(source * DAY, self.years, self.months) < day * DAY:
            source += 1
        return source

    @property
    def nominal(self) -> int:
        return (self.years * self.calendar.year_days + self.months * 30) * DAY + self.seconds

    def __str__(self) -> str:
        return format_duration(Duration(self.years, self.months, self.seconds))


CycleInterval = ExactInterval | CalendarInterval
