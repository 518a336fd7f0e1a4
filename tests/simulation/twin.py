"""A pool that is restored from the stored rows must be the pool that stored them."""

import json
from operator import attrgetter

from tests.simulation.promises import require
from workflow.pool.controls import Controls
from workflow.pool.job import Job
from workflow.pool.model.codec import task_row
from workflow.pool.pool import Pool
from workflow.pool.task import Run

_RUN = attrgetter(*Run.__slots__)
_TASK = attrgetter(
    *("submit", "since", "held", "runahead", "manual", "overrides", "satisfied", "tries"),
    *("submit_tries", "retry_at", "late", "request", "closed_gates", "unsatisfied"),
)
_JOB = attrgetter(*(name for name in Job.__slots__ if name not in ("task", "remarks", "spec_json")))


def check(pool, archive):
    twin = Pool(pool.definition, pool.state.context, archive, archive.stored())
    twin.state.journal.now = pool.state.now
    live, restored = _facts(pool.state), _facts(twin.state)
    # A step that runs out of budget leaves the limit for the next to set, or a restart.
    if not (pool.state.history.moved or pool.ending):
        live["limit"], restored["limit"] = pool.state.runahead_point, twin.state.runahead_point
    if live != restored:
        keys = sorted({*live, *restored}, key=str)
        key = next(key for key in keys if live.get(key) != restored.get(key))
        require(False, "restart", f"{key} is {live.get(key)}, and restores as {restored.get(key)}")
    for cycle in pool.state.history.loaded():
        stored = archive.tasks.get(cycle.point, {})
        for name, record in cycle.records.items():
            row = task_row(record)
            require(row == stored.get(name), "restart", f"{row} is stored as {stored.get(name)}")


def _facts(state):
    facts = {
        **{name: getattr(state.controls, name) for name in Controls.__slots__},
        "holds": state.future_holds,
        "notices": json.loads(json.dumps(state.notices)),
        "xtrigger results": state.xtrigger_results,
        "broadcasts": set(state.broadcasts),
        "granted": {ticket: job.id for ticket, job in state.granted.items()},
    }
    for job in state.jobs.values():
        facts[job.id] = _JOB(job), job.task and job.task.id
    for task in state.history.tasks():
        # A request for resources is not stored: the task goes back to its queue and asks again.
        facts[task.id, "queued"] = task.queued or task.alloc is not None
        facts[task.id] = _TASK(task), list(map(_RUN, task.runs()))
        facts[task.id, "gates"] = [(gate.open, gate.seen) for gate in task.gates]
        facts[task.id, "retry"] = state.timers.when("retry", task)
    return facts
