"""A task's `[[[resources]]]` as a request, and the requests that no node could ever meet."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workflow.definition.model import Definition, Settings
from workflow.definition.site import LOCALHOST, Site

if TYPE_CHECKING:
    from platforms.model import Platform, Resources


def resources_of(runtime: Settings) -> Resources | None:
    """None if the task asks for nothing."""
    asked = runtime["resources"]
    if not any(asked.values()):
        return None
    # Imported late: few definitions ask, and it would add a tenth to every `validate`.
    from platforms.model import Resources

    return Resources(
        asked["nodes"] or 1,
        asked["cores"] or 1,
        asked["gpus"] or 0,
        asked["memory"] or 0,
        bool(asked["exclusive"]),
        tuple(asked["requires"] or ()),
        asked["partition"] or None,
    )


def unsatisfiable_requests(definition: Definition) -> list[str]:
    """A warning for each distinct request. A platform that the site does not know gets none."""
    by_runtime: dict[int, list[str]] = {}
    for name, task in definition.tasks.items():
        by_runtime.setdefault(id(task.runtime), []).append(name)
    askers: dict[tuple[str, Resources], list[str]] = {}
    for names in by_runtime.values():
        runtime = definition.tasks[names[0]].runtime
        if runtime["run mode"] != "skip" and (resources := resources_of(runtime)):
            askers.setdefault((runtime["platform"] or LOCALHOST, resources), []).extend(names)
    warnings = []
    for (platform, resources), names in askers.items():
        from platforms.resources.inventory import why_never

        reasons = [why_never(each, resources) for each in _platforms(definition.site, platform)]
        if reasons and all(reasons):
            more = f" (like {len(names) - 1} more)" if names[1:] else ""
            warnings.append(
                f'"{names[0]}"{more} {reasons[0]}\n'
                "  ask for less under [[[resources]]], or choose another platform"
            )
    return warnings


def _platforms(site: Site, name: str) -> list[Platform]:
    from platforms.model import Platform, PlatformGroup

    found = site.platform(name)
    members = map(site.platform, found.platforms) if isinstance(found, PlatformGroup) else [found]
    return [member for member in members if isinstance(member, Platform)]
