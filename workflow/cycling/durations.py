"""ISO 8601 durations: their syntax, and their length in wall time as settings use them."""

import re
from typing import NamedTuple

from workflow.cycling.model import CyclingError

DAY = 86400

_NUMBER = r"([0-9]{1,18}(?:[.,][0-9]{1,18})?)"
_WHOLE = r"([0-9]{1,18})"
_DESIGNATED = re.compile(
    rf"P(?:{_WHOLE}W|(?:{_WHOLE}Y)?(?:{_WHOLE}M)?(?:{_WHOLE}D)?"
    rf"(?:T(?:{_NUMBER}H)?(?:{_NUMBER}M)?(?:{_NUMBER}S)?)?)"
)
_LIKE_A_DATE = r"(?a)P(\d{4})-?(?:(\d\d)-?(\d\d)|(\d{3}))(?:T(\d\d)(?::?(\d\d)(?::?(\d\d))?)?)?"


class Duration(NamedTuple):
    """Years and months, whose length depends on the date, and exact seconds."""

    years: int = 0
    months: int = 0
    seconds: float = 0


def parse_duration(text: str) -> Duration:
    """Read `P1Y2M3DT4H5M6S`, `P2W` or `P0001-02-03T04:05`, with an optional sign."""
    body = text.strip()
    sign = -1 if body.startswith("-") else 1
    if body.startswith(("+", "-")):
        body = body[1:]
    if match := _DESIGNATED.fullmatch(body):
        weeks, years, months, days, *time = match.groups("0")
        day_count = 7 * int(weeks) + int(days)
    elif match := re.fullmatch(_LIKE_A_DATE, body):
        years, months, days, ordinal, *time = match.groups("0")
        day_count = int(days) + int(ordinal)
    else:
        raise CyclingError(
            f'"{text}" is not an ISO 8601 duration; write it like PT30S, PT5M, PT6H, P1D or P1W'
        )
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in time)
    exact = day_count * DAY + hours * 3600 + minutes * 60 + seconds
    return Duration(sign * int(years), sign * int(months), sign * exact)


def parse_seconds(text: str) -> float:
    """The duration in seconds, with 365 days to the year and 30 to the month."""
    years, months, seconds = parse_duration(text)
    return float((years * 365 + months * 30) * DAY + seconds)


def format_duration(duration: Duration) -> str:
    """The spelling with the largest units, weeks aside. All parts must share one sign."""
    days, rest = divmod(round(abs(duration.seconds), 6), DAY)
    hours, rest = divmod(rest, 3600)
    minutes, seconds = divmod(rest, 60)
    date = _join((abs(duration.years), abs(duration.months), days), "YMD")
    time = _join((hours, minutes, seconds), "HMS")
    if not date and not time:
        return "P0Y"
    return f"{'-' if min(duration) < 0 else ''}P{date}{'T' if time else ''}{time}"


def format_seconds(seconds: float) -> str:
    """Seconds as `config` prints them: 90 is `PT1M30S`, and zero is `P0Y`."""
    return format_duration(Duration(seconds=seconds))


def _join(amounts: tuple[float, ...], units: str) -> str:
    return "".join(
        f"{amount:f}".rstrip("0").rstrip(".").replace(".", ",") + unit
        for amount, unit in zip(amounts, units, strict=True)
        if amount
    )
