"""Point formats, in ISO 8601's notation (`CCYYMMDDThhmmZ`) or strftime's (`%Y%m%d%H`).

A format is compiled once to a `str.format` template and a pattern that reads its output back.
"""

import re
from functools import cached_property
from typing import NamedTuple

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY
from workflow.cycling.model import CyclingError, Point, PointRange
from workflow.cycling.reading import clock_seconds
from workflow.cycling.zones import ZONE, parse_zone

_STRFTIME = {
    "%Y": "{year:04}",
    "%m": "{month:02}",
    "%d": "{day:02}",
    "%j": "{ordinal:03}",
    "%H": "{hour:02}",
    "%M": "{minute:02}",
    "%S": "{second:02}",
    "%F": "{year:04}-{month:02}-{day:02}",
    "%X": "{hour:02}:{minute:02}:{second:02}",
    "%z": "{zone_sign}{zone_hour:02}{zone_minute:02}",
    "%s": "{epoch}",
    "%%": "%",
}
# Longer tokens come before those that they start with.
_ISO_DATE = {
    "CCYY": "{year:04}",
    "CC": "{century:02}",
    "YY": "{year_of_century:02}",
    "MM": "{month:02}",
    "DDD": "{ordinal:03}",
    "DD": "{day:02}",
    "ww": "{week:02}",
    "D": "{weekday:01}",
    "z": "{year_of_decade:01}",
}
_ISO_TIME = {
    "+hh:mm": "{zone_sign}{zone_hour:02}:{zone_minute:02}",
    "+hhmm": "{zone_sign}{zone_hour:02}{zone_minute:02}",
    "+hh": "{zone_sign}{zone_hour:02}",
    "hh": "{hour:02}",
    "mm": "{minute:02}",
    "ss": "{second:02}",
    "ii": "{hour_fraction}",
    "nn": "{minute_fraction}",
    "tt": "0",
}
_FIELD = r"\{(\w+)(?::0(\d+))?\}"
_SHAPES = {"epoch": "-?[0-9]{1,18}", "year_sign": "[+-]", "zone_sign": "[+-]"}
# The smallest unit that a format shows, as (months, seconds).
_RESOLUTIONS = {
    "epoch": (0, 1),
    "hour_fraction": (0, 1),
    "minute_fraction": (0, 1),
    "second": (0, 1),
    "minute": (0, 60),
    "hour": (0, 3600),
    "day": (0, DAY),
    "ordinal": (0, DAY),
    "weekday": (0, DAY),
    "week": (0, DAY),
    "month": (1, 0),
    "year": (12, 0),
}


