"""Cylc's ID syntax, `~user/workflow:state//cycle:state/task:state/job:state`, with no I/O.

Task patterns stay text, relative to their workflow (`2024*/FAMILY:failed`): only the scheduler
knows what they match.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.base.ids import range_ends

_WORKFLOW = re.compile(r"(?:~(?P<user>[^/:~\n]+)/)?(?P<id>[^:~\n]+?)/?(?::(?P<state>[^/:\n]+))?")
# A colon in a cycle starts a selector only before a letter: `2024-01-01T06:00` is a point.
_PATTERN = re.compile(
    r"(?P<cycle>[^/:~\n][^/~\n]*?)(?::(?P<cycle_state>[^\W\d][^/:\n]*))?"
    r"(?:/(?P<task>[^/:\n]+)(?::(?P<task_state>[^/:\n]+))?"
    r"(?:/(?P<job>[^/:\n]+)(?::(?P<job_state>[^/:\n]+))?)?)?/?"
)
# Compiled when first needed, which for most commands is never.
_LEGACY = r"(?P<task>[^/:~.\n]+)\.(?P<cycle>\d[^/:~.\n]*)(?P<state>:[^/:\n]+)?"
_LEGACY_SLASH = r"\d[^/:~.\n]*/[^/:~\n]+(?::[^/:\n]+)?"
_SHAPE = "an ID looks like flow/run1, flow//1/task or flow//1/task/01; see `weir help id`"


class IdError(WeirError):
    """Text that is not an ID."""


class TaskPattern(NamedTuple):
    """The part of an ID after `//`. Any field may be a glob, and the cycle a range, `A..B`."""

    cycle: str
    task: str | None = None
    job: str | None = None
    cycle_selector: str | None = None
    task_selector: str | None = None
    job_selector: str | None = None

    def __str__(self) -> str:
        parts = zip(self[:3], self[3:], strict=True)
        return "/".join(f"{name}:{state}" if state else name for name, state in parts if name)


class Target(NamedTuple):
    """A workflow, or a glob over workflows, and the task patterns given for it."""

    workflow: str
    tasks: tuple[str, ...] = ()
    user: str | None = None
    # As in `*:running`.
    selector: str | None = None


def is_glob(text: str) -> bool:
    return any(mark in text for mark in "*?[")


def parse_pattern(text: str) -> TaskPattern:
    """Read `1/a`, `//1/a/01`, `2024*/FAMILY:failed` or Cylc 7's `a.1`."""
    relative = text.removeprefix("//")
    if relative == text and "." in text and (legacy := re.fullmatch(_LEGACY, text)):
        relative = f"{legacy['cycle']}/{legacy['task']}{legacy['state'] or ''}"
    match = _PATTERN.fullmatch(relative)
    if not match or match["cycle"].endswith(":"):
        raise IdError(f'invalid task ID "{text}"\n  {_SHAPE}')
    try:
        range_ends(match["cycle"])
    except WeirError as error:
        raise IdError(str(error)) from None
    job = match["job"]
    if job and job.isascii() and job.isdigit():
        job = job.lstrip("0").zfill(2)
    elif job and job != "NN" and not is_glob(job):
        raise IdError(f'invalid job "{job}" in "{text}": give a submit number, or NN')
    selectors = match.group("cycle_state", "task_state", "job_state")
    return TaskPattern(match["cycle"], match["task"], job, *selectors)


def parse_id(text: str) -> Target:
    """Read one ID that starts with its workflow."""
    head, _, tail = text.partition("//")
    match = _WORKFLOW.fullmatch(head)
    if not match or head.startswith("/"):
        raise IdError(f'invalid ID "{text}"\n  {_SHAPE}')
    tasks = (str(parse_pattern(f"//{tail}")),) if tail else ()
    return Target(match["id"], tasks, match["user"], match["state"])


def parse_ids(arguments: Iterable[str]) -> list[Target]:
    """Group a command's arguments by workflow: `a//1/x`, `a //1/x //1/y b//2`, `a x.1`."""
    arguments = list(arguments)
    if _is_legacy(arguments):
        arguments[1:] = [f"//{parse_pattern(text)}" for text in arguments[1:]]
    tasks_of: dict[Target, dict[str, None]] = {}
    current: Target | None = None
    for text in arguments:
        if not text.startswith("//"):
            target = parse_id(text)
            current, tasks = target._replace(tasks=()), target.tasks
        elif current is None:
            raise IdError(f'"{text}" needs a workflow before it, as in: flow {text}')
        else:
            tasks = (str(parse_pattern(text)),)
        tasks_of.setdefault(current, {}).update(dict.fromkeys(tasks))
    return [target._replace(tasks=tuple(tasks)) for target, tasks in tasks_of.items()]


def parse_single(arguments: Iterable[str]) -> Target:
    """`parse_ids`, for a command that works on one workflow."""
    targets = parse_ids(arguments)
    if len(targets) != 1:
        names = ", ".join(target.workflow for target in targets) or "none"
        raise IdError(f"this command takes one workflow, and got: {names}\n  {_SHAPE}")
    return targets[0]


def _is_legacy(arguments: list[str]) -> bool:
    """Whether this is Cylc 7's form: a workflow, then only `task.cycle` or `cycle/task`."""
    return (
        len(arguments) > 1
        and "//" not in arguments[0]
        and all(re.fullmatch(f"{_LEGACY}|{_LEGACY_SLASH}", text) for text in arguments[1:])
    )
