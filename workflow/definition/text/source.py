"""Lines that remember where they came from, and the plain steps that rearrange them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from workflow.definition import limits
from workflow.definition.errors import DefinitionError, Origin, describe
from workflow.definition.files import curly_quote_hint, read_lines

_INCLUDE = re.compile(r"""\s*%include\s+(?:"([^"]+)"|'([^']+)'|([^\s"'].*?)(?<!\s))(?:\s++#.*)?""")


class Source(NamedTuple):
    lines: list[str]
    # From an index into `lines`. It may be slow: only errors and warnings ask.
    origin: Callable[[int], Origin]


class Markup(NamedTuple):
    """How `weir view` shows what is included."""

    # A `!` for each level, before each line.
    marks: bool = False
    # A comment where each file starts and ends.
    labels: bool = False
    # A file that was included already is left as its `%include` line.
    once: bool = False


NO_MARKUP = Markup()


def plain_source(lines: list[str], name: str) -> Source:
    return Source(lines, lambda index: Origin(name, index + 1, lines[index]))


def read_source(path: Path, name: str) -> Source:
    return plain_source(read_lines(path, name), name)


def inline_includes(source: Source, folder: Path, markup: Markup = NO_MARKUP) -> Source:
    """Replace each `%include` line by its file. At any depth, paths start from `folder`."""
    lines: list[str] = []
    # Each unbroken stretch of one file: where it starts in `lines`, and in its own source.
    starts: list[int] = []
    stretches: list[tuple[Source, int, tuple[tuple[str, int], ...]]] = []
    files: dict[str, Source] = {}
    characters = 0

    def copy(part: Source, chain: tuple[tuple[str, int], ...]) -> None:
        nonlocal characters
        characters += sum(map(len, part.lines))
        start = 0
        found = [index for index, line in enumerate(part.lines) if "%include" in line]
        for index in [*found, len(part.lines)]:
            match = _INCLUDE.fullmatch(part.lines[index]) if index < len(part.lines) else None
            name = match and (match[1] or match[2] or match[3])
            if index < len(part.lines) and (not name or (markup.once and name in files)):
                continue
            starts.append(len(lines))
            stretches.append((part, start, chain))
            lines.extend(part.lines[start:index])
            if markup.marks:
                lines[starts[-1] :] = ["!" * len(chain) + line for line in lines[starts[-1] :]]
            start = index + 1
            if name:
                at = replace(part.origin(index), included_from=chain)
                label("START", name, at)
                copy(load(name, at), ((at.file, at.line), *chain))
                label("END", name, at)

    def label(word: str, name: str, at: Origin) -> None:
        if markup.labels:
            starts.append(len(lines))
            stretches.append((Source([], lambda _: at), 0, at.included_from))
            lines.append(f"#++++ {word} INLINED INCLUDE FILE {name}")

    def load(name: str, at: Origin) -> Source:
        if name == at.file or any(name == file for file, _ in at.included_from):
            raise DefinitionError(f"{name} includes itself", at)
        if len(at.included_from) >= limits.INCLUDE_DEPTH:
            raise limits.exceeded("levels of %include", limits.INCLUDE_DEPTH, at)
        if len(lines) + 10 * len(starts) > limits.LINES:
            raise limits.exceeded("lines", limits.LINES, at)
        if characters > limits.CHARACTERS:
            raise limits.exceeded("characters", limits.CHARACTERS, at)
        if name not in files:
            if hint := curly_quote_hint(name[0]):
                raise DefinitionError("the file's name is in curly quotes", at, hint)
            files[name] = plain_source(read_lines(folder / name, name, at), name)
        return files[name]

    def origin(index: int) -> Origin:
        position = bisect_right(starts, index) - 1
        part, start, chain = stretches[position]
        return replace(part.origin(start + index - starts[position]), included_from=chain)

    copy(source, ())
    return Source(lines, origin)


def join_continuations(source: Source, warnings: list[str]) -> Source:
    """Join each line that ends in a backslash to the next, in quoted text too."""
    lines: list[str] = []
    firsts: list[int] = []
    parts: list[str] = []
    for index, line in enumerate(source.lines):
        if not parts:
            firsts.append(index)
        if line.endswith("\\"):
            parts.append(line[:-1])
            if "#" in line and index + 1 < len(source.lines):
                _warn_of_lost_line(source, index, warnings)
        elif parts:
            lines.append("".join(parts) + line)
            parts.clear()
        else:
            lines.append(line)
    if parts:
        lines.append("".join(parts).rstrip().rstrip("\\"))
    return Source(lines, lambda index: source.origin(firsts[index]))


def _warn_of_lost_line(source: Source, index: int, warnings: list[str]) -> None:
    line, following = source.lines[index], source.lines[index + 1].lstrip()
    before, *comment = re.split(r"(?:^|\s)#", line, maxsplit=1)
    quoted = before.count('"') % 2 or before.count("'") % 2
    if comment and not quoted and following and not following.startswith("#"):
        warnings.append(
            describe(
                f"line {source.origin(index + 1).line} is lost: it continues the comment before it",
                source.origin(index),
                "remove the backslash at the end of the comment",
            )
        )
