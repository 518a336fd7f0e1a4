"""One `[runtime]` setting at a time, as broadcasts give them. Paths start inside a task."""

from __future__ import annotations

from typing import Any

from workflow.definition.errors import DefinitionError
from workflow.definition.settings.lookup import declaration
from workflow.definition.settings.runtime import NAMESPACE
from workflow.definition.settings.schema import Setting, format_path
from workflow.definition.settings.upgrades import RUNTIME_RULES


def canonical_runtime_path(path: tuple[str, ...]) -> tuple[str, ...]:
    """The path in today's spelling."""
    for old, new in RUNTIME_RULES:
        if path[: len(old)] == old:
            if new is None:
                raise DefinitionError(f"{format_path(path)} is obsolete")
            path = new + path[len(old) :]
    return path


def parse_runtime_setting(path: tuple[str, ...], text: str) -> Any:
    """The typed value of what follows the equals sign."""
    setting = _setting(path)
    try:
        return setting.kind.parse(text.strip())
    except DefinitionError as error:
        raise DefinitionError(f"{format_path(path)}: {error.message}", hint=error.hint) from None


def format_runtime_setting(path: tuple[str, ...], value: Any) -> str:
    """A typed value as `weir config` prints it."""
    return "" if value is None else _setting(path).kind.format(value)


def _setting(path: tuple[str, ...]) -> Setting:
    found = declaration(canonical_runtime_path(path), NAMESPACE)
    if not isinstance(found, Setting):
        section = format_path(path, is_section=True) or "[runtime]"
        raise DefinitionError(f"{section} is a section; name a setting in it")
    return found
