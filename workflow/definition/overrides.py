"""One `[runtime]` setting at a time, as broadcasts give them. Paths start inside a task."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from workflow.definition.errors import DefinitionError
from workflow.definition.graph.outputs import check_completion
from workflow.definition.model import Completion, Definition
from workflow.definition.runtime.checks import check_namespace, check_task
from workflow.definition.runtime.inheritance import NO_FIRST_PARENT
from workflow.definition.runtime.urls import fill_url
from workflow.definition.settings.lookup import declaration
from workflow.definition.settings.runtime import NAMESPACE, TaskSettings
from workflow.definition.settings.schema import Setting, format_path
from workflow.definition.settings.typed import overridden
from workflow.definition.settings.upgrades import RUNTIME_RULES

# These shape the graph or other settings as the definition is read.
_READ_ONCE = ("completion", "inherit", "outputs", "environment filter", "workflow state polling")


def canonical_runtime_path(path: tuple[str, ...]) -> tuple[str, ...]:
    """The path in today's spelling."""
    for old, new in RUNTIME_RULES:
        if path[: len(old)] == old:
            if new is None:
                raise DefinitionError(f"{format_path(path)} is obsolete")
            path = new + path[len(old) :]
    return path


def parse_runtime_setting(path: tuple[str, ...], text: str) -> object:
    """The typed value of what follows the equals sign."""
    setting = _setting(path)
    try:
        if odd := re.search(r"[\0\ud800-\udfff]", text + "".join(path)):
            raise DefinitionError(f"{odd[0]!a} is not text", hint="give the value in UTF-8")
        return setting.kind.parse(text.strip())
    except DefinitionError as error:
        raise DefinitionError(f"{format_path(path)}: {error.message}", hint=error.hint) from None


def parse_stored_setting(path: tuple[str, ...], text: str) -> object:
    """A broadcast that an earlier release accepted and this one would not counts as empty."""
    try:
        return parse_runtime_setting(path, text)
    except DefinitionError:
        return None


def apply_overrides(
    settings: TaskSettings, overrides: Iterable[tuple[tuple[str, ...], object]]
) -> TaskSettings:
    """As if they were applied in turn: the last value wins, and the last new name goes first.

    As in a file, an empty value stands for the default.
    """
    tree: dict[str, Any] = {}
    for path, value in reversed(dict(overrides).items()):
        branch = tree
        for name in path[:-1]:
            branch = branch.setdefault(name, {})
        branch[path[-1]] = value
    return overridden(settings, tree)


def check_overrides(
    definition: Definition, namespace: str, overrides: Iterable[tuple[tuple[str, ...], str]]
) -> list[str]:
    """Refuse what would be refused in the namespace's own section. Returns warnings."""
    values = [(path, parse_runtime_setting(path, text)) for path, text in overrides]
    warnings = [
        f"a broadcast of {format_path(path)} has no effect; edit the definition and reload"
        for path, _ in values
        if path[0] in _READ_ONCE
    ]

    written = definition.namespaces.get(namespace) or definition.tasks[namespace]
    own = apply_overrides(written.settings, values)
    check_namespace(namespace, own, _nowhere)
    for parent in own.inherit if any(path == ("inherit",) for path, _ in values) else ():
        if parent != NO_FIRST_PARENT and parent not in definition.namespaces:
            raise DefinitionError(f'there is no family "{parent}" to inherit from')
    members = definition.families.get(namespace, (namespace,))
    tasks = (definition.tasks[name] for name in members if name in definition.tasks)
    found: list[str] = []
    for task in {id(task.settings): task for task in tasks}.values():
        settings = apply_overrides(task.settings, values)
        check_namespace(task.name, settings, _nowhere)
        check_task(task.name, settings, definition.meta, _nowhere, found)
        if settings.meta["URL"] != task.settings.meta["URL"]:
            fill_url(settings.meta["URL"], "", task.name)
        if settings.completion and settings.completion != task.settings.completion:
            check_completion(task.name, Completion(settings.completion), {}, settings.outputs)
    return list(dict.fromkeys([*warnings, *found]))


def _nowhere(*path: str) -> None:
    """A broadcast has no file and line."""


def format_runtime_setting(path: tuple[str, ...], value: object) -> str:
    """A typed value as `weir config` prints it."""
    return "" if value is None else _setting(path).kind.format(value)


def _setting(path: tuple[str, ...]) -> Setting:
    found = declaration(canonical_runtime_path(path), NAMESPACE)
    if not isinstance(found, Setting):
        section = format_path(path, is_section=True) or "[runtime]"
        raise DefinitionError(f"{section} is a section; name a setting in it")
    return found
