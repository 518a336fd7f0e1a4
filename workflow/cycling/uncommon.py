"""The rarer ISO 8601 date-times (weeks, ordinals, decimals, truncations), read by isodatetime.

Import this module only when it is needed: the library takes tens of milliseconds to start.
"""

import threading
from functools import lru_cache
from typing import Any

from metomi.isodatetime.data import CALENDAR
from metomi.isodatetime.parsers import TimePointParser

from workflow.cycling.calendars import Calendar
from workflow.cycling.durations import DAY
from workflow.cycling.moments import Moment, Truncated

# The library has one calendar for the whole process.
_CALENDAR_LOCK = threading.Lock()


@lru_cache(maxsize=8)
def _parser(year_digits: int) -> Any:
    return TimePointParser(  # type: ignore[no-untyped-call]
        num_expanded_year_digits=year_digits,
        allow_truncated=True,
        default_to_unknown_time_zone=True,
    )


def read(text: str, calendar: Calendar, year_digits: int) -> Moment | Truncated | None:
    """What the text says, or None if it is not ISO 8601."""
    with _CALENDAR_LOCK:
        previous = CALENDAR.mode
        CALENDAR.set_mode(calendar.name)
        try:
            point = _parser(year_digits).parse(text)
            zone = None
            if any(mark in text.partition("T")[2].lstrip("-") for mark in "Z+-"):
                zone = point.time_zone.hours * 3600 + point.time_zone.minutes * 60
            if point.truncated:
                return Truncated.from_fields(point.get_truncated_properties(), zone)
            days = calendar.days(*point.get_calendar_date())
            return Moment(days * DAY + round(point.get_second_of_day()), zone)
        except (ValueError, TypeError):
            return None
        finally:
            CALENDAR.set_mode(previous)
