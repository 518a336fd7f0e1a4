"""Killing jobs. The wish is stored with the job, so a restart carries it out."""

from collections.abc import Iterable

from workflow.pool import progress
from workflow.pool.job import KILLED, Job
from workflow.pool.messages import KillJobs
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


def end_job(state: State, job: Job) -> None:
    if job.real:
        state.journal.effects.append(KillJobs((job.id,)))
    else:
        progress.finish(state, job, "failed", state.now)
