"""Lines of a user's Python, as origins."""

import linecache
from collections.abc import Sequence
from pathlib import Path

from workflow.definition.errors import DefinitionError, Origin
from workflow.definition.files import read_lines


def python_lines(file: str) -> list[str]:
    try:
        return read_lines(Path(file))
    except DefinitionError:
        # A notebook's cell is no file.
        return [line.rstrip() for line in linecache.getlines(file)]


def python_origin(stack: Sequence[tuple[str, int]], folder: Path | None) -> Origin:
    """`stack` has files and lines, innermost first. Those in `folder` are named from there."""
    file, line = stack[0]
    text = "".join(python_lines(file)[line - 1 : line])
    named = [(name.removeprefix(f"{folder}/") if folder else name, at) for name, at in stack]
    # A comprehension has a frame of its own, on the same line.
    callers = tuple(dict.fromkeys(named))[1:]
    return Origin(named[0][0], line, text, callers, "called")
