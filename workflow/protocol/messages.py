"""The name that each command and query has on the wire, and the replies that are not views."""

from collections.abc import Mapping
from dataclasses import fields
from typing import NotRequired, TypedDict

from workflow.base import commands, queries
from workflow.base.concerns import ConcernView
from workflow.protocol.wire import Call, Method

ClientCommand = commands.Command | commands.ReloadRequest
Message = ClientCommand | queries.Query

COMMANDS: dict[str, type[ClientCommand]] = {
    "trigger": commands.Trigger,
    "set": commands.Set,
    "remove": commands.Remove,
    "hold": commands.Hold,
    "release": commands.Release,
    "pause": commands.Pause,
    "resume": commands.Resume,
    "stop": commands.Stop,
    "poll": commands.Poll,
    "kill": commands.Kill,
    "set-broadcast": commands.SetBroadcast,
    "clear-broadcast": commands.ClearBroadcast,
    "external-trigger": commands.ExternalTrigger,
    "send-message": commands.SendMessage,
    "prune": commands.Prune,
    "reload": commands.ReloadRequest,
}
QUERIES: dict[str, type[queries.Query]] = {
    "ping": queries.PingQuery,
    "status": queries.StatusQuery,
    "summary": queries.SummaryQuery,
    "show": queries.ShowQuery,
    "dump": queries.DumpQuery,
    "broadcasts": queries.BroadcastsQuery,
    "why": queries.WhyQuery,
}
_NAMES: dict[type[Message], tuple[Method, str]] = {
    **{kind: (Method.COMMAND, name) for name, kind in COMMANDS.items()},
    **{kind: (Method.QUERY, name) for name, kind in QUERIES.items()},
}


def call_for(message: Message, user: str = "") -> Call:
    """Defaults are left out, so an older scheduler refuses only what it would get wrong."""
    args = {
        field.name: value
        for field in fields(message)
        if (value := getattr(message, field.name)) != field.default
    }
    return Call(*_NAMES[type(message)], args, user)


class Unchanged(TypedDict):
    task: str
    reason: str


class Unmatched(TypedDict):
    pattern: str
    hint: str


class CommandReply(TypedDict):
    """Sent once the command's changes are committed."""

    request: str
    changed: list[str]
    unchanged: list[Unchanged]
    unmatched: list[Unmatched]
    notes: list[str]
    # Empty if all went well.
    error: str
    data: Mapping[str, object]


class PingReply(TypedDict):
    workflow: str
    # A RunState.
    condition: str
    # Why it is stalled.
    cause: str | None
    # Release 0.1.0 sends none.
    attention: NotRequired[list[ConcernView]]
    # Of the definition.
    version: int
    host: str
    pid: int
    uuid: str
    # Of Weir.
    release: str
    mode: str
