"""A tree of written values to typed settings, checked against the declarations."""

from __future__ import annotations

import re
from typing import Any

from workflow.base.errors import NO_EFFECT
from workflow.definition import limits
from workflow.definition.errors import DefinitionError, describe
from workflow.definition.files import curly_quote_hint
from workflow.definition.limits import LimitedCount
from workflow.definition.settings.kinds import GRAPH, PROSE, TEXT
from workflow.definition.settings.lookup import unknown_name
from workflow.definition.settings.schema import Section, Setting, SettingValues, format_path
from workflow.definition.text.ini import IniSection, IniValue
from workflow.definition.text.source import Source

# What is left of `echo "a # b"` or `${a#b}` once the comment is taken off.
_LEFT_OPEN = re.compile(r'[^"]*+(?:"[^"]*+"[^"]*+)*+"[^"]*+|.*\$\{[^}]*+')
# An opening curly quote that is in neither straight quotes nor a comment.
_CURLY_AS_SYNTAX = re.compile(r"""[^"'#]*?[\u2018\u201c\u201e]""")
_ALL_IN_CURLY_QUOTES = re.compile(r"[\u2018\u201c\u201e][^\u201c\u201d]*[\u2019\u201c\u201d]")


def convert(tree: IniSection, root: Section, source: Source, warnings: list[str]) -> SettingValues:
    """Only what is written, in the order written."""
    unused: dict[Setting | Section, str] = {}
    listed = LimitedCount("items in all lists together", limits.ALL_LIST_ITEMS)

    def convert_section(
        node: IniSection, section: Section, path: tuple[str, ...]
    ) -> dict[str, object]:
        values: dict[str, object] = {}
        for name, entry in node.items():
            declared = section.child(name, isinstance(entry, IniSection))
            if (
                isinstance(entry, IniValue)
                and isinstance(declared, Setting)
                and _fits(name, declared)
            ):
                values[name] = convert_item(entry, declared, path, name)
            elif isinstance(entry, IniSection) and isinstance(declared, Section):
                values[name] = convert_section(entry, declared, (*path, name))
            else:
                error = _misplaced(root, (*path, name), entry, section)
                error.origin = source.origin(entry.index)
                raise error
            if declared.unused and entry:
                written = format_path((*path, name), is_section=isinstance(entry, IniSection))
                unused.setdefault(declared, written)
        return values

    def convert_item(item: IniValue, setting: Setting, path: tuple[str, ...], name: str) -> Any:
        if item.earlier:
            parts = (*item.earlier, IniValue(item.text, item.index))
            return "\n".join(convert_item(part, setting, path, name) for part in parts)
        try:
            value = setting.kind.parse(item.text)
            if isinstance(value, tuple):
                listed.add(len(value))
        except DefinitionError as error:
            raise DefinitionError(
                f"{format_path((*path, name))}: {error.message}",
                source.origin(item.index),
                error.hint,
            ) from None
        if "#" in item.text and setting.kind in (TEXT, GRAPH) and _is_cut_short(item.text, value):
            warnings.append(
                describe(
                    f'# starts a comment, so "{name}" is only: {value}',
                    source.origin(item.index),
                    'to keep the rest, put the whole value between """ and """',
                )
            )
        if not item.text.isascii():
            _warn_of_curly_quotes(item, setting, source, warnings)
        return value

    settings = convert_section(tree, root, ())
    if unused:
        lines = [f"\n  {path}: {declared.help}" for declared, path in unused.items()]
        warnings.append(f"these settings of {root.name} {NO_EFFECT}{''.join(lines)}")
    return settings


def _fits(name: str, setting: Setting) -> bool:
    """Two spaces in a row mark a misspelt setting, which would pass as a name of the user's."""
    return "  " not in name or setting.kind is GRAPH


def _warn_of_curly_quotes(
    item: IniValue, setting: Setting, source: Source, warnings: list[str]
) -> None:
    find = _ALL_IN_CURLY_QUOTES.fullmatch if setting.kind is PROSE else _CURLY_AS_SYNTAX.match
    lines = [item.text] if setting.kind is PROSE else item.text.removeprefix('"""').split("\n")
    for below, line in enumerate(lines):
        if find(line):
            message = "a curly quote quotes nothing, and stays in the value"
            origin = source.origin(item.index + below)
            warnings.append(describe(message, origin, curly_quote_hint(line)))
            return


def _is_cut_short(text: str, value: str) -> bool:
    return text[0] not in "\"'" and bool(_LEFT_OPEN.fullmatch(value))


def _misplaced(
    root: Section, path: tuple[str, ...], entry: IniSection | IniValue, parent: Section
) -> DefinitionError:
    name = path[-1]
    if name in parent.children and isinstance(entry, IniSection):
        return DefinitionError(f'"{name}" is a setting, not a section', hint=f"write {name} = ...")
    if name in parent.children:
        heading = "[" * len(path) + name + "]" * len(path)
        return DefinitionError(f'"{name}" is a section, not a setting', hint=f"write {heading}")
    if "  " in name:
        return DefinitionError(f'the name "{name}" has two spaces in a row', hint="remove one")
    return unknown_name(root, path, is_section=isinstance(entry, IniSection))
