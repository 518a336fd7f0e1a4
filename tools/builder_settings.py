"""Write the types of the builder's keywords: `python -m tools.builder_settings`."""

import textwrap
from collections.abc import Iterator, Mapping
from pathlib import Path

import workflow.builder
from workflow.builder.keywords import keywords_of, workflow_keywords
from workflow.definition.settings import kinds
from workflow.definition.settings.runtime import NAMESPACE
from workflow.definition.settings.schema import Section, Setting

MODULE = Path(workflow.builder.__file__).with_name("settings.py")

_HEAD = '''\
"""The builder's keywords and their types, for editors and type checkers.

`python -m tools.builder_settings` writes this module from `workflow/definition/settings/`.
"""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from os import PathLike
from typing import Literal, TypedDict

from workflow.builder.values import Named

Text = str | PathLike[str]
Texts = str | Named | Sequence[str | Named | None]
Duration = str | timedelta
NamedTexts = Mapping[str, Text | int | float | None]
'''
_TYPES = {
    kinds.TEXT.name: "Text",
    kinds.TEXTS.name: "Texts",
    kinds.BOOLEAN.name: "bool",
    kinds.NUMBER.name: "float",
    kinds.DURATION.name: "Duration",
    kinds.DURATIONS.name: "Duration | Sequence[Duration]",
    kinds.MEMORY.name: "str",
    kinds.POINT.name: "str | int | date",
    kinds.INTERVAL.name: "Duration",
}


def _setting_type(setting: Setting) -> str:
    name = setting.kind.name
    if name.startswith("`"):
        return f"Literal[{name.replace('`', chr(34)).replace(' or ', ', ')}]"
    return "int" if name.startswith("integer") else _TYPES[name]


def _docstring(text: str) -> str:
    lines = textwrap.wrap(text, 88)
    closing = "\n    " if lines[1:] else ""
    return '    """' + "\n    ".join(lines) + closing + '"""'


def _classes(
    prefix: str, name: str, help: str, entries: Mapping[str, Setting | Section]
) -> Iterator[str]:
    """A TypedDict, after those that it uses."""
    fields = []
    for key, entry in entries.items():
        inner = prefix + key.title().replace("_", "")
        if isinstance(entry, Setting):
            annotation = _setting_type(entry)
        elif isinstance(entry.others, Section):
            yield from _classes(prefix, inner, entry.others.help, keywords_of(entry.others))
            annotation = f"Mapping[str, {inner}]"
        elif entry.others is None:
            yield from _classes(prefix, inner, entry.help, keywords_of(entry))
            annotation = inner
        elif entry.children:
            yield from _classes(prefix, inner, entry.help, entry.children)
            annotation = f"{inner} | NamedTexts"
        else:
            annotation = "NamedTexts"
        help_text = f"No effect. {entry.help}" if entry.unused else entry.help
        fields += [f"    {key}: {annotation} | None", _docstring(help_text)]
    yield "\n".join([f"class {name}(TypedDict, total=False):", _docstring(help), "", *fields, ""])


def module() -> str:
    of_workflow = {key: entry for key, (_, entry) in workflow_keywords().items()}
    classes = [
        *_classes("Workflow", "WorkflowSettings", "The keywords of `Workflow`.", of_workflow),
        *_classes("Task", "TaskSettings", "Those of a task or family.", keywords_of(NAMESPACE)),
    ]
    return "\n\n".join([_HEAD, *classes])


if __name__ == "__main__":
    MODULE.write_text(module(), encoding="utf-8")
