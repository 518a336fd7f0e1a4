"""What a viewer is not shown. A broadcast's value may be a script or part of an environment."""

from __future__ import annotations

from typing import Any

from workflow.base.concerns import ConcernKind
from workflow.base.events import EventName

HIDDEN = "(hidden)"
# The arguments of a request that say what was acted on. Any other, present or future, is hidden.
_SHOWN_ARGUMENTS = frozenset(
    {
        *("command", "user", "tasks", "flows", "flow", "wait", "flow_description", "outputs"),
        *("prerequisites", "after", "everything", "mode", "point", "task", "wall_time", "abandon"),
        *("spawn_next", "check_version", "points", "namespaces", "paths", "before", "downstream"),
        *("message", "messages", "job", "trigger_id"),
    }
)


def for_viewer(data: Any) -> Any:
    """Every answer to a viewer passes through here, as plain lists and dictionaries."""
    if isinstance(data, list | tuple):
        return [for_viewer(each) for each in data]
    if not isinstance(data, dict):
        return data
    if data.get("kind") == ConcernKind.BROADCAST and "message" in data:
        item, is_set, _ = data["message"].partition("=")
        return data | {"message": f"{item} is overridden by a broadcast"} if is_set else data
    if "context" in data:
        return data | {"context": _context(data["name"], data["context"])}
    return {key: for_viewer(value) for key, value in data.items()}


def _context(event: str, context: dict[str, Any]) -> dict[str, Any]:
    if event == EventName.REQUEST:
        return {k: value if k in _SHOWN_ARGUMENTS else HIDDEN for k, value in context.items()}
    if event == EventName.BROADCAST:
        return {
            key: [[*each[:-1], HIDDEN] for each in value] if isinstance(value, list) else HIDDEN
            for key, value in context.items()
        }
    return context
