"""A list: an ordered set of keys, each with a value."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from workflow.definition.items.lists import as_text


@dataclass(frozen=True, eq=False)
class ItemList:
    """The key None is that of the stand-in, which is all that an empty list has."""

    values: Mapping[str, str]
    # The number of the latest event when it was made. Copies have the same.
    stamp: int
    borrowed: bool = False

    def __contains__(self, key: str | None) -> bool:
        return not self.values if key is None else key in self.values

    @property
    def keys(self) -> Iterable[str | None]:
        return self.values or (None,)

    @cached_property
    def text(self) -> str:
        return as_text(self.values)

    def neighbour(self, key: str | None, shift: int) -> str | None:
        """The key that many places on, if there is one."""
        order, positions = self._order
        position = None if key is None else positions.get(key)
        if position is None or not 0 <= position + shift < len(order):
            return None
        return order[position + shift]

    def lost_in(self, later: ItemList) -> list[str | None]:
        """The keys that the later list lacks, or has another value for."""
        if not self.values:
            return [None] if later.values else []
        return [key for key, value in self.values.items() if later.values.get(key) != value]

    @cached_property
    def _order(self) -> tuple[list[str], dict[str, int]]:
        return list(self.values), {key: position for position, key in enumerate(self.values)}
