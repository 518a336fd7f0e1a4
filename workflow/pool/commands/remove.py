"""`remove`: erase tasks from flows, as if they had never run there."""

from collections.abc import Iterable

from workflow.base.commands import Remove
from workflow.base.contexts import RemoveContext
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.ids import TaskId
from workflow.pool.commands import flows as flow_options
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.graph.matching import Match
from workflow.pool.model.gate import OVERRIDE_ALL, Gate
from workflow.pool.model.record import Departure, Flows, Record, describe_flows
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts


def remove(pool: Parts, command: Remove, reply: ReplyBuilder) -> None:
    flow_options.check(command.flows)
    if {"new", "none"}.intersection(command.flows):
        raise WeirError(f"tasks cannot be removed from --flow={command.flows[0]}; give numbers")
    flows = frozenset(int(text) for text in command.flows if text != "all") or None
    matches = pool.matcher.match(command.tasks, reply.unmatched)
    erased = erase(pool, matches, flows, Departure.REMOVED, command.spawn_next)
    for each in matches:
        if each.id in erased:
            reply.changed(each.id, erased[each.id])
        elif each.exact:
            where = describe_flows(flows) if flows else "any flow"
            reply.unchanged(each.id, f"it is not active and has not run in {where}")


def erase(
    pool: Parts,
    matches: Iterable[Match],
    flows: Flows | None,
    departure: Departure,
    spawn_next: bool = True,
) -> dict[TaskId, str]:
    """Take tasks out of these flows, or of all. Says what happened to each that was in any."""
    erased = {}
    gates: dict[Gate, None] = {}
    for each in matches:
        if each.record and (what := _erase_one(pool, each.record, flows, departure, spawn_next)):
            erased[each.id] = what
            if taskdef := pool.graph.get(each.name, each.cycle.point):
                pool.gates.follow_producer(each.name, each.cycle.point)
                gates.update(dict.fromkeys(pool.gates.fed_by(taskdef, each.cycle.point)))
    losers = pool.gates.refill(gate for gate in gates if gate in pool.gates.subscribers)
    pool.withdrawals.consider(losers, flows)
    return erased


def _erase_one(
    pool: Parts, record: Record, flows: Flows | None, departure: Departure, spawn_next: bool
) -> str | None:
    lost: Flows = record.flows | record.earlier.flows
    lost = lost if flows is None else lost & flows
    what = f"removed from {describe_flows(lost)}" if lost else "removed"
    leaves = isinstance(record, Task) and (flows is None or bool(lost & record.flows))
    leaves = leaves and record.flows <= lost
    if not (lost or leaves):
        return None
    # As in Cylc, removing a task that waits in its turn also drops the prerequisites that it had
    # gathered, so its next parent does not run it after all. Removing one that was triggered or
    # has run undoes only that.
    cancels = leaves and departure is Departure.REMOVED and _waits_untouched(record)
    if leaves and isinstance(record, Task):
        job = record.job
        record = pool.members.dismiss(record, departure, spawn_next)
        if job:
            pool.killer.kill([job], "its task was removed")
            what += f", and its job {job.id.submit:02d} is being killed"
    else:
        context = RemoveContext(why=departure, flows=sorted(lost))
        pool.journal.log_task(EventName.REMOVE, record, context)
    pool.members.forget_flows(record, lost)
    if not record.flows and not isinstance(record, Task):
        record.depart(departure)
        pool.members.ignore_past_outputs(record, cancels)
    return what


def _waits_untouched(record: Record) -> bool:
    return isinstance(record, Task) and not (
        record.job or record.outputs or record.overrides is OVERRIDE_ALL or record.retry_at
    )
