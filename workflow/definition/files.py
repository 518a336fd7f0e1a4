"""The one reader of users' files: however an editor saved one, it reads like the clean file."""

from __future__ import annotations

import json
from pathlib import Path

from workflow.definition import limits
from workflow.definition.errors import DefinitionError, Origin

CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e"


def read_lines(path: Path, name: str = "", wanted_at: Origin | None = None) -> list[str]:
    """The file's lines, without their ends or trailing white space. Errors call it `name`."""
    return split_lines(read_text(path, name, wanted_at))


def read_text(path: Path, name: str = "", wanted_at: Origin | None = None) -> str:
    name = name or str(path)
    try:
        with path.open("rb") as file:
            size = path.stat().st_size
            # Pipes have no size. For the rest, asking for the limit would allocate all of it.
            data = file.read(min(size or limits.CHARACTERS, limits.CHARACTERS) + 1)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise DefinitionError(f"cannot read {name}: {reason.lower()}", wanted_at) from None
    if len(data) > limits.CHARACTERS:
        raise limits.exceeded(f"bytes in {name}", limits.CHARACTERS, wanted_at)
    text = _decode(data, name)
    if (position := text.find("\0")) >= 0:
        raise DefinitionError(
            "this is not a text file: it holds a zero byte",
            Origin(name, len(split_lines(text[:position] + "."))),
        )
    return text


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, count only the line ends that editors count."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > limits.LINES:
        raise limits.exceeded("lines", limits.LINES)
    lines = [line.rstrip() for line in text.split("\n")]
    if not lines[-1]:
        lines.pop()
    return lines


def curly_quote_hint(text: str) -> str:
    """Advice for text that a word processor has been at, or nothing."""
    for quote in CURLY_QUOTES:
        if quote in text:
            return f"replace the curly quote {quote} with a straight one, \" or '"
    return ""


def _decode(data: bytes, name: str) -> str:
    """UTF-8, or the UTF-16 that Windows editors and PowerShell write."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        data, encoding = error.object, error.encoding
        number = len(split_lines(data[: error.start].decode(encoding, "replace") + "."))
        lines = split_lines(data.decode(encoding, "replace"))
        raise DefinitionError(
            f"byte 0x{data[error.start]:02x} is not valid {encoding.upper()}",
            Origin(name, number, lines[number - 1]),
            "save the file as UTF-8",
        ) from None
