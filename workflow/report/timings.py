"""When each job was ready, prepared, started and ended, and when each output was completed."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from typing import NamedTuple

from workflow.base.events import EventName
from workflow.base.states import FAILED_STATES
from workflow.pool.model.rows import EventRow, JobRow
from workflow.store.reader import Reader

_OUTPUTS: dict[str, str] = {
    EventName.SUBMIT: "submitted",
    EventName.START: "started",
    EventName.EXPIRE: "expired",
}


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
    start: float = 0.0
    end: float = 0.0
    # By task ID and submit number, in the order in which they were prepared.
    jobs: dict[tuple[str, int], Timing] = field(default_factory=dict)
    # By task ID and output, oldest first.
    outputs: dict[tuple[str, str], list[EventTime]] = field(default_factory=dict)
    # By the time of the scheduler's step: the jobs whose end it heard of then.
    ends: dict[float, list[tuple[str, EventTime]]] = field(default_factory=dict)


def read_timings(reader: Reader, now: float | None) -> Timings:
    """`now` is given for a live run, whose open jobs last until then."""
    found = Timings()
    ready: dict[str, EventTime] = {}
    prepared: list[tuple[str, int, EventTime, EventTime]] = []
    for event in reader.events():
        found.start, found.end = found.start or event.timestamp, event.timestamp
        if event.task is None:
            continue
        moment = EventTime(event.seq, event.timestamp, event.submit)
        if event.name in (EventName.DEPEND, EventName.RETRY):
            ready[event.task] = moment
        elif event.name == EventName.PREPARE and event.submit:
            prepared.append((event.task, event.submit, ready.pop(event.task, moment), moment))
        elif event.name == EventName.FINISH:
            found.ends.setdefault(event.timestamp, []).append((event.task, moment))
        for output in _outputs_of(event):
            found.outputs.setdefault((event.task, output), []).append(moment)
    # Read after the events, so that each of those has its row even while the run goes on.
    rows = {(f"{row.cycle}/{row.name}", row.submit): row for row in reader.jobs()}
    horizon = max(found.end, now or 0.0)
    for task, submit, was_ready, moment in prepared:
        if (row := rows.get((task, submit))) is None:
            # Housekeeping has dropped it since.
            continue
        # A job's own times come from its host's clock.
        ended = min(max(row.finished_at or horizon, moment.time), horizon)
        started = min(max(row.started_at or ended, moment.time), ended)
        times = (min(was_ready.time, moment.time), moment.time, started, ended)
        found.jobs[task, submit] = Timing(row, task, was_ready.seq, moment.seq, *times)
    # A scheduler that sat stalled, or was restarted for a look, adds nothing to the picture.
    found.end = max((job.ended for job in found.jobs.values()), default=found.end)
    return found


def _outputs_of(event: EventRow) -> list[str]:
    if event.name in _OUTPUTS:
        return [_OUTPUTS[event.name]]
    if event.name not in (EventName.FINISH, EventName.OUTPUT, EventName.SET) or not event.context:
        return []
    context = json.loads(event.context)
    if event.name == EventName.SET:
        return list(context.get("outputs", ()))
    return [context["state" if event.name == EventName.FINISH else "output"]]
