"""Cylc's jobs as Weir's, with the events that `report` and `log/db` are made from."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from platforms.files.status import CAUSES
from platforms.model import Cause, Exited, JobId, Message, Platform, Started
from workflow.base.contexts import (
    FinishContext,
    FlowsContext,
    OutputContext,
    PrepareContext,
    SubmitContext,
)
from workflow.base.events import EventName
from workflow.base.ids import TaskId
from workflow.base.states import ACTIVE_STATES, REAL_MODES, JobState, RunMode, TaskState
from workflow.cycling.model import Point
from workflow.pool.imported.state import CylcJob, CylcState
from workflow.pool.model.job import Job, JobEnd
from workflow.pool.model.journal import Context
from workflow.pool.model.record import flows_text
from workflow.pool.parts import Parts

# What the status file says of each job that Cylc did not see end. One with no file is left out.
Sequels = Mapping[JobId, Sequence[Started | Message | Exited]]


class _Event(NamedTuple):
    time: float
    name: EventName
    task: TaskId
    submit: int | None = None
    context: Context = None


def add_jobs(
    pool: Parts, state: CylcState, points: Mapping[str, Point], sequels: Sequels
) -> dict[TaskId, Job]:
    """Log the run's past. Returns the jobs that tasks still wait for, which are left open."""
    events = [
        _Event(each.spawned_at, EventName.SPAWN, task, None, FlowsContext(flows=sorted(each.flows)))
        for task, passages in state.passages.items()
        for each in passages
    ]
    awaited = {}
    for old in state.jobs:
        point = points[old.id.cycle]
        if state.is_awaited(old):
            job = awaited[old.task] = _job(pool, old, point, old.state)
        else:
            outcome, end = _outcome(old, sequels.get(old.id, ()))
            job = _job(pool, old, point, outcome)
            job.record_end(end)
            job.close()
        events += _events(pool, job, old, state.output_times.get(job.id, {}))
    journal = pool.journal
    # Times are in whole seconds. Within one, a job comes after those that were prepared before it.
    for event in sorted(events, key=lambda each: each.time):
        journal.now = max(journal.now, event.time)
        journal.log(event.name, event.context, event.task, event.submit)
    return awaited


def follow_to_end(pool: Parts, job: Job, sequels: Sequels) -> None:
    """Take in what an awaited job did after Cylc had stopped."""
    journal, lifecycle = pool.journal, pool.job_lifecycle
    if job.id not in sequels:
        end = JobEnd(journal.now, None, Cause.VOIDED, "Cylc stopped before it was submitted")
        lifecycle.fail(job, end, started=False)
    for report in sequels.get(job.id, ()):
        journal.now = max(journal.now, report.time)
        lifecycle.start(job, report.time)
        if isinstance(report, Exited) and report.exit_code:
            lifecycle.fail(job, _failure(report.time, report.cause))
        elif isinstance(report, Exited):
            lifecycle.succeed(job, JobEnd(report.time, 0))
        elif isinstance(report, Message) and (task := pool.jobs.task_of(job)):
            # Cylc may have heard it already, and its handlers must not run twice.
            heard = (task.taskdef.outputs.get(output) for output in task.outputs)
            if report.text not in heard:
                pool.messages.record(job, task, "INFO", report.text)


def _job(pool: Parts, old: CylcJob, point: Point, state: JobState) -> Job:
    name, host, is_real = old.platform, None, old.mode in REAL_MODES
    if is_real:
        platform = pool.graph.definition.site.platform(name or "localhost")
        if not isinstance(platform, Platform):
            # The new run has no files there, and `clean` must not ask for any.
            name = None
        elif len(platform.hosts) == 1:
            # Cylc does not record which of several hosts it used.
            host = platform.hosts[0]
    job = Job(
        old.id,
        point,
        old.mode,
        old.try_number,
        flows_text(old.flows),
        old.prepared_at,
        _state=state,
        platform=name,
        host=host,
        runner=old.runner if is_real else None,
        runner_id=old.runner_id if is_real else None,
        submitted_at=old.submitted_at,
        started_at=old.started_at,
        unsaved=pool.journal.unsaved_jobs,
    )
    job.save()
    return job


def _outcome(old: CylcJob, sequel: Sequence[Started | Message | Exited]) -> tuple[JobState, JobEnd]:
    """Of a job that no task waits for."""
    time = old.finished_at or old.started_at or old.submitted_at or old.prepared_at
    if sequel and isinstance(last := sequel[-1], Exited):
        if last.exit_code:
            return JobState.FAILED, _failure(last.time, last.cause)
        return JobState.SUCCEEDED, JobEnd(last.time, 0)
    if TaskState(old.state) in ACTIVE_STATES:
        note = "Cylc stopped following it, and it recorded no end"
        return JobState.FAILED, JobEnd(time, None, Cause.LOST, note)
    if old.state is JobState.SUBMIT_FAILED:
        note = "Cylc could not submit it; see its job-activity.log"
        return old.state, JobEnd(time, None, Cause.SUBMIT, note)
    if old.state is JobState.FAILED:
        cause = Cause.SIMULATED if old.mode is RunMode.SIMULATION else old.signal
        return old.state, _failure(time, cause)
    return old.state, JobEnd(time, 0)


def _failure(time: float, signal: str | None) -> JobEnd:
    """Cylc does not record a script's exit code."""
    signal = signal or Cause.ERROR
    return JobEnd(time, None, CAUSES.get(signal) or signal, f"it failed under Cylc ({signal})")


def _events(pool: Parts, job: Job, old: CylcJob, times: Mapping[str, float]) -> Iterator[_Event]:
    prepared = PrepareContext({"mode": job.mode, "try": job.try_number, "flows": sorted(old.flows)})
    where = SubmitContext(platform=old.platform, host=job.host, runner_id=job.runner_id)
    steps: list[tuple[float | None, EventName, Context]] = [
        (job.prepared_at, EventName.PREPARE, prepared),
        (job.submitted_at, EventName.SUBMIT, where),
        (job.started_at, EventName.START, None),
    ]
    taskdef = pool.graph.get(job.id.task)
    for output, time in times.items():
        if taskdef and output in taskdef.outputs:
            context = OutputContext(output=output, message=taskdef.outputs[output])
            steps.append((min(time, job.finished_at or time), EventName.OUTPUT, context))
    finish = FinishContext(state=job.state, exit_code=job.exit_code)
    if job.cause:
        finish["cause"] = job.cause
    steps += [(job.finished_at, EventName.FINISH, finish), (job.finished_at, EventName.CLEAN, None)]
    # The times come from two clocks.
    latest = job.prepared_at
    for when, name, details in steps:
        if when is not None:
            latest = max(latest, when)
            yield _Event(latest, name, old.task, job.id.submit, details)
