"""The names of tasks whose parameter gets its values at run time.

Such a task is a *template*, and its name keeps the parameter: `nest<storm>`, `nest<storm>_m01`.
In a condition the mark may carry a shift, as in `nest<storm-1>`. No other name has a `<`.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from workflow.cycling.model import Offset

KEY = re.compile(r"[\w\-+%@]+")
_MARK = re.compile(r"<(\w+)([-+][0-9]+)?>")


@dataclass(frozen=True, slots=True)
class ItemParameter:
    name: str
    # The task whose job makes the list.
    producer: str
    # `[^]`, if one list serves the whole run.
    offset: Offset | None
    limit: int
    # What stands before and after a key in a name.
    prefix: str = "_"
    suffix: str = ""

    @property
    def mark(self) -> str:
        return f"<{self.name}>"

    def fill(self, name: str, key: str) -> str:
        """Any name, with this key in place of the parameter if it has that."""
        return name.replace(self.mark, f"{self.prefix}{key}{self.suffix}")


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    """A task or family with a run-time parameter. An item's name is `before + key + after`."""

    name: str
    parameter: ItemParameter
    before: str
    after: str

    @classmethod
    def of(cls, name: str, parameter: ItemParameter) -> Template:
        before, _, after = name.partition(parameter.mark)
        return cls(name, parameter, before + parameter.prefix, parameter.suffix + after)

    def name_of(self, key: str | None) -> str:
        """With no key, the template's own."""
        return self.name if key is None else f"{self.before}{key}{self.after}"


class Mark(NamedTuple):
    # The name without its shift.
    template: str
    parameter: str
    shift: int


def mark_in(name: str) -> Mark | None:
    return _read_mark(name) if "<" in name else None


@lru_cache(maxsize=4096)
def _read_mark(name: str) -> Mark | None:
    found = _MARK.search(name)
    if found is None:
        return None
    return Mark(name.replace(found[0], f"<{found[1]}>"), found[1], int(found[2] or 0))


def mark_text(parameter: str, shift: int) -> str:
    return f"<{parameter}{shift:+d}>" if shift else f"<{parameter}>"


def unshifted(name: str) -> str:
    return mark.template if (mark := mark_in(name)) else name


def with_any_key(name: str) -> str:
    return _MARK.sub("_", name)


class TemplateIndex:
    """Finds the templates that could give a name, without trying each."""

    def __init__(self, templates: Iterable[Template]) -> None:
        self._by_lengths: dict[tuple[int, int], dict[tuple[str, str], list[Template]]] = {}
        for each in templates:
            group = self._by_lengths.setdefault((len(each.before), len(each.after)), {})
            group.setdefault((each.before, each.after), []).append(each)
        self._lengths = sorted(self._by_lengths, key=sum, reverse=True)

    def readings(self, name: str) -> Iterator[tuple[Template, str]]:
        """Each with the key that it would need. The closest fit comes first."""
        for before, after in self._lengths:
            end = len(name) - after
            found = self._by_lengths[before, after].get((name[:before], name[end:]), ())
            if found and before < end and KEY.fullmatch(key := name[before:end]):
                for template in found:
                    yield template, key
