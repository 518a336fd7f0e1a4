"""Fields that report their own changes, so that no caller has to remember to."""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, Generic, TypeVar

Tracked = TypeVar("Tracked")


class Tracker(Generic[Tracked]):
    """Both are sets in order of arrival."""

    __slots__ = ("unsaved", "woken")

    def __init__(self) -> None:
        # Their rows are written with this step.
        self.unsaved: dict[Tracked, None] = {}
        # `Settler` looks at these again before it does anything else.
        self.woken: dict[Tracked, None] = {}


def tracked(slot: str, on_change: Callable[[Any], None]) -> Any:
    """A property over `slot` that calls `on_change` with its owner when it gets another value."""
    read = attrgetter(slot)

    def write(owner: object, value: object) -> None:
        if read(owner) != value:
            setattr(owner, slot, value)
            on_change(owner)

    return property(read, write)
