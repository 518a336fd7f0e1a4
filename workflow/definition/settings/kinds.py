"""The types of settings: how each is read from text and printed again."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable
from typing import Any, Generic, NamedTuple, TypeVar

from workflow.cycling.durations import format_seconds, parse_seconds
from workflow.cycling.model import CyclingError
from workflow.definition import limits
from workflow.definition.errors import DefinitionError, shorten, suggestion
from workflow.definition.settings.quoting import quote, split_list, unquote, unquote_prose

_MEMORY_UNITS = "KMGTP"
_Value = TypeVar("_Value")


class ValueKind(NamedTuple, Generic[_Value]):
    name: str
    # From the text after the equals sign. Raises a DefinitionError that has no origin yet.
    parse: Callable[[str], _Value]
    format: Callable[[Any], str] = str
    unset: object = None


def _single(
    name: str, read: Callable[[str], _Value], show: Callable[[_Value], str] = str
) -> ValueKind[_Value | None]:
    def parse(text: str) -> _Value | None:
        value = unquote(text)
        return read(value) if value else None

    return ValueKind(name, parse, show)


def _listed(
    name: str,
    read: Callable[[list[str]], Iterable[_Value]],
    show: Callable[[tuple[_Value, ...]], str],
) -> ValueKind[tuple[_Value, ...]]:
    return ValueKind(name, lambda text: tuple(read(split_list(text))), show, ())


def _wrong(text: str, expected: str, hint: str = "") -> DefinitionError:
    return DefinitionError(f'"{shorten(text)}" is not {expected}', hint=hint)


def _boolean(text: str) -> bool:
    if text not in ("True", "true", "False", "false"):
        raise _wrong(text, "True or False")
    return text[0] in "Tt"


def _integer(text: str) -> int:
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", text):
        raise _wrong(text, "a whole number")
    return int(text)


def _number(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise _wrong(text, "a number")


def _seconds(text: str) -> float:
    try:
        return parse_seconds(text)
    except CyclingError:
        hint = "write it like PT30S, PT5M, PT6H or P1D"
        raise _wrong(text, "an ISO 8601 duration", hint) from None


def _format_duration(seconds: float) -> str:
    """A decimal comma would split a list."""
    return format_seconds(seconds).replace(",", ".")


def _repeated_seconds(items: list[str]) -> list[float]:
    values: list[float] = []
    for item in items:
        times, star, duration = item.rpartition("*")
        count = _integer(times.strip()) if star else 1
        if len(values) + count > limits.LIST_ITEMS:
            raise limits.exceeded("items in a list", limits.LIST_ITEMS)
        values += [_seconds(duration.strip())] * count
    return values


def _memory(text: str) -> int:
    match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]+)?) ?(?:([KMGTP])(?:I?B)?|B)|0", text.upper())
    if not match:
        raise _wrong(text, "an amount of memory", "give a number and a unit, like 500M or 16G")
    power = _MEMORY_UNITS.index(match[2]) + 1 if match[2] else 0
    return int(float(match[1] or 0) * 1024**power)


def _format_memory(size: int) -> str:
    unit = "B"
    for larger in _MEMORY_UNITS:
        if not size or size % 1024:
            break
        size, unit = size // 1024, larger
    return f"{size}{unit}"


def _range(text: str) -> range | None:
    number = r"([+-]?[0-9]{1,18})"
    match = re.fullmatch(rf"{number}\s*\.\.\s*{number}(?:\s*\.\.\s*([0-9]{{1,18}}))?", text)
    if not match:
        return None
    if int(match[3] or 1) == 0:
        raise DefinitionError(f'the range "{text}" has a step of zero')
    return range(int(match[1]), int(match[2]) + 1, int(match[3] or 1))


def _integers(items: list[str]) -> list[int]:
    values: list[int] = []
    for item in items:
        numbers = _range(item)
        if numbers is not None and len(values) + len(numbers) > limits.LIST_ITEMS:
            raise limits.exceeded("items in a list", limits.LIST_ITEMS)
        values += [_integer(item)] if numbers is None else numbers
    return values


def _parameter_values(items: list[str]) -> list[int] | list[str]:
    words = [item for item in items if not re.fullmatch(r"[+-]?[0-9]+", item) and ".." not in item]
    if not words:
        return _integers(items)
    for item in items:
        if _range(item) is not None:
            raise DefinitionError(f'the range "{item}" cannot be mixed with the text "{words[0]}"')
        if not re.fullmatch(r"[\w\-+%@]+", item):
            raise _wrong(item, "a parameter value", "use only letters, digits and _ - + % @")
    return items


def _format_numbers(values: tuple[Any, ...], dots: str = "..") -> str:
    """Fold three or more evenly spaced integers into a range."""
    parts, start = [], 0
    while start < len(values):
        end = start + 1
        if isinstance(values[start], int) and end < len(values):
            step = values[end] - values[start]
            while step > 0 and end < len(values) and values[end] - values[end - 1] == step:
                end += 1
        if end - start > 2:
            ends = [values[start], values[end - 1], *([step] if step > 1 else [])]
            parts.append(dots.join(map(str, ends)))
            start = end
        else:
            parts.append(str(values[start]))
            start += 1
    return ", ".join(parts)


def _format_texts(items: tuple[str, ...]) -> str:
    parts = [quote(item) if re.search("[,#'\"]", item) else item for item in items]
    if parts != list(items):
        # Quotes protect commas only if the list starts with one.
        parts[0] = quote(items[0])
    return ", ".join(parts)


def one_of(*choices: str, aliases: tuple[str, ...] = ()) -> ValueKind[str | None]:
    def read(text: str) -> str:
        if text not in choices and text not in aliases:
            raise _wrong(text, f"one of: {', '.join(choices)}", suggestion(text, choices))
        return text

    return _single(" or ".join(f"`{choice}`" for choice in choices), read)


def integer_from(lowest: int, highest: int | None = None) -> ValueKind[int | None]:
    bounds = f"from {lowest}" + ("" if highest is None else f" to {highest}")

    def read(text: str) -> int:
        value = _integer(text)
        if value < lowest or (highest is not None and value > highest):
            raise _wrong(text, f"a whole number {bounds}")
        return value

    return _single(f"integer {bounds}", read)


TEXT: ValueKind[str | None] = ValueKind("text", unquote)
PROSE: ValueKind[str | None] = ValueKind("text", unquote_prose)
# Points and intervals stay text here, because their meaning depends on the cycling mode.
POINT = _single("cycle point", str)
INTERVAL = _single("cycle interval", str)
GRAPH = ValueKind("graph", unquote)
BOOLEAN = _single("boolean", _boolean)
INTEGER = _single("integer", _integer)
NUMBER = _single("number", _number)
DURATION = _single("duration", _seconds, _format_duration)
MEMORY = _single("memory", _memory, _format_memory)
TEXTS = _listed("list", list, _format_texts)
DURATIONS = _listed(
    "list of durations", _repeated_seconds, lambda values: ", ".join(map(_format_duration, values))
)
PORTS = _listed("range", _integers, lambda values: _format_numbers(values, " .. "))
PARAMETER = _listed("list of integers, ranges or words", _parameter_values, _format_numbers)
