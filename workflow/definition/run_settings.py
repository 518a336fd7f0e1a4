"""The settings of the run as a whole: `[meta]`, `[scheduler]` and `[scheduling]`."""

from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import NamedTuple

from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, describe, located, suggestion
from workflow.definition.runtime.urls import fill_url
from workflow.definition.settings.lookup import with_defaults
from workflow.definition.settings.scheduler import SchedulerSettings
from workflow.definition.settings.schema import SettingValues
from workflow.definition.settings.typed import from_values
from workflow.definition.site import Site

WORKFLOW_EVENTS = (
    *("startup", "shutdown", "abort", "died", "stall", "unreachable", "reachable"),
    *("workflow timeout", "stall timeout", "inactivity timeout", "restart timeout"),
)


class RunSettings(NamedTuple):
    # The three sections by name.
    values: SettingValues
    meta: Mapping[str, str]
    scheduler: SchedulerSettings


def run_wide_settings(
    document: Document, site: Site, workflow_id: str, warnings: list[str]
) -> RunSettings:
    """With defaults filled in, and the site's events and mail beneath the workflow's."""
    written = document.settings
    from_site = site.settings["scheduler"]
    stated = written.get("scheduler", {})
    _check_scheduler(document, stated, warnings)
    own = with_defaults(("scheduler",), stated)
    for section in ("events", "mail"):
        mine = {key: value for key, value in stated.get(section, {}).items() if value is not None}
        own[section] = {**own[section], **from_site[section], **mine}
    if own["UTC mode"] is None:
        own["UTC mode"] = from_site["UTC mode"]
    meta = with_defaults(("meta",), written.get("meta", {}))
    with located(document.origin, ("meta", "URL")):
        meta["URL"] = fill_url(meta["URL"] or "", workflow_id)
    scheduling = with_defaults(("scheduling",), written["scheduling"])
    values = {"meta": meta, "scheduler": own, "scheduling": scheduling}
    return RunSettings(values, meta, from_values(SchedulerSettings, own))


def _check_scheduler(document: Document, stated: SettingValues, warnings: list[str]) -> None:
    for item in stated.get("install") or ():
        path = PurePosixPath(item)
        if path.is_absolute() or len(path.parts) > 1 or path.parts == ("..",):
            raise DefinitionError(
                f'"{item}" is not at the top of the run directory, so it cannot be installed',
                document.origin(("scheduler", "install")),
                'name a file like "setup.sh", or a folder like "data/"',
            )
    for key in ("handler events", "mail events"):
        for event in stated.get("events", {}).get(key) or ():
            if event not in WORKFLOW_EVENTS:
                origin = document.origin(("scheduler", "events", key))
                hint = suggestion(event, WORKFLOW_EVENTS)
                warnings.append(describe(f'"{event}" is not a workflow event', origin, hint))
