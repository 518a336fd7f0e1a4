"""Lengths of time and moments, in words."""

from platforms.wording import utc_text

_UNITS = ((86_400, "d"), (3_600, "h"), (60, "min"), (1, "s"))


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
