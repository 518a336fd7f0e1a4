"""Collecting items per name, where most names of a big workflow get the same single item."""

from collections.abc import Iterable
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Bags(Generic[Item]):
    """Like a dict of lists, but names with equal contents end up sharing one tuple."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[Item, ...]] = {}
        self._several: dict[str, list[Item]] = {}

    def add(self, names: Iterable[str], item: Item) -> None:
        alone = (item,)
        claim = self._first.setdefault
        for name in names:
            first = claim(name, alone)
            if first is alone:
                continue
            if name in self._several:
                self._several[name].append(item)
            else:
                self._several[name] = [*first, item]

    def close(self) -> dict[str, tuple[Item, ...]]:
        shared: dict[tuple[Item, ...], tuple[Item, ...]] = {}
        for name, items in self._several.items():
            contents = tuple(dict.fromkeys(items))
            self._first[name] = shared.setdefault(contents, contents)
        return self._first
