"""Estimates on the pure pool, and a world in which jobs take given times to compare them with."""

import heapq

from platforms.model import Exited, Started
from workflow.base.forecasts import Habits, Usual
from workflow.pool.forecast.forecast import Forecast
from workflow.pool.forecast.forward import Basis
from workflow.pool.model.messages import Estimated


def forecast(run, usual, arrivals=None, allocation_waits=None, **options):
    """`usual` has each task's seconds, or its `Usual`."""
    successes = {
        name: each if isinstance(each, Usual) else Usual(0.0, each, [each], jobs=1)
        for name, each in usual.items()
    }
    habits = Habits(successes, {}, arrivals or {}, allocation_waits or {})
    basis = Basis(run.pool.definition, run.context, run.store, run.store.stored(), habits)
    return Forecast(basis, run.now, **options)


def estimate_deadlines(run, usual):
    """As the scheduler's child does."""
    return run.step(Estimated(tuple(forecast(run, usual).prospects())))


def play(run, seconds_of, until=lambda: False):
    """Each job starts at once and succeeds after `seconds_of(name)`. Returns when each task did."""
    ends, finished = [], {}
    while not run.pool.ending and not until():
        for job in [job for job in run.pool.jobs() if job.started_at is None]:
            run.step(Started(job.id, 1, run.now))
            heapq.heappush(ends, (run.now + seconds_of(job.id.task), job.id))
        timer = run.pool.next_deadline
        if any(job.started_at is None for job in run.pool.jobs()):
            continue
        if ends and (timer is None or ends[0][0] <= timer):
            run.now, job = heapq.heappop(ends)
            finished[f"{job.cycle}/{job.task}"] = run.now
            run.step(Exited(job, 2, run.now, 0))
        else:
            run.wait(timer - run.now)
    return finished
