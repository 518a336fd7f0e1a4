"""Collects what one step has changed and wants done. A row that changes twice is written once."""

from collections.abc import Mapping
from typing import Any

from platforms.model import JobId
from workflow.definition.model import Definition
from workflow.pool.job import Job
from workflow.pool.model.codec import encode, job_row, task_row
from workflow.pool.model.messages import Effect, Step
from workflow.pool.model.rows import Changes, EventRow, FactRow
from workflow.pool.task import Record

# A JSON object, or one that is already encoded because it is the same for many events.
Context = Mapping[str, Any] | str | None


class Journal:
    def __init__(self, last_seq: int) -> None:
        self.seq = last_seq
        self.now = 0.0
        # The request being carried out, which its events name.
        self.request: str | None = None
        self.user = ""
        self.effects: list[Effect] = []
        self.tasks: dict[Record, None] = {}
        self.jobs: dict[JobId, Job] = {}
        self.definition: Definition | None = None
        self.definition_version: int | None = None
        self._events: list[EventRow] = []
        self._facts: dict[tuple[str, str], str | None] = {}

    def touch(self, record: Record) -> None:
        self.tasks[record] = None

    def touch_job(self, job: Job) -> None:
        self.jobs[job.id] = job

    def event(
        self,
        name: str,
        task: str | None = None,
        submit: int | None = None,
        context: Context = None,
        request: str | None = None,
    ) -> None:
        self.seq += 1
        text = context if context is None or isinstance(context, str) else encode(context)
        row = (self.seq, self.now, name, task, submit, self.request or request, text)
        # Twice as quick as calling EventRow.
        self._events.append(tuple.__new__(EventRow, row))

    def task_event(self, name: str, record: Record, context: Context = None) -> None:
        self.event(name, record.id, None, context)

    def job_event(self, name: str, job: Job, context: Context = None) -> None:
        self.event(name, job.task_id, job.id.submit, context, job.request)

    def exception(self, about: Job | Record | None, kind: str, severity: str, note: str) -> None:
        context = {"type": kind, "severity": severity, "note": note, "user": self.user or None}
        if isinstance(about, Job):
            self.job_event("exception", about, context)
        else:
            self.event("exception", about.id if about else None, None, context)

    def remember(self, kind: str, key: str, value: object) -> None:
        """Store a fact; None forgets it."""
        self._facts[kind, key] = None if value is None else encode(value)

    def take(self) -> Step:
        changes = Changes(
            list(map(task_row, self.tasks)),
            list(map(job_row, self.jobs.values())),
            self._events,
            [FactRow(kind, key, value) for (kind, key), value in self._facts.items()],
            self.definition,
            self.definition_version,
        )
        step = Step(changes, self.effects)
        self.tasks, self.jobs, self._events, self._facts = {}, {}, [], {}
        self.effects, self.definition, self.definition_version = [], None, None
        return step
