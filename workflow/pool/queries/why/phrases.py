"""Lists, counts and times in words."""

from collections.abc import Iterable, Mapping
from itertools import islice

from platforms.wording import utc_text

MOST_NAMED = 4
_UNITS = ((86_400, "d"), (3_600, "h"), (60, "min"), (1, "s"))


def some(names: Iterable[str], count: int) -> str:
    """The first few of `count` names."""
    first = list(islice(names, MOST_NAMED))
    if count > len(first):
        first.append(f"{count - len(first):,} more")
    return " and ".join(filter(None, (", ".join(first[:-1]), *first[-1:])))


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())


def span(seconds: float) -> str:
    """In its two largest units."""
    left = max(round(seconds), 0)
    parts: list[tuple[int, str]] = []
    for size, unit in _UNITS:
        count, left = divmod(left, size)
        if count or parts:
            parts.append((count, unit))
    return " ".join(f"{count:,} {unit}" for count, unit in parts[:2] if count) or "0 s"


def moment(when: float, now: float) -> str:
    distance = f"in {span(when - now)}" if when > now else f"{span(now - when)} ago"
    return f"{utc_text(when)} ({distance})"
