"""A pool that is restored from the stored rows must be the pool that stored them."""

import json
from operator import attrgetter

from tests.simulation.promises import Violation, require
from workflow.pool.model.codec import task_row
from workflow.pool.model.facts import StoredFields
from workflow.pool.model.job import Job
from workflow.pool.model.record import PastRun
from workflow.pool.model.timers import Timer
from workflow.pool.pool import Pool

_RUN = attrgetter(*PastRun._fields)
_TASK = attrgetter(
    *("submit", "since", "forced", "held", "runahead", "manual", "overrides", "satisfied", "tries"),
    *("submit_tries", "retry_at", "late", "request", "closed_gates", "unsatisfied"),
)
_JOB = attrgetter(
    *(name for name in Job.__slots__ if name not in ("unsaved", "remarks", "spec_json"))
)


def check(pool, archive):
    twin = Pool(pool.definition, pool.context, archive, archive.stored())
    twin.parts.journal.now = pool.parts.journal.now
    live, restored = _facts(pool.parts), _facts(twin.parts)
    # A step that runs out of budget leaves the limit for the next to set, or a restart.
    if pool.parts.runahead.is_current and not pool.ending:
        live["limit"], restored["limit"] = pool.parts.runahead.limit, twin.parts.runahead.limit
    # So it does with the places of a wide gate's tasks in their queues.
    for task in pool.parts.gates.unwoken:
        live.pop((task.id, "queued"), None)
        restored.pop((task.id, "queued"), None)
    if live != restored:
        keys = sorted({*live, *restored}, key=str)
        key = next(key for key in keys if live.get(key) != restored.get(key))
        raise Violation("restart", f"{key} is {live.get(key)}, and restores as {restored.get(key)}")
    for cycle in pool.parts.history.loaded():
        if cycle.lists is not None:
            held = {(p, f): each.text for p, by in cycle.lists.items() for f, each in by.items()}
            kept = {row[1:3]: row.items for row in archive.lists_at(cycle.point)}
            require(held == kept, "restart", f"the lists {held} are stored as {kept}")
        stored = archive.tasks.get(cycle.point, {})
        for name, record in cycle.records.items():
            if (row := task_row(record)) != stored.get(name):
                raise Violation("restart", f"{row} is stored as {stored.get(name)}")


def _facts(parts):
    facts = {
        "holds": parts.holds.future,
        "notices": parts.notices.unanswered,
        "xtrigger results": parts.xtriggers.results,
        "external events": parts.xtriggers.kept_events.by_message,
        "broadcasts": set(parts.broadcasts),
        "granted": {ticket: job.id for ticket, job in parts.jobs.by_ticket.items()},
    }
    for part in (*vars(parts).values(), parts.graph.lists):
        if isinstance(part, StoredFields):
            facts |= json.loads(json.dumps(part.stored_values()))
    for job in parts.jobs:
        facts[job.id] = _JOB(job), parts.jobs.task_of(job) is not None
    for task in parts.history.tasks():
        # A request for resources is not stored: the task goes back to its queue and asks again.
        facts[task.id, "queued"] = task.queued or task.alloc is not None
        facts[task.id] = _TASK(task), list(map(_RUN, task.runs()))
        facts[task.id, "gates"] = [(gate.open, gate.seen) for gate in task.gates]
        facts[task.id, "retry"] = parts.timers.when(Timer.RETRY, task)
    return facts
