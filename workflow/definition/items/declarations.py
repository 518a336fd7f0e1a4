"""The sections under `[task parameters]`, each of which names the task that makes a list."""

from __future__ import annotations

import re
from functools import partial

from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, located
from workflow.definition.settings.lookup import with_defaults
from workflow.definition.text.item_names import KEY, ItemParameter
from workflow.definition.text.names import variable_name_fault
from workflow.definition.timeline import Timeline

SECTION = "task parameters"
_SOURCE = re.compile(r"([^\s\[\]]+)\s*(\[\s*\^\s*\])?")


def read_declarations(document: Document, timeline: Timeline) -> dict[str, ItemParameter]:
    written = dict(document.settings.get(SECTION, {}))
    templates = written.pop("templates", {})
    names = [name for name, value in written.items() if isinstance(value, dict)]
    if not names:
        return {}
    values = with_defaults((SECTION,), written)
    declared = {}
    for name in names:
        origin = partial(document.origin, (SECTION, name))
        if fault := variable_name_fault(f"WEIR_ITEMS_{name}"):
            raise DefinitionError(f'"{name}" cannot be the name of a parameter', origin(), fault)
        with located(document.origin, (SECTION, name, "from")):
            producer, is_initial = _source(name, values[name]["from"])
        with located(document.origin, (SECTION, "templates", name)):
            prefix, suffix = _around_key(name, templates.get(name))
        offset = None
        if is_initial:
            offset = timeline.cycling.parse_offset("^", timeline.initial, timeline.final)
        limit = values[name]["limit"]
        declared[name] = ItemParameter(name, producer, offset, limit, prefix, suffix)
    for other, template in templates.items():
        for name in declared.keys() - {other}:
            if f"%({name})" in (template or ""):
                raise DefinitionError(
                    f'the template of "{other}" cannot show "{name}", which a task lists',
                    document.origin((SECTION, "templates", other)),
                )
    return declared


def _source(name: str, text: str | None) -> tuple[str, bool]:
    if not text:
        raise DefinitionError(
            f'the parameter "{name}" does not say which task lists its values',
            hint=f'write "from = TASK" here, or give it fixed values: "{name} = a, b"',
        )
    if "<" in text:
        raise DefinitionError(
            f'"{text}" cannot make the list of "{name}": a list comes from one task',
            hint="name a task that has no parameter, or one instance by its full name",
        )
    if not (match := _SOURCE.fullmatch(text)):
        raise DefinitionError(
            f'cannot read "{text}" as the task that lists "{name}"',
            hint='write "TASK" for a list in each cycle, or "TASK[^]" for one in the whole run',
        )
    return match[1], bool(match[2])


def _around_key(name: str, template: str | None) -> tuple[str, str]:
    prefix, key, suffix = (template or f"_%({name})s").partition(f"%({name})s")
    rest = (prefix + suffix).replace("%%", "")
    if not key or "%" in rest or (rest and not KEY.fullmatch(rest)):
        raise DefinitionError(
            f'the template "{template}" does not fit the parameter "{name}", whose keys are text',
            hint=f'write "%({name})s" once, with letters, digits or "_" around it',
        )
    return prefix.replace("%%", "%"), suffix.replace("%%", "%")
