"""The syntax of graph headings, which integer and date-time cycling share."""

import re
from typing import NamedTuple

from workflow.cycling.model import CyclingError

_FORMS = "write it as Rn/start/interval or Rn/interval/end, or in a short form like R1"


class Form(NamedTuple):
    """The parts of one recurrence, still as text.

    `start` or `end` is None if the form does not use it, and empty if it is left to the context.
    """

    repeats: int | None
    start: str | None
    interval: str | None
    end: str | None


def split_recurrences(heading: str) -> list[str]:
    """The recurrences of a heading such as `T00, T12 ! (^, $)`: commas in brackets do not split."""
    parts, depth, start = [], 0, 0
    for position, character in enumerate(heading):
        depth += (character == "(") - (character == ")")
        if character == "," and depth == 0:
            parts.append(heading[start:position])
            start = position + 1
    parts.append(heading[start:])
    return [part.strip() for part in parts if part.strip()]


def split_exclusions(text: str) -> tuple[str, list[str]]:
    """A recurrence and its exclusions, all without white space."""
    recurrence, mark, excluded = "".join(text.split()).partition("!")
    if not mark:
        return recurrence, []
    if "!" in excluded:
        raise CyclingError('only one "!" is allowed; list the exclusions as ! (a, b)')
    if excluded.startswith("(") and excluded.endswith(")"):
        exclusions = split_recurrences(excluded[1:-1])
    else:
        exclusions = [excluded] if excluded else []
    if not exclusions:
        raise CyclingError('name a point or a recurrence to exclude after "!"')
    return recurrence, exclusions


def read_form(text: str) -> Form:
    """Tell the ISO 8601 recurrence formats and their short forms apart."""
    parts = text.split("/")
    counted = re.fullmatch(r"R([0-9]{0,30})", parts[0])
    repeats = int(counted[1]) if counted and counted[1] else None
    if repeats == 0:
        raise CyclingError("R0 never runs; the count must be 1 or more")
    if (not counted and "" in parts) or parts[1:] == ["", ""]:
        raise CyclingError(_FORMS)
    match parts[1:] if counted else parts:
        case [] if repeats == 1:
            return Form(1, "", None, None)
        case [interval] if interval.startswith("P"):
            return Form(repeats, None, interval, "") if counted else Form(None, "", interval, None)
        case [start] | [start, ""] if (start and not start.startswith("P")) or (
            repeats == 1 and not start
        ):
            return Form(repeats, start, None, None)
        case [start, interval] if interval.startswith("P") and not start.startswith("P"):
            return Form(repeats, start, interval, None)
        case [interval, end] if interval.startswith("P") and not end.startswith("P"):
            return Form(repeats, None, interval, end)
        case [start, end] if counted and end and not end.startswith("P"):
            return Form(repeats, start or None, None, end)
    raise CyclingError(_FORMS)
