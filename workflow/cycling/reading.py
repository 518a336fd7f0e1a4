"""Reads one ISO 8601 date-time: the everyday spellings here, the rest through `uncommon`."""

import re

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY
from workflow.cycling.model import CyclingError
from workflow.cycling.moments import Moment, Truncated
from workflow.cycling.zones import ZONE, parse_zone

# ISO 8601 does not mix its basic and extended spellings.
_WHOLE = (
    r"(?a)(\d{4})(?:(\d\d)(\d\d)(?:T(\d\d)(\d\d)?(\d\d)?(Z|[+-]\d\d(?:\d\d)?)?)?)?",
    r"(?a)(\d{4})-(\d\d)(?:-(\d\d)(?:T(\d\d)(?::(\d\d))?(?::(\d\d))?(Z|[+-]\d\d(?::\d\d)?)?)?)?",
)
_TRUNCATED = (
    r"(?a)(?:---(?P<day_of_month>0[1-9]|1\d|2[0-8])|-W-(?P<day_of_week>[1-7]))?"
    r"T(?P<hour_of_day>[01]\d|2[0-3]|-(?=\d))(?::?(?P<minute_of_hour>[0-5]\d))?"
    rf"(?P<zone>{ZONE})?"
)


def read_moment(text: str, calendar: Calendar, year_digits: int) -> Moment | Truncated:
    """`year_digits` is the number of digits beyond four in a year that has a sign."""
    for pattern in _WHOLE:
        if match := re.fullmatch(pattern, text):
            *numbers, zone = match.groups()
            year, month, day = (int(number or 1) for number in numbers[:3])
            hour, minute, second = (int(number or 0) for number in numbers[3:])
            local = clock_seconds(text, calendar, (year, month, day, hour, minute, second))
            return Moment(local, parse_zone(zone) if zone else None)
    if match := re.fullmatch(_TRUNCATED, text):
        parts = match.groupdict()
        zone = parts.pop("zone")
        fields = {name: int(value) for name, value in parts.items() if value not in (None, "-")}
        if fields:
            return Truncated.from_fields(fields, parse_zone(zone) if zone else None)

    # Imported late: isodatetime is slow to start, and few definitions need it.
    from workflow.cycling import uncommon

    moment = uncommon.read(text, calendar, year_digits) if text.isascii() else None
    if moment is None:
        raise CyclingError(
            f'"{text}" is not an ISO 8601 date-time of the {calendar.name} calendar; '
            "write it like 20200131T0600Z or 2020-01-31T06:00Z"
        )
    return moment


def clock_seconds(text: str, calendar: Calendar, fields: tuple[int, ...]) -> int:
    """Seconds since 1970 of the year, month, day, hour, minute and second read from `text`."""
    year, month, day, hour, minute, second = fields
    if not (1 <= month <= 12 and 1 <= day <= calendar.month_days(year, month)):
        raise CyclingError(f'"{text}": the {calendar.name} calendar has no such date')
    time = hour * 3600 + minute * 60 + second
    if minute > 59 or second > 59 or time > DAY:
        raise CyclingError(f'"{text}": there is no such time of day')
    return calendar.days(year, month, day) * DAY + time
