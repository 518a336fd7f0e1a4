"""The critical path: from the job that ended last, back through whatever let each job go.

The steps' times add up to the length of the run, so they show what would have made it shorter.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from workflow.definition.model import triggers_of
from workflow.report.definitions import Definitions
from workflow.report.timings import EventTime, Timing, Timings


class PathStep(NamedTuple):
    job: Timing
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


def critical_path(timings: Timings, definitions: Definitions) -> list[PathStep]:
    last = max(timings.jobs.values(), key=lambda job: (job.ended, job.prepared_seq), default=None)
    steps = []
    job, until = last, timings.end
    while job:
        cause = _cause_of(timings, definitions, job)
        since = min(cause.moment.time if cause else timings.start, until)
        phases = (job.ready, job.prepared, job.started, job.ended)
        ready, prepared, started, ended = (min(max(each, since), until) for each in phases)
        # Between a job's end and the news of it lies a moment or, with no scheduler, a night.
        outside = ready - since + until - ended
        words = cause.words if cause else "no other job"
        steps.append(
            PathStep(job, words, outside, prepared - ready, started - prepared, ended - started)
        )
        job, until = cause.job if cause else None, since
    return steps[::-1]


def _cause_of(timings: Timings, definitions: Definitions, job: Timing) -> _Cause | None:
    causes = (
        *_inputs(timings, definitions, job),
        *_own_failure(timings, job),
        *_room(timings, job),
    )
    earlier = (cause for cause in causes if cause.job.prepared_seq < job.prepared_seq)
    return max(earlier, key=lambda cause: cause.moment.seq, default=None)


def _inputs(timings: Timings, definitions: Definitions, job: Timing) -> Iterator[_Cause]:
    definition, point = definitions.in_force(job.prepared), job.row.point
    taskdef = definition.tasks.get(job.row.name)
    for dependency in taskdef.dependencies if taskdef else ():
        if dependency.suicide or point not in dependency.sequence:
            continue
        for name, output, offset in triggers_of(dependency.condition):
            upstream = point if offset is None else offset.upstream(point)
            if upstream is None:
                continue
            task = f"{definition.cycling.format_point(upstream)}/{name}"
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
