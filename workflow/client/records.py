"""What queries return. Fields are named as in the commands' JSON; later releases may add more."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from workflow.base.concerns import ConcernKind, ConcernView, concern, of_tasks
from workflow.base.ids import parse_flows
from workflow.base.states import FAILED_STATES, FINAL_STATES

if TYPE_CHECKING:
    from workflow.pool.model.rows import EventRow, JobRow


class Record:
    def to_json(self) -> dict[str, Any]:
        """The same as the matching command prints with `--json`."""
        fields = vars(self).items()
        optional = ("warning", "upstream")
        return {name: _plain(value) for name, value in fields if value or name not in optional}


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value.to_json() if isinstance(value, Record) else value


@dataclass(frozen=True, kw_only=True)
class Task(Record):
    id: str
    state: str
    # Of its latest job; 0 before the first.
    submit: int
    held: bool
    queued: bool
    runahead: bool
    flows: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Concern(Record):
    """Something that needs an operator's attention. docs/alerts.md lists the kinds."""

    kind: str
    message: str
    # A line for a POSIX shell that tells more.
    command: str
    # How many tasks, hosts, xtriggers, handlers or settings it stands for.
    count: int


@dataclass(frozen=True, kw_only=True)
class Status(Record):
    workflow: str
    # `running`, `paused`, `stalled`, `stopping`, `stopped` or `disconnected`.
    state: str
    # Of the definition: 1, and one more for each reload.
    version: int
    tasks: tuple[Task, ...]
    # How many of them are in each state.
    counts: Mapping[str, int] = field(default_factory=dict, compare=False)
    # The most urgent first.
    attention: tuple[Concern, ...] = ()
    # Why the database answered in place of a live scheduler. Left out of the JSON if None.
    warning: str | None = None


@dataclass(frozen=True, kw_only=True)
class Job(Record):
    id: str
    state: str
    platform: str | None
    host: str | None
    runner: str | None
    runner_id: str | None
    exit_code: int | None
    request: str | None
    resources: Mapping[str, Any] | None
    # `live`, `dummy`, `simulation` or `skip`.
    mode: str = "live"
    try_number: int
    flows: tuple[int, ...]
    # Why it did not succeed, in a word and in a sentence.
    cause: str | None
    note: str | None
    prepared_at: float
    submitted_at: float | None
    started_at: float | None
    finished_at: float | None


@dataclass(frozen=True, kw_only=True)
class Event(Record):
    seq: int
    timestamp: float
    name: str
    # None for an event of the whole run.
    task: str | None
    submit: int | None
    request: str | None
    context: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class Reason(Record):
    kind: str
    task: str | None
    message: str
    # How many steps upstream it is.
    depth: int
    # A failed job and the end of its stderr, which `message` ends with too.
    job: str | None
    stderr: tuple[str, ...]
    # The run that a `workflow_state` xtrigger reads. Left out of the JSON if None.
    upstream: Mapping[str, str | None] | None = None


@dataclass(frozen=True, kw_only=True)
class Advice(Record):
    # Completes "To ...".
    purpose: str
    # A line for a POSIX shell.
    command: str


@dataclass(frozen=True, kw_only=True)
class Explanation(Record):
    workflow: str
    task: str | None
    state: str
    summary: str
    # The root cause comes last.
    reasons: tuple[Reason, ...]
    advice: tuple[Advice, ...]
    attention: tuple[Concern, ...] = ()
    # Why the database answered in place of a live scheduler. Left out of the JSON if None.
    warning: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan(Record):
    """What reloading from the source would do to the definition of this `version`."""

    version: int
    added: tuple[str, ...]
    removed: tuple[str, ...]
    changed: tuple[str, ...]
    # Those of the whole run, as in `[scheduling]runahead limit`.
    settings: tuple[str, ...]
    # The paths that a reinstall would copy or delete.
    files: tuple[str, ...] = ()
    # The finished tasks that the edit outdates, and the command that runs them again. More may
    # finish at any moment, which does not make it another plan.
    stale: tuple[str, ...] = field(default=(), compare=False)
    rerun: str | None = field(default=None, compare=False)


