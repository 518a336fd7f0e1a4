"""One `[runtime]` setting at a time, as broadcasts give them. Paths start inside a task."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, overload

from workflow.definition.errors import DefinitionError
from workflow.definition.model import Definition, Settings
from workflow.definition.runtime.checks import check_namespace
from workflow.definition.settings.lookup import declaration, with_defaults
from workflow.definition.settings.runtime import NAMESPACE, TaskSettings
from workflow.definition.settings.schema import Setting, format_path
from workflow.definition.settings.typed import overridden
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


def parse_stored_setting(path: tuple[str, ...], text: str) -> object:
    """A broadcast that an earlier release accepted and this one would not counts as empty."""
    try:
        return parse_runtime_setting(path, text)
    except DefinitionError:
        return None


@overload
def apply_override(
    settings: TaskSettings, path: tuple[str, ...], value: object
) -> TaskSettings: ...
@overload
def apply_override(settings: Settings, path: tuple[str, ...], value: object) -> Settings: ...
def apply_override(
    settings: TaskSettings | Settings, path: tuple[str, ...], value: object
) -> TaskSettings | Settings:
    """The settings with one replaced. As in a file, an empty value stands for the default."""
    if not isinstance(settings, TaskSettings):
        return with_defaults((), _replaced(settings, path, value), NAMESPACE)
    for name in reversed(path[1:]):
        value = {name: value}
    return overridden(settings, {path[0]: value})


def _replaced(settings: Settings, path: tuple[str, ...], value: Any) -> Settings:
    name = path[0]
    if path[1:]:
        value = _replaced(settings.get(name) or {}, path[1:], value)
    # A new variable goes first, so that the task's own can use it.
    return {**settings, name: value} if name in settings else {name: value, **settings}


def check_overrides(
    definition: Definition, namespace: str, settings: Iterable[tuple[tuple[str, ...], str]]
) -> None:
    """Refuse what would be refused if it were written in the namespace's own section."""
    known = definition.namespaces.get(namespace) or definition.tasks[namespace]
    changed = known.settings
    for path, text in settings:
        changed = apply_override(changed, path, parse_runtime_setting(path, text))
    check_namespace(namespace, changed, lambda *_: None)


def format_runtime_setting(path: tuple[str, ...], value: Any) -> str:
    """A typed value as `weir config` prints it."""
    return "" if value is None else _setting(path).kind.format(value)


def _setting(path: tuple[str, ...]) -> Setting:
    found = declaration(canonical_runtime_path(path), NAMESPACE)
    if not isinstance(found, Setting):
        section = format_path(path, is_section=True) or "[runtime]"
        raise DefinitionError(f"{section} is a section; name a setting in it")
    return found
