"""When each job was ready, prepared, started and ended, and when each output was completed."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from workflow.base.events import EventName
from workflow.base.states import FAILED_STATES
from workflow.pool.model.rows import EventRow, JobRow

_OUTPUTS: dict[str, str] = {
    EventName.SUBMIT: "submitted",
    EventName.START: "started",
    EventName.EXPIRE: "expired",
}
EVENTS_READ = (
    *_OUTPUTS,
    *(EventName.DEPEND, EventName.RETRY, EventName.XTRIGGER, EventName.PREPARE),
    *(EventName.FINISH, EventName.OUTPUT, EventName.SET),
)


class EventTime(NamedTuple):
    """An event. `seq` orders them even where clocks disagree or stand still."""

    seq: int
    time: float
    submit: int | None = None


class Timing(NamedTuple):
    """One job. Its times never go backwards, and a phase that it has not left ends with the run."""

    row: JobRow
    task: str
    # When nothing in the graph held it back any more, and when it took its submit number.
    ready_seq: int
    prepared_seq: int
    ready: float
    prepared: float
    started: float
    ended: float

    @property
    def id(self) -> str:
        return f"{self.task}/{self.row.submit:02d}"

    @property
    def has_failed(self) -> bool:
        return self.row.state in FAILED_STATES


@dataclass(slots=True)
class Timings:
    """Of some whole cycles."""

    # By task ID and submit number, in the order in which they were prepared.
    jobs: dict[tuple[str, int], Timing] = field(default_factory=dict)
    # By task ID and output, oldest first.
    outputs: dict[tuple[str, str], list[EventTime]] = field(default_factory=dict)
    # By the time of the scheduler's step: the jobs whose end it heard of then.
    ends: dict[float, list[tuple[str, EventTime]]] = field(default_factory=dict)
    # The last end of a job in each cycle, in their order.
    cycle_ends: list[tuple[EventTime, str]] = field(default_factory=list)
    # By task ID and submit number: the last xtrigger that the job waited for, and its label.
    xtriggers: dict[tuple[str, int], tuple[EventTime, str]] = field(default_factory=dict)


def timings_from(events: Iterable[EventRow], jobs: Iterable[JobRow], horizon: float) -> Timings:
    """A job that is still open lasts until `horizon`."""
    found = Timings()
    rows = {(f"{row.cycle}/{row.name}", row.submit): row for row in jobs}
    ready: dict[str, EventTime] = {}
    xtriggers: dict[str, tuple[EventTime, str]] = {}
    cycle_ends: dict[str, tuple[EventTime, str]] = {}
    for event in events:
        if (task := event.task) is None:
            continue
        moment = EventTime(event.seq, event.timestamp, event.submit)
        if event.name in (EventName.DEPEND, EventName.RETRY):
            ready[task] = moment
        elif event.name == EventName.XTRIGGER:
            xtriggers[task] = moment, json.loads(event.context or "{}")["label"]
        elif event.name == EventName.PREPARE and (row := rows.get((task, event.submit or 0))):
            found.jobs[task, row.submit] = _timing(
                row, task, ready.pop(task, moment), moment, horizon
            )
            if task in xtriggers:
                found.xtriggers[task, row.submit] = xtriggers.pop(task)
        elif event.name == EventName.FINISH:
            found.ends.setdefault(event.timestamp, []).append((task, moment))
            cycle_ends[task.partition("/")[0]] = moment, task
        for output in _outputs_of(event):
            found.outputs.setdefault((task, output), []).append(moment)
    found.cycle_ends = sorted(cycle_ends.values())
    return found


def _timing(
    row: JobRow, task: str, ready: EventTime, prepared: EventTime, horizon: float
) -> Timing:
    # A job's own times come from its host's clock.
    ended = min(max(row.finished_at or horizon, prepared.time), horizon)
    started = min(max(row.started_at or ended, prepared.time), ended)
    times = (min(ready.time, prepared.time), prepared.time, started, ended)
    return Timing(row, task, ready.seq, prepared.seq, *times)


def _outputs_of(event: EventRow) -> list[str]:
    if event.name in _OUTPUTS:
        return [_OUTPUTS[event.name]]
    if event.name not in (EventName.FINISH, EventName.OUTPUT, EventName.SET) or not event.context:
        return []
    context = json.loads(event.context)
    if event.name == EventName.SET:
        return list(context.get("outputs", ()))
    return [context["state" if event.name == EventName.FINISH else "output"]]
