"""Every task that waits must have a reason, and the stored rows must bear each reason out."""

import json

from tests.simulation.item_graphs import is_part
from tests.simulation.promises import require
from workflow.base.queries import WhyQuery
from workflow.base.states import ACTIVE_STATES
from workflow.definition.model import triggers_of


def check(world, pool):
    """Asks about one waiting task, and about the run; the turns go round with the event log."""
    stored = world.archive.stored()
    waiting = [row for row in stored.tasks if row.state == "waiting"]
    if not waiting or pool.ending:
        return
    row = waiting[stored.last_seq % len(waiting)]
    name, now = f"{row.cycle}/{row.name}", world.loop.now
    reasons = pool.query(WhyQuery(name), now)["reasons"]
    require(any(each["task"] == name for each in reasons), "reason", f"{name} has only {reasons}")
    if stored.last_seq % 8 == 0:
        of_run = pool.query(WhyQuery(None), now)["reasons"]
        require(of_run, "reason", "the run has none")
        reasons += of_run
    rows = {f"{row.cycle}/{row.name}": row for row in stored.tasks if row.state == "waiting"}
    for reason in reasons:
        # One that is in the pool may also be spoken of as another flow sees it.
        if (row := rows.get(reason["task"])) and not reason["depth"]:
            true = _is_true(world, pool, stored, row, reason)
            require(true, "reason", f"{reason['kind']} is untrue: {reason['message']}; {row}")


def _is_true(world, pool, stored, row, reason):
    kind, detail = reason["kind"], json.loads(row.detail or "{}")
    controls = {fact.key: json.loads(fact.value) for fact in stored.facts if fact.kind == "run"}
    taskdef, parts = pool.definition.task_named(row.name), pool.parts
    # While a step has left work over, a task may be next in line for it.
    busy = pool.next_deadline == 0.0
    match kind:
        case "held":
            return row.held
        case "active" | "runner" | "unreachable":
            return any(job[:2] == row[:2] for job in stored.jobs if _is_unsettled(job, kind))
        case "submit-limit":
            return any(job[:2] == row[:2] and job.state == "preparing" for job in stored.jobs)
        case "paused":
            return controls.get("paused")
        case "stopped":
            return pool.condition == "stopping"
        case "retry":
            return detail.get("retry_at", 0) > (0 if busy else parts.journal.now)
        case "stop-point":
            return row.point > controls["stop_point"]
        case "runahead":
            return row.runahead and (busy or row.point > min(each.point for each in stored.tasks))
        case "xtrigger":
            needs = len(taskdef.xtriggers) + len(taskdef.external_triggers)
            return needs > 0 and not detail.get("manual")
        case "queue" if parts.history.task(row.point, row.name) in parts.gates.unwoken:
            # Its gate has opened, and the next step puts it in its queue.
            return busy and not (row.held or row.runahead)
        case "queue":
            limit = pool.definition.queues[taskdef.queue]
            return row.queued and (busy or 0 < limit <= _slots_taken(pool, stored, taskdef.queue))
        case "resources" | "allocation" | "unsatisfiable":
            return not row.queued or parts.status.stop_mode
        case "items" if "still being taken out" in reason["message"]:
            return busy and controls.get("dropping")
        case "prerequisite" | "items" if is_part(row.name):
            return _lacks_an_output(world, row, world.items.inputs(row))
        case "prerequisite":
            return _lacks_an_output(world, row, _inputs(taskdef, row))
    return False


def _is_unsettled(job, kind):
    """An open job that has ended is waiting for its nodes to be cleared."""
    return job.state in ACTIVE_STATES or (kind != "active" and job.resources)


def _slots_taken(pool, stored, queue):
    named = pool.definition.task_named
    asking = {str(task.id) for task in pool.parts.grants.requesting.values()}
    return sum(
        (named(row.name).queue == queue if named(row.name) else True)
        and (row.state in ACTIVE_STATES or f"{row.cycle}/{row.name}" in asking)
        for row in stored.tasks
    )


def _inputs(taskdef, row):
    for dependency in taskdef.dependencies:
        if not dependency.suicide and row.point in dependency.sequence:
            for name, output, offset in triggers_of(dependency.condition):
                yield offset.upstream(row.point) if offset else row.point, name, output


def _lacks_an_output(world, row, inputs):
    """Whether some parent's latest run, in the task's flows, has not given it what it asks for."""
    flows, since = set(row.flows.split(",")), json.loads(row.detail or "{}").get("since", 0)
    for point, name, output in inputs:
        parent = world.archive.tasks.get(point, {}).get(name)
        detail = json.loads(parent.detail) if parent and parent.detail else {}
        if (
            parent is None
            or output not in parent.outputs.split()
            or not flows.intersection(parent.flows.split(",")) - {""}
            or detail.get("older", {}).get(output, parent.stamp) < since
            or detail.get("flow_wait")
        ):
            return True
    return False
