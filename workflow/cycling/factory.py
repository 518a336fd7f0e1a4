"""A `Cycling` from a workflow's settings."""

from workflow.cycling.datetimes import DateTimeCycling
from workflow.cycling.headings import split_recurrences
from workflow.cycling.integers import IntegerCycling
from workflow.cycling.model import Cycling, CyclingError

__all__ = ["MODES", "make_cycling", "split_recurrences"]

#: Each spelling of a cycling mode, and the name that Weir uses for it.
MODES = {
    "integer": "integer",
    "gregorian": "gregorian",
    "360day": "360day",
    "365day": "365day",
    "366day": "366day",
    "360_day": "360day",
    "365_day": "365day",
    "366_day": "366day",
}


def make_cycling(
    mode: str,
    time_zone: str | None = None,
    point_format: str | None = None,
    expanded_year_digits: int = 0,
) -> Cycling:
    """The time zone defaults to UTC. Integer cycling uses nothing but the mode."""
    if mode not in MODES:
        raise CyclingError(f'"{mode}" is not a cycling mode; use one of {", ".join(MODES)}')
    if mode == "integer":
        return IntegerCycling()
    if not 0 <= expanded_year_digits <= 7:
        raise CyclingError("the number of expanded year digits must be from 0 to 7")
    return DateTimeCycling(MODES[mode], time_zone or "Z", point_format, expanded_year_digits)
