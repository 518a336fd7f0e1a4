"""The context of each event in the log, as docs/commands.md describes it."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import NotRequired, TypedDict

from workflow.base.events import ExceptionType
from workflow.base.states import Ending, JobState, RunMode


class Severity(StrEnum):
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


class FlowsContext(TypedDict):
    """Of `spawn` and `merge`."""

    flows: Sequence[int]


class AllocContext(TypedDict):
    platform: str
    # By node, its `cores` and `gpus`.
    nodes: Mapping[str, Mapping[str, Sequence[int]]]


PrepareContext = TypedDict("PrepareContext", {"mode": RunMode, "try": int, "flows": Sequence[int]})


class SubmitContext(TypedDict):
    platform: str | None
    host: str | None
    runner_id: str | None


class HookContext(TypedDict):
    """Of a prolog or an epilog that has failed on these nodes."""

    failed: Sequence[str]


class OutputContext(TypedDict):
    output: str
    message: str


class FinishContext(TypedDict):
    state: JobState
    exit_code: int | None
    cause: NotRequired[str]


class ExceptionContext(TypedDict):
    type: ExceptionType
    severity: Severity
    note: str
    user: str | None


class RetryContext(TypedDict):
    delay: float
    at: float


class PollContext(TypedDict):
    # A job's state, or `unknown`.
    state: str
    note: str


class MessageContext(TypedDict):
    severity: str
    message: str


class RemarkContext(TypedDict):
    kind: str
    note: str


class XtriggerContext(TypedDict):
    label: str
    call: str


class XtriggerFailedContext(XtriggerContext):
    note: str


class RequestContext(TypedDict):
    """The event of the whole run has the command's arguments too."""

    command: str
    user: str


class SetContext(TypedDict):
    outputs: Sequence[str]
    # Only with `--out=skip`.
    skipped: NotRequired[bool]


class RemoveContext(TypedDict):
    why: str
    # Those that it has left, unless it has left the pool.
    flows: NotRequired[Sequence[int]]


class ItemsContext(TypedDict):
    parameter: str
    flows: Sequence[int]
    # Numbers of keys. One whose value has changed is both added and dropped.
    keys: int
    added: int
    dropped: int


class StartupContext(TypedDict):
    restart: bool
    mode: RunMode
    version: int


class DiedContext(TypedDict):
    cause: str


class ReloadContext(TypedDict):
    version: int
    added: int
    removed: int
    changed: int


class BroadcastContext(TypedDict, total=False):
    # Each is a point, a namespace, a path and a text.
    set: Sequence[Sequence[object]]
    cleared: Sequence[Sequence[object]]
    # Cycle points.
    expired: Sequence[str]


class FlowContext(TypedDict):
    flow: int
    description: str


class StallContext(TypedDict):
    reason: str


class HostContext(TypedDict):
    """Of `unreachable` and `reachable`."""

    host: str
    note: str


class ShutdownContext(TypedDict):
    kind: Ending
    reason: str


EventContext = (
    FlowsContext
    | AllocContext
    | PrepareContext
    | SubmitContext
    | HookContext
    | OutputContext
    | FinishContext
    | ExceptionContext
    | RetryContext
    | PollContext
    | MessageContext
    | RemarkContext
    | XtriggerContext
    | XtriggerFailedContext
    | RequestContext
    | SetContext
    | RemoveContext
    | ItemsContext
    | StartupContext
    | DiedContext
    | ReloadContext
    | BroadcastContext
    | FlowContext
    | StallContext
    | HostContext
    | ShutdownContext
)
