"""What commands print: data on stdout, messages on stderr, and users' text as plain text."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TextIO

import click

from workflow.base.errors import NO_EFFECT
from workflow.base.escapes import ESCAPES


class Flags:
    """The values of the flags that every command takes."""

    # Below zero for --quiet, 1 for --verbose, 2 for --debug.
    verbosity = 0
    color = "auto"
    # None unless --timestamp or --no-timestamp was given.
    timestamps: bool | None = None


flags = Flags()
_warned: set[str] = set()


def called_as_cylc() -> bool:
    """Whether a job or handler reached us through its `cylc` command."""
    return os.environ.get("WEIR_CALLED_AS") == "cylc"


def safe(text: object) -> str:
    """Text that cannot steer a terminal: control characters, but for tab and newline, are shown."""
    return str(text).replace("\r\n", "\n").translate(ESCAPES)


def safe_line(text: object) -> str:
    """`safe`, on one line."""
    return safe(text).replace("\n", "\\n").replace("\t", " ")


def use_color(stream: TextIO | None = None) -> bool:
    if flags.color != "auto":
        return flags.color == "always"
    return (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR")


def paint(text: str, color: str | None = None, *, bold: bool = False) -> str:
    """Colour text for stdout, if colour is wanted there."""
    return click.style(text, fg=color, bold=bold or None) if use_color() else text


def print_json(data: object, *, indent: int | None = None) -> None:
    """Print one JSON document, flushed so that a reader of a pipe sees it at once."""
    import json

    print(json.dumps(data, indent=indent), flush=True)


def print_long_json(data: object) -> None:
    """As `print_json`, with a list in place of each iterator, which is never held whole."""
    sys.stdout.writelines(json_pieces(data))
    print(flush=True)


def json_pieces(data: object) -> Iterator[str]:
    import json

    if isinstance(data, Iterator):
        yield "["
        for number, each in enumerate(data):
            yield ", " if number else ""
            yield from json_pieces(each)
        yield "]"
    elif isinstance(data, dict) and any(hasattr(each, "__next__") for each in data.values()):
        for number, (key, value) in enumerate(data.items()):
            yield f"{', ' if number else '{'}{json.dumps(key)}: "
            yield from json_pieces(value)
        yield "}"
    else:
        yield json.dumps(data)


def error(message: object) -> None:
    _tell("error: ", "red", message)


def warn(message: object) -> None:
    _tell("warning: ", "yellow", message)


def warn_of_definition(warnings: Iterable[str]) -> None:
    """Each once, though `vip` and `vr` read a definition twice."""
    for warning in warnings:
        is_hidden = flags.verbosity < 0 and NO_EFFECT in warning
        if warning not in _warned and not is_hidden:
            _warned.add(warning)
            warn(warning)


def info(message: object) -> None:
    """A message that --quiet hides."""
    if flags.verbosity >= 0:
        _tell("", None, message)


def detail(message: object) -> None:
    """A message that only --verbose shows."""
    if flags.verbosity > 0:
        _tell("", None, message)


def _tell(label: str, color: str | None, message: object) -> None:
    if label and use_color(sys.stderr):
        label = click.style(label, fg=color, bold=True)
    stamp = time.strftime("%Y-%m-%dT%H:%M:%S%z ") if flags.timestamps else ""
    if sys.stdout and not sys.stdout.closed:
        # Keeps the order where both streams go to one file. `main` reports a stdout that fails.
        with suppress(OSError):
            sys.stdout.flush()
    print(f"{stamp}{label}{safe(message)}", file=sys.stderr, flush=True)
