"""What a viewer is not shown. A broadcast's value may be a script or part of an environment."""

from __future__ import annotations

import re
from typing import Any

from workflow.base.concerns import ConcernKind
from workflow.base.events import EventName

HIDDEN = "(hidden)"
_THE_REST = re.compile(r"and [0-9,]+ more")
# A job that bash cannot read fails with bash's complaint, which may end by quoting the code.
_QUOTED_CODE = re.compile(r"(bash cannot read its [^:\n]+: line \d+: [^`\n]*)`.*")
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
    if isinstance(data, str):
        return _QUOTED_CODE.sub(rf"\1{HIDDEN}", data) if "`" in data else data
    if isinstance(data, list | tuple):
        return [for_viewer(each) for each in data]
    if not isinstance(data, dict):
        return data
    if data.get("kind") == ConcernKind.BROADCAST and "message" in data:
        return data | {"message": _concern(data["message"])}
    # Elsewhere, "context" is a name that a user chose, as of a platform.
    if isinstance(data.get("context"), dict) and "name" in data:
        data = data | {"context": _context(data["name"], data["context"])}
    return {key: for_viewer(value) for key, value in data.items()}


def _concern(message: str) -> str:
    if _THE_REST.fullmatch(message):
        return message
    # A very long message has lost its middle, and so perhaps the end of the setting's name.
    item = message.partition("=")[0].partition(" ... ")[0]
    return f"{item} is overridden by a broadcast"


def _context(event: str, context: dict[str, Any]) -> dict[str, Any]:
    if event == EventName.REQUEST:
        return {k: value if k in _SHOWN_ARGUMENTS else HIDDEN for k, value in context.items()}
    if event == EventName.BROADCAST:
        return {
            key: [[*each[:-1], HIDDEN] for each in value] if isinstance(value, list) else HIDDEN
            for key, value in context.items()
        }
    return context
