"""Day and month arithmetic in the four calendars, on days counted from 1970-01-01.

The standard library stops at years 1 and 9999 and knows one calendar; metomi-isodatetime keeps
its calendar in a global and is too slow for the scheduler's inner loop.
"""

from bisect import bisect_right
from itertools import accumulate

from workflow.cycling.durations import DAY

Date = tuple[int, int, int]

_COMMON = (31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31)
_LEAP = (31, 29, *_COMMON[2:])
_MONTHS = {"gregorian": _COMMON, "360day": (30,) * 12, "365day": _COMMON, "366day": _LEAP}
_LEAP_STARTS = (0, *accumulate(_LEAP))
_LEAP_DAYS_BEFORE_1970 = 477
# Any run of this many months holds the calendar's shortest February.
_MONTHS_TO_SHORTEST = 24


class Calendar:
    """One of `gregorian`, `360day`, `365day` and `366day`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.shortest_month = min(_MONTHS[name])
        self._starts = (0, *accumulate(_MONTHS[name]))
        self._leaps = name == "gregorian"
        self.year_days = self._starts[12]
        self._monday = self.days(2000, 1, 3)

    def _month_starts(self, year: int) -> tuple[int, ...]:
        if self._leaps and year % 4 == 0 and (year % 100 or year % 400 == 0):
            return _LEAP_STARTS
        return self._starts

    def _year_start(self, year: int) -> int:
        days = (year - 1970) * self.year_days
        if self._leaps:
            past = year - 1
            days += past // 4 - past // 100 + past // 400 - _LEAP_DAYS_BEFORE_1970
        return days

    def month_days(self, year: int, month: int) -> int:
        starts = self._month_starts(year)
        return starts[month] - starts[month - 1]

    def days(self, year: int, month: int, day: int) -> int:
        return self._year_start(year) + self._month_starts(year)[month - 1] + day - 1

    def ordinal_date(self, days: int) -> tuple[int, int]:
        """The year, and the day of that year from 1."""
        year = 1971 + (days * 400 // 146097 if self._leaps else days // self.year_days)
        while (start := self._year_start(year)) > days:
            year -= 1
        return year, days - start + 1

    def date(self, days: int) -> Date:
        year, ordinal = self.ordinal_date(days)
        starts = self._month_starts(year)
        month = bisect_right(starts, ordinal - 1)
        return year, month, ordinal - starts[month - 1]

    def week_date(self, days: int) -> Date:
        """The ISO year, week and weekday. A week belongs to the year of its Thursday."""
        weekday = (days - self._monday) % 7
        year, thursday = self.ordinal_date(days - weekday + 3)
        return year, (thursday + 6) // 7, weekday + 1

    def month_number(self, seconds: int) -> int:
        """Months since the start of year 0."""
        year, month, _ = self.date(seconds // DAY)
        return year * 12 + month - 1

    def shift(self, seconds: int, years: int, months: int) -> int:
        """Add months, then years.

        As in Cylc, each month on the way may cut the day: 31 January plus P2M is 28 or 29 March.
        """
        days, time = divmod(seconds, DAY)
        year, month, day = self.date(days)
        number = year * 12 + month - 1
        if day > self.shortest_month:
            direction = 1 if months > 0 else -1
            for step in range(1, min(abs(months), _MONTHS_TO_SHORTEST) + 1):
                year, index = divmod(number + step * direction, 12)
                day = min(day, self.month_days(year, index + 1))
        year, index = divmod(number + months + 12 * years, 12)
        day = min(day, self.month_days(year, index + 1))
        return self.days(year, index + 1, day) * DAY + time
