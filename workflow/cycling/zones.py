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
