"""The settings of the run as a whole: `[meta]`, `[scheduler]` and `[scheduling]`."""

from pathlib import PurePosixPath

from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, describe, suggestion
from workflow.definition.locating import located
from workflow.definition.model import Settings
from workflow.definition.runtime.urls import fill_url
from workflow.definition.settings.lookup import with_defaults
from workflow.definition.site import Site

WORKFLOW_EVENTS = (
    *("startup", "shutdown", "abort", "stall"),
    *("workflow timeout", "stall timeout", "inactivity timeout", "restart timeout"),
)


def run_wide_settings(
    document: Document, site: Site, workflow_id: str, warnings: list[str]
) -> Settings:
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
    return {
        "meta": meta,
        "scheduler": own,
        "scheduling": with_defaults(("scheduling",), written["scheduling"]),
    }


def _check_scheduler(document: Document, stated: Settings, warnings: list[str]) -> None:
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
