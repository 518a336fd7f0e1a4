"""Finding a declaration by its path, and filling in defaults."""

from __future__ import annotations

from functools import cache
from typing import Any

from workflow.definition.errors import DefinitionError, nearest, shorten
from workflow.definition.settings.flow import FLOW
from workflow.definition.settings.schema import Section, Setting, SettingValues, format_path


def declaration(path: tuple[str, ...], root: Section = FLOW) -> Setting | Section:
    found: Setting | Section = root
    for depth, name in enumerate(path):
        if isinstance(found, Setting):
            raise DefinitionError(f"{format_path(path[:depth])} is a setting, not a section")
        child = found.child(name, depth + 1 < len(path))
        if child is None:
            raise unknown_name(root, path[: depth + 1], is_section=depth + 1 < len(path))
        found = child
    return found


def with_defaults(
    section_path: tuple[str, ...], sparse: SettingValues, root: Section = FLOW
) -> dict[str, Any]:
    """A section with every declared setting in it. Untouched subsections are shared: read only."""
    section = declaration(section_path, root)
    assert isinstance(section, Section)
    return _fill(section, sparse)


def overlay(base: SettingValues, top: SettingValues) -> SettingValues:
    """Two sparse sections as one, in which `top` wins."""
    merged = dict(base)
    for name, value in top.items():
        merged[name] = overlay(merged.get(name, {}), value) if isinstance(value, dict) else value
    return merged


# By spelling alone, "cpus" is nearest to "gpus".
_SYNONYMS = {"cpu": "cores", "cpus": "cores", "ncpus": "cores"}


def unknown_name(root: Section, path: tuple[str, ...], *, is_section: bool) -> DefinitionError:
    """The error for the last name of `path`, with the likeliest cause."""
    name = path[-1]
    parent = declaration(path[:-1], root)
    if isinstance(parent, Setting):
        above = declaration(path[:-2], root)
        parent = (isinstance(above, Section) and above.other_sections) or parent
    assert isinstance(parent, Section)
    message = f'unknown {"section" if is_section else "setting"} "{shorten(name)}"'
    if path[:-1]:
        message += f" in {format_path(path[:-1], is_section=True)}"
    homes = _homes(root, name, (), Section if is_section else Setting)
    # "host" among a platform's settings is a slip for "hosts", though it exists elsewhere.
    if homes and f"{name}s" not in parent.children:
        # The nearest home is the one that shares the most of the path.
        home = max(homes, key=lambda home: sum(a == b for a, b in zip(home, path, strict=False)))
        where = format_path(home, is_section=True) or "no other section"
        hint = f"it belongs in {where}; the last heading decides that, whatever the indentation"
    elif match := nearest(_SYNONYMS.get(name, name), parent.children):
        hint = f'did you mean "{match}"?'
    elif parent.others is not None and not is_section:
        hint = f"only sections go here: {format_path((*path[:-1], parent.others.name, name))}"
    else:
        hint = f"the names here are: {', '.join(parent.children)}" if parent.children else ""
    return DefinitionError(message, hint=hint)


def _homes(
    section: Section, name: str, path: tuple[str, ...], shape: type
) -> list[tuple[str, ...]]:
    homes = [path] if isinstance(section.children.get(name), shape) else []
    for child in (*section.children.values(), section.others, section.other_sections):
        if isinstance(child, Section):
            homes += _homes(child, name, (*path, child.name), shape)
    return homes


def _fill(section: Section, sparse: SettingValues) -> dict[str, object]:
    if section.optional and not sparse:
        return {}
    filled = _defaults(section).copy()
    if not section.children and isinstance(section.others, Setting):
        filled.update(sparse)
        return filled
    for name, value in sparse.items():
        child = section.child(name, isinstance(value, dict))
        if isinstance(child, Section):
            filled[name] = _fill(child, value)
        elif value is not None or name not in filled:
            filled[name] = value
    return filled


@cache
def _defaults(section: Section) -> dict[str, object]:
    return {
        name: child.default if isinstance(child, Setting) else _fill(child, {})
        for name, child in section.children.items()
    }
