"""A Gregorian date-time that remembers how it was spelled, for `weir cycle-point`."""

import re
from typing import NamedTuple

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import Duration
from workflow.cycling.formats import PointFormat
from workflow.cycling.intervals import CalendarInterval
from workflow.cycling.model import CyclingError, Point
from workflow.cycling.moments import Moment
from workflow.cycling.reading import read_moment
from workflow.cycling.zones import parse_zone

_GREGORIAN = Calendar("gregorian")
# What follows the year, with each digit shown as 9.
_DATE_FORMATS = {
    "": "",
    "-99": "-MM",
    "9999": "MMDD",
    "-99-99": "-MM-DD",
    "999": "DDD",
    "-999": "-DDD",
    "W99": "Www",
    "-W99": "-Www",
    "W999": "WwwD",
    "-W99-9": "-Www-D",
}


class WrittenPoint(NamedTuple):
    """The three formats together print the point as it was given."""

    point: Point
    zone: int
    date_format: str
    time_format: str
    zone_format: str
    year_digits: int

    @classmethod
    def read(cls, text: str, year_digits: int = 0) -> "WrittenPoint":
        """A point that names no time zone is in UTC."""
        moment = read_moment(text, _GREGORIAN, year_digits)
        if not isinstance(moment, Moment):
            raise CyclingError(f'"{text}" is not a whole date-time; start it with the year')
        date, _, rest = text.partition("T")
        time = re.split(r"[Z+-]", rest)[0]
        date = date[1 + year_digits :] if date[0] in "+-" else date
        date_format = "CC"
        if len(date) > 2:
            date_format = "CCYY" + _DATE_FORMATS[re.sub(r"\d", "9", date[4:])]
        return cls(
            moment.point(0),
            moment.zone or 0,
            f"+X{date_format}" if year_digits else date_format,
            _time_format(time),
            rest[len(time) :],
            year_digits,
        )

    def plus(self, duration: Duration) -> "WrittenPoint":
        years, months, seconds = duration
        interval = CalendarInterval(years, months, round(seconds), self.zone, _GREGORIAN)
        return self._replace(point=interval.after(self.point))

    def in_zone(self, text: str) -> "WrittenPoint":
        """Move to a zone such as `+13:00`, or keep the zone and spell it like `+hhmm`."""
        if re.fullmatch(r"[+-]hh(:?mm)?", text):
            return self._replace(zone_format=f"+{text[1:]}")
        return self._replace(zone=parse_zone(text), zone_format=text)

    def format(self, template: str | None = None) -> str:
        if not template:
            time = f"T{self.time_format}{self.zone_format}" if self.time_format else ""
            template = self.date_format + time
        point_format = PointFormat(template, _GREGORIAN, self.zone, self.year_digits)
        point_format.check(self.point)
        return point_format.format(self.point)


def _time_format(time: str) -> str:
    whole, *decimals = re.split(r"([.,])", time)
    units = ["hh", "mm", "ss"][: len(whole.replace(":", "")) // 2]
    fraction = decimals[0] + ("ii", "nn", "tt")[len(units) - 1] if decimals else ""
    return (":" if ":" in whole else "").join(units) + fraction
