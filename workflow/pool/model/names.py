"""A task's outputs, or its xtriggers that have come. Most tasks have a few, and some thousands."""

from __future__ import annotations

from bisect import insort
from collections.abc import Iterable
from functools import lru_cache

MOST_SHARED = 64


class ManyNames(set[str]):
    """One task's own, so it grows in place. Only `with_name` may change it."""

    def __init__(self, names: Iterable[str]) -> None:
        super().__init__(names)
        self.ordered = sorted(self)


Names = frozenset[str] | ManyNames


def with_name(names: Names, name: str) -> Names:
    if isinstance(names, frozenset):
        if len(names) < MOST_SHARED:
            return _shared_with(names, name)
        names = ManyNames(names)
    if name not in names:
        names.add(name)
        insort(names.ordered, name)
    return names


def in_order(names: Names) -> list[str]:
    return sorted(names) if isinstance(names, frozenset) else names.ordered


@lru_cache(maxsize=4096)
def _shared_with(names: frozenset[str], name: str) -> frozenset[str]:
    """Cached, so that a million tasks share a handful of sets."""
    return names | {name}
