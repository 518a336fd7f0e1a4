"""Collecting items per name, where most names of a big workflow get the same single item."""

from collections.abc import Iterable
from typing import Generic, TypeVar

_Item = TypeVar("_Item")


class ItemsByName(Generic[_Item]):
    """Like a dict of lists, but names with equal contents end up sharing one tuple."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[_Item, ...]] = {}
        self._several: dict[str, list[_Item]] = {}

    def add(self, names: Iterable[str], item: _Item) -> None:
        alone = (item,)
        first_of = self._first.setdefault
        for name in names:
            first = first_of(name, alone)
            if first is alone:
                continue
            if name in self._several:
                self._several[name].append(item)
            else:
                self._several[name] = [*first, item]

    def finish(self) -> dict[str, tuple[_Item, ...]]:
        shared: dict[tuple[_Item, ...], tuple[_Item, ...]] = {}
        for name, items in self._several.items():
            contents = tuple(dict.fromkeys(items))
            self._first[name] = shared.setdefault(contents, contents)
        return self._first