@dataclass(frozen=True, kw_only=True)
class Pruning(Record):
    """What `prune` archived or removed, on all hosts together."""

    cycles: int
    files: int
    bytes: int
    # The cycles, oldest first.
    points: tuple[str, ...]
    # What is left, as on a host that is down. Pruning again takes it.
    problems: tuple[str, ...]
    notes: tuple[str, ...]
    # None if no scheduler was asked.
    request: str | None


def status_from(view: Mapping[str, Any]) -> Status:
    tasks = tuple(
        Task(
            id=task["id"],
            state=task["state"],
            submit=task["submit"],
            held=task["held"],
            queued=task["queued"],
            runahead=task["runahead"],
            flows=tuple(task["flows"]),
        )
        for task in view["tasks"]
    )
    return Status(
        workflow=view["workflow"],
        state=view["state"],
        version=view["version"],
        tasks=tasks,
        counts=dict(Counter(task.state for task in tasks)),
        attention=_with_stuck_tasks(view, tasks),
        warning=view.get("warning"),
    )


def concerns_from(views: Iterable[ConcernView]) -> tuple[Concern, ...]:
    return tuple(
        Concern(
            kind=each["kind"], message=each["message"], command=each["command"], count=each["count"]
        )
        for each in views
    )


def _with_stuck_tasks(view: Mapping[str, Any], tasks: Sequence[Task]) -> tuple[Concern, ...]:
    """The pool leaves these to its readers, since they take a look at every task."""

    def of(kind: ConcernKind, what: str, ids: list[str], target: str = "") -> list[ConcernView]:
        if not ids:
            return []
        found = of_tasks(kind, what, ids, len(ids))
        return [concern(view["workflow"], found._replace(target=target) if ids[1:] else found)]

    ended = [task for task in tasks if task.state in FINAL_STATES]
    what = "failed" if all(task.state in FAILED_STATES for task in ended) else "ended incomplete"
    failed = of(ConcernKind.FAILED, what, [task.id for task in ended])
    held = of(ConcernKind.HELD, "held", [task.id for task in tasks if task.held], "*:held")
    return concerns_from([*failed, *view.get("attention", ()), *held])


def explanation_from(view: Mapping[str, Any]) -> Explanation:
    reasons = tuple(
        Reason(
            kind=reason["kind"],
            task=reason["task"],
            message=reason["message"],
            depth=reason["depth"],
            job=reason["job"],
            stderr=tuple(reason.get("stderr", ())),
            upstream=reason.get("upstream"),
        )
        for reason in view["reasons"]
    )
    return Explanation(
        workflow=view["workflow"],
        task=view["task"],
        state=view["state"],
        summary=view["summary"],
        reasons=reasons,
        advice=tuple(Advice(purpose=a["purpose"], command=a["command"]) for a in view["advice"]),
        attention=concerns_from(view.get("attention", ())),
        warning=view.get("warning"),
    )


def job_from(row: JobRow) -> Job:
    return Job(
        id=f"{row.cycle}/{row.name}/{row.submit:02d}",
        state=row.state,
        platform=row.platform,
        host=row.host,
        runner=row.runner,
        runner_id=row.runner_id,
        exit_code=row.exit_code,
        request=row.request,
        resources=json.loads(row.resources) if row.resources else None,
        mode=row.mode,
        try_number=row.try_number,
        flows=parse_flows(row.flows),
        cause=row.cause,
        note=row.note,
        prepared_at=row.prepared_at,
        submitted_at=row.submitted_at,
        started_at=row.started_at,
        finished_at=row.finished_at,
    )


def event_from(row: EventRow) -> Event:
    return Event(
        seq=row.seq,
        timestamp=row.timestamp,
        name=row.name,
        task=row.task,
        submit=row.submit,
        request=row.request,
        context=json.loads(row.context) if row.context else {},
    )
