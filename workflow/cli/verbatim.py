"""Printing a user's own text, which a script may read back."""

import sys
from collections.abc import Iterable

from workflow.cli.output import safe


def print_verbatim(lines: Iterable[str]) -> None:
    """A pipe or a file gets the exact text, in UTF-8. A terminal cannot be steered by it."""
    text = "".join([f"{line}\n" for line in lines])
    if sys.stdout.isatty():
        text = safe(text)
    sys.stdout.flush()
    sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
