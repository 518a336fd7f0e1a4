"""A definition's settings after inheritance, as one tree for `weir config` to print."""

from __future__ import annotations

from typing import Any

from workflow.definition.document import document_from_text
from workflow.definition.model import Definition
from workflow.definition.settings.lookup import with_defaults


def resolved_settings(definition: Definition, *, defaults: bool) -> dict[str, Any]:
    settings = document_from_text(definition.text).settings
    runtime = {}
    for name, namespace in definition.namespaces.items():
        runtime[name] = dict(namespace.runtime if defaults else namespace.sparse)
        if task := definition.tasks.get(name):
            runtime[name]["completion"] = task.completion.text
    if defaults:
        settings = {**with_defaults((), {**settings, "runtime": {}}), **definition.settings}
        final = definition.final_point
        settings["scheduling"] = {
            **settings["scheduling"],
            "initial cycle point": definition.cycling.format_point(definition.initial_point),
            "final cycle point": None if final is None else definition.cycling.format_point(final),
        }
    return {**settings, "runtime": runtime}
