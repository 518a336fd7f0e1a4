"""`remove`: erase tasks from flows, as if they had never run there."""

from collections.abc import Iterable

from workflow.base.commands import Remove
from workflow.base.errors import WeirError
from workflow.pool.answers import Answer
from workflow.pool.gates import Gate
from workflow.pool.interventions import flows as flow_options
from workflow.pool.killing import kill
from workflow.pool.matching import Match, match
from workflow.pool.membership import dismiss, resubscribe
from workflow.pool.readiness import consider, set_future_hold
from workflow.pool.spawning import is_parentless
from workflow.pool.state import State
from workflow.pool.task import (
    EVERYTHING,
    NOTHING,
    REMOVED,
    WITHDRAWN,
    Flows,
    Record,
    Task,
    describe_flows,
)


def remove(state: State, command: Remove, answer: Answer) -> None:
    flow_options.check(command.flows)
    if {"new", "none"}.intersection(command.flows):
        raise WeirError(f"tasks cannot be removed from --flow={command.flows[0]}; give numbers")
    flows = frozenset(int(text) for text in command.flows if text != "all") or None
    matches = match(state, command.tasks, answer.unmatched)
    erased = erase(state, matches, flows, REMOVED, command.spawn_next)
    for each in matches:
        if each.key in erased:
            answer.did(each.id, erased[each.key])
        elif each.exact:
            where = describe_flows(flows) if flows else "any flow"
            answer.left(each.id, f"it is not active and has not run in {where}")


def erase(
    state: State, matches: Iterable[Match], flows: Flows | None, ending: str, pass_on: bool = True
) -> dict[tuple[int, str], str]:
    """Take tasks out of these flows, or of all. Says what happened to each that was in any."""
    erased = {}
    gates: dict[Gate, None] = {}
    for each in matches:
        record = each.cycle.records.get(each.name)
        if record and (what := _erase_one(state, record, flows, ending, pass_on)):
            erased[each.key] = what
            taskdef = state.definition.tasks.get(each.name)
            for links in taskdef.children.values() if taskdef else ():
                for dependency, _ in links:
                    gates.update(dict.fromkeys(state.gates.listeners(dependency, record.point)))
    downstream: dict[Task, None] = {}
    for gate in gates:
        heard = len(gate.seen)
        state.gates.refill(gate)
        if len(gate.seen) < heard:
            downstream.update(gate.subscribers)
    fed: dict[Gate, bool] = {}
    for task in downstream:
        if _has_no_cause(state, task, flows, fed):
            # It may well spawn again, when what was removed runs again.
            if task.held:
                set_future_hold(state, task.point, task.name, True)
            dismiss(state, task, WITHDRAWN, pass_on=False).flows = NOTHING
        else:
            consider(state, task)
    return erased


def _erase_one(
    state: State, record: Record, flows: Flows | None, ending: str, pass_on: bool
) -> str | None:
    lost: Flows = NOTHING.union(*(run.flows for run in record.runs()))
    lost = lost if flows is None else lost & flows
    what = f"removed from {describe_flows(lost)}" if lost else "removed"
    leaves = isinstance(record, Task) and (flows is None or bool(lost & record.flows))
    leaves = leaves and record.flows <= lost
    if not (lost or leaves):
        return None
    # As in Cylc, removing a task that waits in its turn also drops the prerequisites that it had
    # gathered, so its next parent does not run it after all. Removing one that was triggered or
    # has run undoes only that.
    cancels = leaves and ending == REMOVED and _waits_untouched(record)
    if leaves and isinstance(record, Task):
        job = record.job
        record = dismiss(state, record, ending, pass_on)
        if job:
            kill(state, [job], "its task was removed")
            what += f", and its job {job.id.submit:02d} is being killed"
    else:
        state.journal.task_event("remove", record, {"why": ending, "flows": sorted(lost)})
    for run in record.runs():
        run.flows -= lost
    state.journal.touch(record)
    if isinstance(record, Task):
        resubscribe(state, record)
        consider(state, record)
    elif not record.flows:
        record.ending = ending
        record.since = state.mark_removal() if cancels else 0
    return what


def _waits_untouched(record: Record) -> bool:
    return isinstance(record, Task) and not (
        record.job or record.outputs or record.overrides is EVERYTHING or record.retry_at
    )


def _has_no_cause(state: State, task: Task, flows: Flows | None, fed: dict[Gate, bool]) -> bool:
    """Whether a waiting task is in the pool only because of outputs that are now gone."""
    if task.state != "waiting" or task.manual or task.overrides or task.outputs or task.retry_at:
        return False
    if flows is not None and not task.flows <= flows:
        return False
    for gate in task.gates:
        if gate not in fed:
            fed[gate] = state.gates.has_heard(gate)
        if fed[gate]:
            return False
    return not is_parentless(state, task.taskdef, task.point)
