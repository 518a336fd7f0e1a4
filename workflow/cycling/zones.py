"""Time zones, which in cycling are fixed offsets from UTC."""

import re

from workflow.cycling.model import CyclingError

ZONE = r"Z|[+-][0-9]{2}(?::?[0-9]{2})?"


def parse_zone(text: str) -> int:
    """Seconds east of UTC, from `Z`, `+05`, `+0530` or `+05:30`."""
    if text == "Z":
        return 0
    if re.fullmatch(ZONE, text):
        hours, minutes = int(text[1:3]), int(text[3:].lstrip(":") or 0)
        if minutes < 60:
            return (hours * 3600 + minutes * 60) * (-1 if text[0] == "-" else 1)
    raise CyclingError(f'"{text}" is not a time zone; write it like Z, +13 or -0530')


def other_zone_in(text: str, zone: str) -> str | None:
    """The first zone that follows a time in a point or a recurrence, and differs from `zone`."""
    written = re.findall(rf"T[-0-9:]*[0-9]({ZONE})(?![0-9])", text)
    return next((each for each in written if parse_zone(each) != parse_zone(zone)), None)


def literal_zone(point_format: str) -> str | None:
    """The zone that a format ends in as plain text, such as the Z of `%Y%m%dT%HZ`."""
    found = re.search(rf"(?:hh|mm|ss|%[HMS])({ZONE})$", point_format)
    return found[1] if found else None
