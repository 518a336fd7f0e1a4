"""Lists and counts in words."""

from collections.abc import Iterable, Mapping
from itertools import islice

MOST_NAMED = 4


def some(names: Iterable[str], count: int) -> str:
    """The first few of `count` names."""
    first = list(islice(names, MOST_NAMED))
    if count > len(first):
        first.append(f"{count - len(first):,} more")
    return " and ".join(filter(None, (", ".join(first[:-1]), *first[-1:])))


def tally(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items())