class PointFormat:
    """Prints points on the clock of `zone`, unless the format ends in a zone of its own."""

    def __init__(self, text: str, calendar: Calendar, zone: int, year_digits: int = 0) -> None:
        self.text = text
        self.calendar = calendar
        self.zone = zone
        self._expanded = "%" not in text and "+X" in text
        year_width = 4 + (year_digits if self._expanded else 0)
        self.last_year: int = 10**year_width - 1
        self.first_year = -self.last_year if self._expanded else 0
        if "%" in text:
            self._template = _compile_strftime(text)
        else:
            date, mark, time = re.split(r"(T(?=hh)|\Z)", text, maxsplit=1)
            if literal := re.search(rf"(?:{ZONE})$", time):
                self.zone = parse_zone(literal[0])
            year = {"+XCCYY": f"{{year_sign}}{{year:0{year_width}}}"}
            self._template = _translate(date, year | _ISO_DATE) + mark + _translate(time, _ISO_TIME)
        self._names = {name for name, _ in re.findall(_FIELD, self._template)}
        self._months, self._seconds = next(
            (unit for name, unit in _RESOLUTIONS.items() if name in self._names), (0, 1)
        )

    @property
    def is_epoch(self) -> bool:
        return "epoch" in self._names

    @property
    def resolution(self) -> int:
        """Seconds between points that print differently; 0 if that is a month or a year."""
        return self._seconds

    def floor(self, point: Point) -> Point:
        """The point without the units that this format leaves out."""
        local = point + self.zone
        if self._seconds:
            return point - local % self._seconds
        year, month, _ = self.calendar.date(local // DAY)
        return self.calendar.days(year, month if self._months == 1 else 1, 1) * DAY - self.zone

    def end_of_unit(self, point: Point) -> Point:
        """The last second that prints as this point does."""
        longest = self._seconds or self._months * 31 * DAY
        return self.floor(self.floor(point) + longest) - 1

    def check(self, point: Point) -> None:
        days = (point + self.zone) // DAY
        year = (self.calendar.week_date if "week" in self._names else self.calendar.date)(days)[0]
        if not self.first_year <= year <= self.last_year:
            raise CyclingError(
                f'year {year} does not fit the point format "{self.text}"; '
                "use expanded year digits for years outside 0000 to 9999"
            )

    def format(self, point: Point) -> str:
        """A year that does not fit gets a sign, since `a[-P1Y]` in year 0 needs a name too."""
        days, time = divmod(point + self.zone, DAY)
        year, month, day = self.calendar.date(days)
        ordinal = days - self.calendar.days(year, 1, 0)
        week = weekday = 0
        if "week" in self._names or "weekday" in self._names:
            week_year, week, weekday = self.calendar.week_date(days)
            if "week" in self._names:
                year = week_year
        sign = "-" if year < 0 else "+"
        needs_sign = not self._expanded and not 0 <= year <= self.last_year and not self.is_epoch
        return (sign if needs_sign else "") + self._template.format(
            year_sign=sign,
            year=abs(year),
            century=abs(year) // 100 % 100,
            year_of_century=abs(year) % 100,
            year_of_decade=abs(year) % 10,
            month=month,
            day=day,
            ordinal=ordinal,
            week=week,
            weekday=weekday,
            hour=time // 3600,
            minute=time // 60 % 60,
            second=time % 60,
            hour_fraction=_decimals(time % 3600 / 3600),
            minute_fraction=_decimals(time % 60 / 60),
            zone_sign="-" if self.zone < 0 else "+",
            zone_hour=abs(self.zone) // 3600,
            zone_minute=abs(self.zone) // 60 % 60,
            epoch=point,
        )

    def read(self, text: str) -> Point | None:
        """The point that prints as this text, if the text has this format's shape."""
        match = self._pattern.fullmatch(text)
        if match is None:
            return None
        parts = match.groupdict()
        numbers = {name: int(value) for name, value in parts.items() if not name.endswith("sign")}
        if "epoch" in numbers:
            return numbers["epoch"]
        if "year" not in numbers or "week" in numbers:
            return None
        year = -numbers["year"] if parts.get("year_sign") == "-" else numbers["year"]
        date = (numbers.get(name, 1) for name in ("month", "day"))
        time = (numbers.get(name, 0) for name in ("hour", "minute", "second"))
        local = clock_seconds(text, self.calendar, (year, *date, *time))
        if "ordinal" in numbers and "day" not in numbers:
            days = self.calendar.days(year, 1, numbers["ordinal"])
            if self.calendar.ordinal_date(days)[0] != year:
                return None
            local = days * DAY + local % DAY
        if "zone_sign" in parts:
            zone = parts["zone_sign"] + parts["zone_hour"] + parts.get("zone_minute", "")
            return local - parse_zone(zone)
        return local - self.zone

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        *pieces, tail = re.split(_FIELD, self._template)
        pattern, seen = "", set()
        for literal, name, width in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
            shape = f"[0-9]{{{width}}}" if width else _SHAPES.get(name, "(?!)")
            pattern += re.escape(literal)
            pattern += f"(?P={name})" if name in seen else f"(?P<{name}>{shape})"
            seen.add(name)
        return re.compile(pattern + re.escape(tail))


def _decimals(fraction: float) -> str:
    return f"{fraction:.6f}"[2:].rstrip("0") or "0"


def _translate(text: str, tokens: dict[str, str]) -> str:
    tokens = tokens | {"{": "{{", "}": "}}"}
    return re.sub("|".join(map(re.escape, tokens)), lambda match: tokens[match[0]], text)


def _compile_strftime(text: str) -> str:
    for directive in re.findall(r"%[\w%]", text):
        if directive not in _STRFTIME:
            raise CyclingError(
                f'"{text}": {directive} is not supported; use one of {" ".join(_STRFTIME)}'
            )
    return _translate(text, _STRFTIME)


class RoundDown(NamedTuple):
    """The move that drops the units that a format leaves out."""

    format: PointFormat

    def after(self, point: Point) -> Point:
        return self.format.floor(point)

    def sources(self, span: PointRange) -> list[PointRange]:
        end_of_unit = self.format.end_of_unit
        return [PointRange(end_of_unit(span.first - 1) + 1, end_of_unit(span.last))]
