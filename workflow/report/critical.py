"""The critical path: from the job that ended last, back through whatever let each job go.

The steps' times add up to the length of the run, so they show what would have made it shorter.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple, Protocol

from workflow.report.definitions import Definitions
from workflow.report.timings import EventTime, Timing, Timings

# A function that is satisfied this soon after its task was let through delayed nothing.
_FIRST_CALL_SECONDS = 5.0


class History(Protocol):
    def up_to(self, point: int, count: int = 1) -> list[Timings]: ...


class PathStep(NamedTuple):
    # The job's ID and state.
    job: str
    state: str
    # What let it go, in words.
    after: str
    # Seconds since the step before: until it was ready, prepared, started, and had done its part.
    outside: float
    held: float
    submitted: float
    running: float


class _Cause(NamedTuple):
    moment: EventTime
    job: Timing
    words: str


def critical_path(
    history: History, definitions: Definitions, start: float, last: Timing
) -> Iterator[PathStep]:
    """The last step first."""
    job: Timing | None = last
    until = last.ended
    while job:
        [timings] = history.up_to(job.row.point)
        cause = _cause_of(history, timings, definitions, job)
        since = min(cause.moment.time if cause else start, until)
        phases = (job.ready, job.prepared, job.started, job.ended)
        ready, prepared, started, ended = (min(max(each, since), until) for each in phases)
        # Between a job's end and the news of it lies a moment or, with no scheduler, a night.
        outside = ready - since + until - ended
        xtrigger = timings.xtriggers.get((job.task, job.row.submit))
        words = cause.words if cause else f"@{xtrigger[1]}" if xtrigger else "no other job"
        phases = (outside, prepared - ready, started - prepared, ended - started)
        yield PathStep(job.id, job.row.state, words, *phases)
        job, until = cause.job if cause else None, since


def _cause_of(
    history: History, timings: Timings, definitions: Definitions, job: Timing
) -> _Cause | None:
    causes = [*_inputs(history, definitions, job), *_own_failure(timings, job)]
    xtrigger = timings.xtriggers.get((job.task, job.row.submit))
    for near in history.up_to(job.row.point, 2):
        causes += _room(near, job)
        if xtrigger:
            causes += _let_through(near, definitions, job, *xtrigger)
    earlier = (cause for cause in causes if cause.job.prepared_seq < job.prepared_seq)
    return max(earlier, key=lambda cause: cause.moment.seq, default=None)


def _inputs(history: History, definitions: Definitions, job: Timing) -> Iterator[_Cause]:
    definition, point = definitions.in_force(job.prepared), job.row.point
    taskdef = definition.task_named(job.row.name)
    if taskdef is None:
        return
    inputs = definitions.links.inputs
    for dependency in definitions.timetables(definition).dependencies(taskdef, point):
        if dependency.suicide or point not in dependency.sequence:
            continue
        for upstream, name, output in inputs(definition, taskdef, dependency, point):
            task = f"{definition.cycling.format_point(upstream)}/{name}"
            for timings in history.up_to(upstream):
                for moment in timings.outputs.get((task, output), ()):
                    if moment.seq < job.ready_seq and (source := _source(timings, task, moment)):
                        how = "" if moment.submit else ", set by hand"
                        yield _Cause(moment, source, f"{task}:{output}{how}")


def _source(timings: Timings, task: str, moment: EventTime) -> Timing | None:
    """The job that completed an output or, if it was set by hand, the last that failed to."""
    if moment.submit:
        return timings.jobs.get((task, moment.submit))
    found, submit = None, 1
    while (job := timings.jobs.get((task, submit))) and job.prepared_seq < moment.seq:
        found, submit = job, submit + 1
    return found


def _own_failure(timings: Timings, job: Timing) -> Iterator[_Cause]:
    before = timings.jobs.get((job.task, job.row.submit - 1))
    if before is None:
        return
    for moment in timings.outputs.get((job.task, before.row.state), ()):
        if moment.submit == before.row.submit:
            yield _Cause(moment, before, f"its job {before.row.submit:02d}, {before.row.state}")


def _room(timings: Timings, job: Timing) -> Iterator[_Cause]:
    """The end of an older cycle's job in the very step that let this one go moved a limit."""
    for task, moment in timings.ends.get(job.prepared, ()):
        other = timings.jobs.get((task, moment.submit or 0))
        if other and other.row.point < job.row.point and job.ready < job.prepared:
            yield _Cause(moment, other, f"room, made by {task}")


def _let_through(
    timings: Timings, definitions: Definitions, job: Timing, satisfied: EventTime, label: str
) -> Iterator[_Cause]:
    """No xtrigger is looked at behind the runahead limit, which the end of a cycle moves.

    So one that is satisfied as soon as an older cycle has ended was not what the task waited for.
    """
    taskdef = definitions.in_force(job.prepared).tasks.get(job.row.name)
    calls = (each for _, each in (taskdef.xtriggers if taskdef else ()) if each.label == label)
    call = next((each for each in calls if each.clock_offset is None), None)
    earliest = satisfied.time - (max(call.interval_seconds, _FIRST_CALL_SECONDS) if call else 0.0)
    ends = timings.cycle_ends
    for at in reversed(range(bisect_left(ends, satisfied.seq, key=lambda end: end[0].seq))):
        moment, task = ends[at]
        if moment.time < earliest:
            return
        other = timings.jobs.get((task, moment.submit or 0))
        if other and other.row.point < job.row.point:
            yield _Cause(moment, other, f"room, made by {task}")
            return
