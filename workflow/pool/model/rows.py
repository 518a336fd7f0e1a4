"""The pool's state as rows: what a step asks the store to write, and what a restart reads back.

Gates are not stored. They follow from the definition and these rows, so a restart and a reload
build them in the same way.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    # Readers of rows do not load the language.
    from workflow.definition.model import Definition


class TaskRow(NamedTuple):
    """One per task that the run has ever touched, keyed by point and name."""

    point: int
    name: str
    cycle: str
    state: str
    submit: int
    # Comma-separated, ascending.
    flows: str
    # Space-separated names of the completed outputs.
    outputs: str
    in_pool: int
    held: int
    queued: int
    runahead: int
    # The `seq` of the event log when it last completed an output.
    stamp: int
    # JSON for what few tasks have (earlier flows, retry counts, overrides), or empty.
    detail: str


class JobRow(NamedTuple):
    """One per submit number, keyed by point, name and submit."""

    point: int
    name: str
    submit: int
    cycle: str
    # `preparing`, `submitted`, `running`, `succeeded`, `failed` or `submit-failed`.
    state: str
    # 1 until the `clean` event: a restart must look after it.
    open: int
    # `live`, `dummy`, `simulation` or `skip`.
    mode: str
    try_number: int
    flows: str
    platform: str | None
    host: str | None
    runner: str | None
    runner_id: str | None
    exit_code: int | None
    # Why it did not succeed, in a word and in a sentence.
    cause: str | None
    note: str | None
    request: str | None
    prepared_at: float
    submitted_at: float | None
    started_at: float | None
    finished_at: float | None
    lines_read: int
    # JSON: what was granted or asked for, or None.
    resources: str | None
    # JSON: the frozen spec and what else a restart needs; empty once the job is closed.
    detail: str
    # JSON: where to find it again, until it is closed.
    address: str | None = None


class ListRow(NamedTuple):
    """The items of one parameter, keyed by point, parameter and flow."""

    point: int
    parameter: str
    flow: int
    # The `seq` of the event log when it was made.
    stamp: int
    # 1 if it was made in another flow, or at another point.
    borrowed: int
    # A line each: the key, or the key, a tab and the value.
    items: str


class EventRow(NamedTuple):
    seq: int
    timestamp: float
    name: str
    # As in `1/a`; None for events of the whole run.
    task: str | None
    submit: int | None
    request: str | None
    # A JSON object, or None for an empty one.
    context: str | None


class FactRow(NamedTuple):
    """A small piece of run-wide state, keyed by kind and key. A value of None deletes it."""

    kind: str
    key: str
    # JSON.
    value: str | None


class Due(NamedTuple):
    """The cycles before each of these points are due for housekeeping."""

    job_logs: int | None = None
    work: int | None = None
    history: int | None = None


class Drop(NamedTuple):
    """Rows to delete: those of the cycles before a point, but for the task rows that are kept."""

    before: int
    # Task names by point. The lists of items at these points stay too.
    kept: Mapping[int, Collection[str]]
    # The first and last `seq` of each stretch of events.
    events: Sequence[tuple[int, int]]
    # Of definitions.
    versions: Sequence[int]


@dataclass(slots=True)
class Changes:
    """One transaction. Task, job and fact rows replace those with the same key."""

    tasks: list[TaskRow] = field(default_factory=list)
    jobs: list[JobRow] = field(default_factory=list)
    events: list[EventRow] = field(default_factory=list)
    facts: list[FactRow] = field(default_factory=list)
    # Both are set by a first start and by a reload. Store it in the same transaction.
    definition: Definition | None = None
    definition_version: int | None = None
    lists: list[ListRow] = field(default_factory=list)
    # Carried out after the rest.
    drop: Drop | None = None

    def __bool__(self) -> bool:
        return bool(self.events or self.tasks or self.jobs or self.facts or self.lists or self.drop)


@dataclass(frozen=True, slots=True)
class Stored:
    """What a restart starts from. Its size follows the pool, not the length of the run."""

    # Those with `in_pool`.
    tasks: Sequence[TaskRow]
    # Those that are `open`.
    jobs: Sequence[JobRow]
    facts: Sequence[FactRow]
    last_seq: int


class Archive(Protocol):
    """Committed history, read on demand. Each step must be committed before the next is taken."""

    def tasks_at(self, point: int) -> Sequence[TaskRow]: ...

    def lists_at(self, point: int) -> Sequence[ListRow]: ...

    def points_from(self, first: int) -> Sequence[int]: ...

    def job(self, point: int, name: str, submit: int) -> JobRow | None: ...
