"""A definition's settings after inheritance, as one tree for `weir config` to print."""

from __future__ import annotations

from workflow.definition.document import document_from_text
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.settings.lookup import overlay, with_defaults
from workflow.definition.settings.schema import SettingValues


def resolved_settings(
    definition: Definition, options: LoadOptions, *, defaults: bool
) -> SettingValues:
    settings = document_from_text(definition.text).settings
    runtime = {}
    for name, namespace in definition.namespaces.items():
        values = namespace.sparse
        if defaults:
            values = with_defaults(
                ("runtime", name), overlay(definition.site.beneath_tasks, values)
            )
        runtime[name] = dict(values)
        if task := definition.tasks.get(name):
            runtime[name]["completion"] = task.completion.text
    scheduling = settings["scheduling"]
    if definition.cycling.mode == "integer" and "cycling mode" not in scheduling:
        # As Cylc does, show what a workflow without cycle points is taken to have.
        scheduling["initial cycle point"] = str(definition.initial_point)
        scheduling["final cycle point"] = str(definition.final_point)
        scheduling["cycling mode"] = "integer"
    for name, given in (("initial", options.initial_point), ("final", options.final_point)):
        if given:
            scheduling[f"{name} cycle point"] = given
    if defaults:
        settings = {**with_defaults((), {**settings, "runtime": {}}), **definition.settings}
        final = definition.final_point
        settings["scheduling"] = {
            **settings["scheduling"],
            "cycling mode": scheduling.get("cycling mode") or definition.cycling.mode,
            "initial cycle point": definition.cycling.format_point(definition.initial_point),
            "final cycle point": None if final is None else definition.cycling.format_point(final),
        }
    return {**settings, "runtime": runtime}
