"""Killing jobs. The wish is stored with the job, so a restart carries it out."""

from collections.abc import Iterable

from platforms.model import Cause
from workflow.pool import progress
from workflow.pool.job import KILLED, VACATED, Job
from workflow.pool.model.messages import Abandon, KillJobs
from workflow.pool.state import State


def kill(state: State, jobs: Iterable[Job], note: str, answer_to: str | None = None) -> None:
    real = []
    for job in jobs:
        if KILLED not in job.marks:
            job.marks[KILLED] = job.state
            state.journal.touch_job(job)
            state.journal.exception(job, "cancel", "error", note)
        if job.real:
            real.append(job.id)
        else:
            end_job(state, job)
    if real:
        state.journal.effects.append(KillJobs(tuple(real), answer_to))


def abandon(state: State, job: Job) -> None:
    """Close a job on a person's word. Its grant is freed with no epilog."""
    note = "it was closed on request, while it may still have been running"
    job.marks.setdefault(KILLED, job.state)
    job.marks[VACATED] = ""
    job.remarks.clear()
    state.journal.touch_job(job)
    state.journal.exception(job, "cancel", "error", note)
    state.journal.effects.append(Abandon(job.id))
    if job.live:
        outcome = "submit-failed" if job.started_at is None else "failed"
        progress.finish(state, job, outcome, state.now, None, Cause.ABANDONED, note)
    else:
        progress.wind_up(state, job)


def end_job(state: State, job: Job) -> None:
    if job.real:
        state.journal.effects.append(KillJobs((job.id,)))
    else:
        progress.finish(state, job, "failed", state.now)
