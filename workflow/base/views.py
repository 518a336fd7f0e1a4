"""The answers to queries, and the data in a command's reply. All are JSON as they stand."""

from collections.abc import Mapping, Sequence
from typing import NotRequired, TypedDict

from workflow.base.concerns import ConcernView
from workflow.base.states import RunMode, RunState, TaskState


class PolledJob(TypedDict):
    job: str
    state: str
    note: str


class PruneView(TypedDict):
    cycles: int
    files: int
    bytes: int
    points: list[str]
    problems: list[str]
    notes: list[str]


class ReplyData(TypedDict, total=False):
    # Those that the command has started.
    jobs: list[str]
    polled: list[PolledJob]
    # The one that it has started.
    flow: int
    # Each is a point, a namespace, a path and a text.
    broadcasts: list[list[object]]
    # Of a prune, as points: the cycles that are finished.
    finished_before: int
    also_finished: list[int]
    # Of a reload.
    version: int
    added: list[str]
    removed: list[str]
    changed: list[str]


class Heading(TypedDict):
    workflow: str
    state: RunState
    version: int


class TaskStatus(TypedDict):
    id: str
    state: TaskState
    submit: int
    held: bool
    queued: bool
    runahead: bool
    flows: Sequence[int]


class StatusView(Heading):
    tasks: list[TaskStatus]
    attention: list[ConcernView]


class SummaryView(Heading):
    counts: dict[TaskState, int]
    cycles: list[str]


class WhyUpstream(TypedDict):
    """The run that a `workflow_state` xtrigger asks about, as its arguments name it."""

    workflow: str
    run_root: str | None


class WhyReason(TypedDict):
    kind: str
    task: str | None
    message: str
    # How many steps upstream it is.
    depth: int
    # A failed job, whose stderr would say more.
    job: str | None
    upstream: NotRequired[WhyUpstream]


class WhyAdvice(TypedDict):
    purpose: str
    command: str


class WhyView(TypedDict):
    workflow: str
    task: str | None
    state: str
    summary: str
    # The root cause is last.
    reasons: list[WhyReason]
    advice: list[WhyAdvice]
    attention: list[ConcernView]


# The keys from here on are those of `cylc show --json` and `cylc dump --raw`, which scripts read.


class Meta(TypedDict):
    title: str
    description: str
    URL: str
    userDefined: dict[str, str]


class TaskProxy(TypedDict):
    id: str
    name: str
    cyclePoint: str
    state: TaskState
    isHeld: bool
    isQueued: bool
    isRunahead: bool
    flowNums: str


class ShownCondition(TypedDict):
    exprAlias: str
    taskId: str
    reqState: str
    message: str
    satisfied: bool


class ShownPrerequisite(TypedDict):
    expression: str
    conditions: list[ShownCondition]
    satisfied: bool


class ShownOutput(TypedDict):
    label: str
    message: str
    satisfied: bool


class ShownXtrigger(TypedDict):
    id: str
    label: str
    satisfied: bool


class ShownExternalTrigger(ShownXtrigger):
    message: str


class ShownTask(TaskProxy):
    task: dict[str, Meta]
    prerequisites: list[ShownPrerequisite]
    outputs: list[ShownOutput]
    externalTriggers: list[ShownExternalTrigger]
    xtriggers: list[ShownXtrigger]
    runtime: dict[str, str]
    isComplete: bool


class ShowView(TypedDict):
    meta: dict[str, str]
    definitions: dict[str, dict[str, str]]
    tasks: dict[str, ShownTask]
    # Pattern and hint.
    unmatched: list[tuple[str, str]]


class DumpedNamespace(TypedDict):
    name: str
    meta: Meta
    firstParent: dict[str, str] | None


class TimeZoneInfo(TypedDict):
    hours: int
    minutes: int
    stringBasic: str
    stringExtended: str


class DumpView(TypedDict):
    name: str
    oldestActiveCyclePoint: str | None
    newestActiveCyclePoint: str | None
    timeZoneInfo: TimeZoneInfo
    lastUpdated: float
    runMode: RunMode
    states: list[TaskState]
    namespaceDefinitionOrder: list[str]
    reloaded: bool
    stateTotals: dict[TaskState, int]
    meta: Meta
    status: RunState
    statusMsg: str
    families: list[DumpedNamespace]
    tasks: list[DumpedNamespace]
    taskProxies: list[TaskProxy]


# Nested by section, as the settings are.
BroadcastsView = Mapping[str, object]

View = StatusView | SummaryView | ShowView | DumpView | BroadcastsView | WhyView
