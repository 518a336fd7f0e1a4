"""Collects what one step has changed and wants done. A row that changes twice is written once."""

import json
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from typing import Any

from platforms.model import JobId
from workflow.base.contexts import EventContext, ExceptionContext, Severity
from workflow.base.deadlines import VERDICT_FACT
from workflow.base.events import EventName, ExceptionType
from workflow.base.ids import TaskId
from workflow.definition.model import Definition
from workflow.pool.model.codec import encode, job_row, task_row
from workflow.pool.model.job import Job
from workflow.pool.model.messages import Effect, Step
from workflow.pool.model.record import Record
from workflow.pool.model.rows import Changes, Drop, EventRow, FactRow, ListRow
from workflow.pool.model.tracking import Tracker

# Text is a context that is already encoded, because many events have the same.
Context = EventContext | str | None


class FactKind(StrEnum):
    # The fields of `facts.StoredFields`.
    RUN = "run"
    ADDITION = "addition"
    BROADCAST = "broadcast"
    CONCERN = "concern"
    DEADLINE = VERDICT_FACT
    EXTERNAL_EVENT = "external event"
    FLOW = "flow"
    HOLD = "hold"
    NOTICE = "notice"
    XTRIGGER = "xtrigger"
    XTRIGGER_FAILURE = "xtrigger failure"


class Journal:
    def __init__(self, last_seq: int, facts: Iterable[FactRow]) -> None:
        self.seq = last_seq
        self.now = 0.0
        # How many steps have changed a task or a list.
        self.task_revision = 0
        # The request being carried out, which its events name.
        self.request: str | None = None
        self.user = ""
        self.records: Tracker[Record] = Tracker()
        self.unsaved_jobs: dict[JobId, Job] = {}
        self.unsaved_lists: list[ListRow] = []
        self.effects: list[Effect] = []
        # By kind and key, the facts as they were when the pool was made.
        self.restored: dict[str, dict[str, Any]] = defaultdict(dict)
        for kind, key, value in facts:
            self.restored[kind][key] = json.loads(value or "null")
        self._events: list[EventRow] = []
        self._facts: dict[tuple[str, str], str | None] = {}
        self._definition: tuple[Definition, int] | None = None
        self._drop: Drop | None = None

    def log(
        self,
        name: EventName,
        context: Context = None,
        task: TaskId | str | None = None,
        submit: int | None = None,
        request: str | None = None,
    ) -> None:
        self.seq += 1
        text = context if context is None or isinstance(context, str) else encode(context)
        row = (self.seq, self.now, name, task and str(task), submit, self.request or request, text)
        # Twice as quick as calling EventRow.
        self._events.append(tuple.__new__(EventRow, row))

    def log_task(self, name: EventName, record: Record, context: Context = None) -> None:
        self.log(name, context, f"{record.cycle}/{record.name}")

    def log_job(self, name: EventName, job: Job, context: Context = None) -> None:
        cycle, task, submit = job.id
        self.log(name, context, f"{cycle}/{task}", submit, job.request)

    def exception(
        self, about: Job | TaskId | None, kind: ExceptionType, severity: Severity, note: str
    ) -> None:
        context = ExceptionContext(type=kind, severity=severity, note=note, user=self.user or None)
        if isinstance(about, Job):
            self.log_job(EventName.EXCEPTION, about, context)
        else:
            self.log(EventName.EXCEPTION, context, about)

    def emit(self, effect: Effect) -> None:
        self.effects.append(effect)

    def save_fact(self, kind: FactKind, key: str, value: object) -> None:
        """None deletes it."""
        self._facts[kind, key] = None if value is None else encode(value)

    def save_definition(self, definition: Definition, version: int) -> None:
        self._definition = definition, version

    def save_drop(self, drop: Drop) -> None:
        self._drop = drop

    @property
    def has_changed_tasks(self) -> bool:
        return bool(self.records.unsaved or self.unsaved_lists)

    def take(self) -> Step:
        self.task_revision += self.has_changed_tasks
        changes = Changes(
            list(map(task_row, self.records.unsaved)),
            list(map(job_row, self.unsaved_jobs.values())),
            self._events,
            [FactRow(kind, key, value) for (kind, key), value in self._facts.items()],
            *self._definition or (None, None),
        )
        if self.unsaved_lists:
            changes.lists, self.unsaved_lists = self.unsaved_lists, []
        changes.drop, self._drop = self._drop, None
        step = Step(changes, self.effects)
        self.records.unsaved.clear()
        self.unsaved_jobs.clear()
        self._events, self._facts, self.effects, self._definition = [], {}, [], None
        return step
