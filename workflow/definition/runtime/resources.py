"""A task's `[[[resources]]]` as a request, and the requests that no node could ever meet."""

from __future__ import annotations

from typing import TYPE_CHECKING

from workflow.definition.model import Definition
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.site import LOCALHOST, Site

if TYPE_CHECKING:
    from platforms.model import Platform, PlatformGroup, Resources


def resources_of(settings: TaskSettings) -> Resources | None:
    """None if the task asks for nothing."""
    asked = settings.resources
    if asked is None:
        return None
    # Imported late: few definitions ask, and it would add a tenth to every `validate`.
    from platforms.model import Resources

    return Resources(
        asked.nodes,
        asked.cores,
        asked.gpus,
        asked.memory,
        asked.exclusive,
        asked.requires,
        asked.partition,
    )


def time_limit_on(
    platform: Platform | PlatformGroup | None, settings: TaskSettings
) -> float | None:
    """The task's own, or else that which the platform's allocations give to tasks with none."""
    if settings.execution_time_limit or platform is None:
        return settings.execution_time_limit or None
    from platforms.model import Platform

    size = platform.config.allocations if isinstance(platform, Platform) else None
    return (size and size.task_time_limit) or None


def unsatisfiable_requests(definition: Definition) -> list[str]:
    """A warning for each distinct request. A platform that the site does not know gets none."""
    by_settings: dict[int, list[str]] = {}
    for name, task in definition.tasks.items():
        by_settings.setdefault(id(task.settings), []).append(name)
    site = definition.site
    packs = any(each["allocations"] for each in site.settings["platforms"].values())
    askers: dict[tuple[str, Resources | None, float | None], list[str]] = {}
    for names in by_settings.values():
        settings = definition.tasks[names[0]].settings
        if settings.run_mode != "skip" and ((resources := resources_of(settings)) or packs):
            limit = settings.execution_time_limit if packs else None
            askers.setdefault((settings.platform or LOCALHOST, resources, limit), []).extend(names)
    warnings = []
    for (platform, resources, _), names in askers.items():
        from platforms.model import Resources
        from platforms.resources.allocation_size import fault_in
        from platforms.resources.inventory import why_never

        settings = definition.tasks[names[0]].settings
        members = _platforms(site, platform)
        reasons = [
            why_never(each, resources or Resources(), None, time_limit_on(each, settings))
            for each in members
        ]
        if reasons and all(reasons):
            more = f" (like {len(names) - 1} more)" if names[1:] else ""
            is_sites = members[0].config.allocations and fault_in(members[0])
            cure = "mend that in global.cylc" if is_sites else "ask for less under [[[resources]]]"
            warnings.append(
                f'"{names[0]}"{more} {reasons[0]}\n  {cure}, or choose another platform'
            )
    return warnings


def _platforms(site: Site, name: str) -> list[Platform]:
    from platforms.model import Platform, PlatformGroup

    found = site.platform(name)
    members = map(site.platform, found.platforms) if isinstance(found, PlatformGroup) else [found]
    return [member for member in members if isinstance(member, Platform)]
