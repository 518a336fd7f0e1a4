"""A date-time as it is written: whole (`20200101T06`) or truncated (`T06`, `W-1`, `01T00`)."""

from collections.abc import Mapping
from typing import NamedTuple

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY, Duration
from workflow.cycling.model import CyclingError, Point, PointRange

# Largest unit first, each with the time after which it comes round again.
_PERIODS = {
    "year_of_century": Duration(years=100),
    "year_of_decade": Duration(years=10),
    "month_of_year": Duration(years=1),
    "week_of_year": Duration(years=1),
    "day_of_year": Duration(years=1),
    "day_of_month": Duration(months=1),
    "day_of_week": Duration(seconds=7 * DAY),
    "hour_of_day": Duration(seconds=DAY),
    "minute_of_hour": Duration(seconds=3600),
    "second_of_minute": Duration(seconds=60),
}
_TIME_UNITS = {"hour_of_day": 3600, "minute_of_hour": 60, "second_of_minute": 1}
# The Gregorian calendar repeats after this many days.
_SEARCH_DAYS = 146097


class Moment(NamedTuple):
    """Seconds since 1970 on the clock of `zone`, which is None if the text names none."""

    local: int
    zone: int | None

    def point(self, default_zone: int) -> Point:
        return self.local - (default_zone if self.zone is None else self.zone)


class Truncated(NamedTuple):
    """A date-time without its largest units, which so recurs."""

    date: tuple[tuple[str, int], ...]
    time: int | None
    period: Duration
    zone: int | None

    @classmethod
    def from_fields(cls, fields: Mapping[str, float], zone: int | None) -> "Truncated":
        times = [fields[name] * unit for name, unit in _TIME_UNITS.items() if name in fields]
        date = {name: int(value) for name, value in fields.items() if name not in _TIME_UNITS}
        period = next(period for name, period in _PERIODS.items() if name in fields)
        # Units below those given are at their start: `--06` is 1 June.
        if "week_of_year" in date:
            date.setdefault("day_of_week", 1)
        elif period.years and "day_of_year" not in date:
            date = {"month_of_year": 1, "day_of_month": 1} | date
        return cls(tuple(date.items()), round(sum(times)) if times else None, period, zone)

    def nearest(self, base: Point, calendar: Calendar, zone: int, direction: int = 1) -> Point:
        """The first match at or after `base`; with direction -1, the last at or before it."""
        if self.zone is not None:
            zone = self.zone
        cycle = DAY if self.date else int(self.period.seconds)
        local = base + zone
        local += direction * (direction * ((self.time or 0) - local) % cycle)
        for _ in range(_SEARCH_DAYS):
            if self._matches(local // DAY, calendar):
                return local - zone
            local += direction * DAY
        raise CyclingError(f"no such date exists in the {calendar.name} calendar")

    def _matches(self, days: int, calendar: Calendar) -> bool:
        if not self.date:
            return True
        year, month, day = calendar.date(days)
        week_year, week, weekday = calendar.week_date(days)
        ordinal = days - calendar.days(year, 1, 0)
        if any(name == "week_of_year" for name, _ in self.date):
            year = week_year
        actual = {
            "year_of_century": year % 100,
            "year_of_decade": year % 10,
            "month_of_year": month,
            "week_of_year": week,
            "day_of_year": ordinal,
            "day_of_month": day,
            "day_of_week": weekday,
        }
        return all(actual[name] == value for name, value in self.date)


class NextMatch(NamedTuple):
    """The move from a point to the first match of a truncated date at or after it."""

    moment: Truncated
    calendar: Calendar
    zone: int

    def after(self, point: Point) -> Point:
        return self.moment.nearest(point, self.calendar, self.zone)

    def sources(self, span: PointRange) -> list[PointRange]:
        before, last = (
            self.moment.nearest(point, self.calendar, self.zone, -1)
            for point in (span.first - 1, span.last)
        )
        return [PointRange(before + 1, last)]
