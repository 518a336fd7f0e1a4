"""What a command really did, and the errors for when that is not all that was asked."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from workflow.base.errors import WeirError
from workflow.protocol.messages import CommandReply


@dataclass(frozen=True, kw_only=True)
class Result:
    """The answer to a command, given after its changes were committed."""

    # Also on the events and jobs that it caused. None if it was refused before it got one.
    request: str | None
    changed: tuple[str, ...] = ()
    # For each task that matched and was left as it was, why.
    unchanged: Mapping[str, str] = field(default_factory=dict)
    # For each pattern that matched nothing, a hint.
    unmatched: Mapping[str, str] = field(default_factory=dict)
    # What happened, for people.
    notes: tuple[str, ...] = ()
    error: str | None = None
    # More, by command: `jobs`, `flow`, `polled`, `version`, `broadcasts`.
    data: Mapping[str, Any] = field(default_factory=dict)

    def to_json(self) -> dict[str, Any]:
        """What the command prints with `--json`."""
        return {
            "request": self.request,
            "changed": list(self.changed),
            "unchanged": [{"task": task, "reason": why} for task, why in self.unchanged.items()],
            "unmatched": [{"pattern": text, "hint": hint} for text, hint in self.unmatched.items()],
            "notes": list(self.notes),
            "error": self.error,
            "data": dict(self.data),
        }


class CommandFailed(WeirError):
    """A command was refused, wholly or in part. `result` says what it did all the same."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        misses = [describe_miss(*miss) for miss in self.result.unmatched.items()]
        return "\n".join(filter(None, [self.result.error, *misses]))


class NoMatch(CommandFailed):
    """Some pattern matched no task. The other patterns were acted on."""


class NeverHappened(WeirError):
    """A wait reached its timeout, or the run completed without what was waited for."""


def describe_miss(pattern: str, hint: str) -> str:
    return f'nothing matches "{pattern}"' + (f"\n  {hint}" if hint else "")


def checked_result(reply: CommandReply) -> Result:
    """The scheduler's reply as a Result, raised unless all went well."""
    result = Result(
        request=reply["request"],
        changed=tuple(reply["changed"]),
        unchanged={each["task"]: each["reason"] for each in reply["unchanged"]},
        unmatched={each["pattern"]: each["hint"] for each in reply["unmatched"]},
        notes=tuple(reply["notes"]),
        error=reply["error"] or None,
        data=reply["data"],
    )
    if result.error:
        raise CommandFailed(result)
    if result.unmatched:
        raise NoMatch(result)
    return result


def refused(error: WeirError | str) -> CommandFailed:
    return CommandFailed(Result(request=None, error=str(error)))
