"""A pool that is restored from the stored rows must be the pool that stored them."""

import json
from dataclasses import asdict

from tests.simulation.promises import require
from tests.simulation.scheduler import CONTEXT
from workflow.pool.pool import Pool
from workflow.pool.rows import job_row, task_row


def check(pool, archive):
    twin = Pool(pool.definition, CONTEXT, archive, archive.stored())
    twin.state.journal.now = pool.state.now
    live, restored = _facts(pool.state), _facts(twin.state)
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
        **asdict(state.controls),
        "holds": state.future_holds,
        "notices": json.loads(json.dumps(state.notices)),
        "xtrigger results": state.xtrigger_results,
        "broadcasts": set(state.broadcasts),
        "granted": {ticket: job.id for ticket, job in state.granted.items()},
        "runahead limit": state.runahead_point,
    }
    for job in state.jobs.values():
        facts[job.id] = (job_row(job), job.spec, job.task and job.task.id)
    for task in state.history.tasks():
        # A request for resources is not stored: the task goes back to its queue and asks again.
        facts[task.id] = task_row(task)._replace(queued=task.queued or task.alloc is not None)
        facts[task.id, "waits for"] = (task.closed_gates, task.unsatisfied)
        facts[task.id, "gates"] = [(gate.open, gate.seen) for gate in task.gates]
        facts[task.id, "retry"] = state.timers.when("retry", task)
    return facts
