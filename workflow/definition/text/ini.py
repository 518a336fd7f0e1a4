"""The nested INI format: lines to a tree of sections whose values are still as written."""

from __future__ import annotations

import re
from typing import NamedTuple

from workflow.definition import limits
from workflow.definition.errors import DefinitionError
from workflow.definition.files import curly_quote_hint
from workflow.definition.text.source import Source

_HEADING = re.compile(r"((?:\[\s*+)++)(.*?)(?<![\s\]])\s*+((?:\]\s*+)++)(?:#.*)?")
# A key may end in a parameter list, which may hold an equals sign.
_KEY_WITH_PARAMETERS = re.compile(r"([^=<]++<[^>]*+>)\s*+=(.*)")
_GRAPH_PATHS = (["scheduling", "graph"], ["scheduling", "dependencies"])


class IniValue(NamedTuple):
    """A value with its quotes and comment, and the index of its first line."""

    text: str
    index: int  # type: ignore[assignment]
    # Graph strings add up where other settings replace one another.
    earlier: list[IniValue] | None = None


class IniSection(dict[str, "IniSection | IniValue"]):
    """A section, and the index of the line that first opens it."""

    __slots__ = ("index",)

    def __init__(self, index: int) -> None:
        self.index = index


def parse(source: Source) -> IniSection:
    """Repeated sections are merged, and keep the place of the first."""
    lines = source.lines
    section = root = IniSection(0)
    stack = [root]
    path: list[str] = []
    in_graph = False
    numbered = enumerate(lines)
    for index, line in numbered:
        line = line.lstrip()
        if not line or line[0] == "#":
            continue
        if line[0] == "[":
            depth, name = _read_heading(line, len(stack), source, index)
            del stack[depth:], path[depth - 1 :]
            child = stack[-1].get(name)
            if child is None:
                child = stack[-1][name] = IniSection(index)
            elif isinstance(child, IniValue):
                raise DefinitionError(f'"{name}" is already a setting', source.origin(index))
            section = child
            stack.append(child)
            path.append(name)
            in_graph = path[:2] in _GRAPH_PATHS
            continue
        key, equals, text = line.partition("=")
        if not equals or not key or "#" in key:
            raise _not_a_setting(line, source, index)
        if "<" in key and (match := _KEY_WITH_PARAMETERS.fullmatch(line)):
            key, text = match.groups()
        key, text = key.rstrip(), text.lstrip()
        if text.startswith(('"""', "'''")) and (quotes := text[:3]) not in text[3:]:
            for last, line in numbered:
                if quotes in line:
                    text = "\n".join([text, *lines[index + 1 : last + 1]])
                    break
            else:
                raise DefinitionError(
                    f"the {quotes} that opens this value is never closed", source.origin(index)
                )
        previous = section.get(key)
        if isinstance(previous, IniSection):
            raise DefinitionError(f'"{key}" is already a section', source.origin(index))
        section[key] = IniValue(text, index)
        if in_graph and previous is not None:
            section[key] = append_graph(previous, IniValue(text, index))
    return root


def find(top: IniSection, path: tuple[str, ...]) -> IniSection | IniValue | None:
    entry: IniSection | IniValue | None = top
    for name in path:
        entry = entry.get(name) if isinstance(entry, IniSection) else None
    return entry


def append_graph(first: IniValue, second: IniValue) -> IniValue:
    """`first` is used up, so that a loop which writes a graph line by line stays linear."""
    earlier = first.earlier or []
    earlier += [IniValue(first.text, first.index), *(second.earlier or ())]
    return IniValue(second.text, second.index, earlier)


def _read_heading(line: str, deepest: int, source: Source, index: int) -> tuple[int, str]:
    match = _HEADING.fullmatch(line)
    if not match or not match[2]:
        raise DefinitionError(
            "cannot read this section heading",
            source.origin(index),
            "write a name in brackets, alone on its line, as in [[name]]",
        )
    name = match[2]
    depth, closing = match[1].count("["), match[3].count("]")
    # A platform's pattern may end in a bracket of its own: [[hpc[12]]].
    if closing > depth and closing - depth == name.count("[") - name.count("]"):
        name, closing = name + "]" * (closing - depth), depth
    if depth != closing:
        raise DefinitionError(
            f"this heading opens {depth} brackets and closes {closing}", source.origin(index)
        )
    if depth > limits.SECTION_DEPTH:
        raise limits.exceeded("levels of sections", limits.SECTION_DEPTH, source.origin(index))
    if depth > deepest:
        raise DefinitionError(
            f'section "{name}" is at level {depth}, but no section of level {depth - 1} is open',
            source.origin(index),
            "check the number of brackets, here and in the heading before",
        )
    return depth, name


def _not_a_setting(line: str, source: Source, index: int) -> DefinitionError:
    if "{%" in line or "{{" in line or "{#" in line:
        hint = "to use Jinja2, make #!jinja2 the first line of the file"
    elif line.startswith("%include"):
        hint = 'write %include "file"; it is read before Jinja2, which has {% include "file" %}'
    else:
        hint = 'write "name = value"; a value of several lines goes between """ and """'
    return DefinitionError(
        "this line is neither a setting nor a section heading",
        source.origin(index),
        curly_quote_hint(line) or hint,
    )
