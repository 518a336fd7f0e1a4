"""Faults in a user's files, and where they are."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from unicodedata import name as unicode_name

from workflow.base.errors import WeirError
from workflow.cycling.model import CyclingError

_SHOWN_CHARACTERS = 200
_SHOWN_INCLUDES = 6


@dataclass(frozen=True, slots=True)
class Origin:
    """One line of a file as the user wrote it."""

    file: str
    line: int
    text: str = ""
    # The file and line of each include that led here, innermost first.
    included_from: tuple[tuple[str, int], ...] = ()
    # In Python they are calls.
    reached_by: str = "included"

    def __str__(self) -> str:
        steps = [f"{file}:{line}" for file, line in self.included_from]
        if len(steps) > _SHOWN_INCLUDES:
            steps[_SHOWN_INCLUDES - 1 : -1] = ["..."]
        chain = ", from ".join(steps)
        return f"{self.file}:{self.line}" + (f" ({self.reached_by} from {chain})" if chain else "")


class DefinitionError(WeirError):
    """A fault in a definition, a site file or an option that feeds them."""

    def __init__(self, message: str, origin: Origin | None = None, hint: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.origin = origin
        self.hint = hint

    def __str__(self) -> str:
        return describe(self.message, self.origin, self.hint)


def describe(message: str, origin: Origin | None = None, hint: str = "") -> str:
    """The layout that errors and warnings share."""
    lines = [message]
    if origin is not None:
        lines.append(f"  {origin}")
        if origin.text.strip():
            lines.append(f"  {origin.line} | {shorten(origin.text)}")
        if unseen := _unseen_character(origin.text):
            lines.append(f"  this line has a character that does not show: {unseen}")
    if hint:
        lines.append(f"  {hint}")
    return "\n".join(lines)


def _unseen_character(text: str) -> str:
    """Text pasted from a web page or a terminal brings odd spaces and control codes."""
    for column, character in enumerate(text[:_SHOWN_CHARACTERS], 1):
        if not character.isprintable() and character != "\t":
            name = unicode_name(character, "control").lower()
            return f"U+{ord(character):04X} {name}, column {column}"
    return ""


def shorten(text: str) -> str:
    return text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "..."


def nearest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate that `name` is most likely a misspelling of."""
    by_lower_case = {candidate.lower(): candidate for candidate in candidates}
    matches = get_close_matches(shorten(name).lower(), by_lower_case, n=1)
    return by_lower_case[matches[0]] if matches else None


def suggestion(name: str, candidates: Iterable[str]) -> str:
    """A hint that names the nearest candidate, or nothing."""
    match = nearest(name, candidates)
    return f'did you mean "{match}"?' if match else ""


@contextmanager
def located(origin_of: Callable[..., Origin | None], *args: object) -> Iterator[None]:
    """The origin is looked up, as `origin_of(*args)`, only if there is an error."""
    try:
        yield
    except DefinitionError as error:
        if error.origin is not None:
            raise
        raise DefinitionError(error.message, origin_of(*args), error.hint) from None
    except CyclingError as error:
        raise DefinitionError(str(error), origin_of(*args)) from None
