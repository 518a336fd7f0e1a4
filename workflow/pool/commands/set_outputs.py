"""`set`: complete outputs by hand, or pass on to `set_prerequisites`."""

from collections.abc import Iterable

from workflow.base.commands import Set
from workflow.base.contexts import OutputContext, SetContext
from workflow.base.errors import WeirError
from workflow.base.events import EventName
from workflow.base.states import FINAL_STATES, TaskState
from workflow.definition.errors import suggestion
from workflow.definition.model import STANDARD_OUTPUTS, TaskDef
from workflow.definition.text.qualifiers import SHORT
from workflow.pool.commands import flows as flow_options
from workflow.pool.commands.reply import ReplyBuilder
from workflow.pool.commands.set_lists import check_lists, is_skip, set_lists
from workflow.pool.commands.set_prerequisites import NamedPrerequisites, satisfy
from workflow.pool.graph.item_matching import why_unlisted
from workflow.pool.graph.lifecycle import handler_event
from workflow.pool.graph.matching import Match
from workflow.pool.graph.outputs import is_complete
from workflow.pool.jobs import simulation
from workflow.pool.model.record import Departure, Flows, Record, describe_flows
from workflow.pool.parts import Parts

_IMPLIED = {
    "started": ("submitted",),
    "succeeded": ("submitted", "started"),
    "failed": ("submitted", "started"),
}
# If several are set, the last of them decides the state.
_FINAL_ORDER = ("expired", "submit-failed", "failed", "succeeded")


def set_tasks(pool: Parts, command: Set, reply: ReplyBuilder) -> None:
    flow_options.check(command.flows, command.wait)
    if command.outputs and command.prerequisites:
        raise WeirError("set outputs or prerequisites, not both at once")
    given = _split(command.prerequisites)
    # Of the outputs or prerequisites that were named, those that some task has; and what it has.
    used: set[str] = set()
    known: set[str] = set()
    prerequisites = NamedPrerequisites(pool, given, used, known)
    matches = pool.matcher.match(command.tasks, reply.unmatched)
    if not matches:
        return
    if command.items or pool.graph.definition.items:
        _check_lists(pool, command, matches)
    named = flow_options.choose(pool, command.flows, command.flow_description, reply)
    flows = pool.flows.active() if named is None else named
    for each in matches:
        task = each.task
        taskdef = task.taskdef if task else pool.graph.get(each.name, each.cycle.point)
        if taskdef and (reason := why_unlisted(pool.graph, each.cycle, taskdef)):
            reply.refused(each, reason)
            continue
        if task:
            if not flows and task.flows:
                reply.unchanged(each.id, "it is active in a flow, so --flow=none cannot apply")
                continue
            if not flows <= task.flows:
                pool.spawner.add_flows(task, flows)
                reply.changed(each.id, f"now in {describe_flows(task.flows)}")
        if taskdef is None:
            reply.unchanged(each.id, "it is no longer in the graph")
        elif given:
            satisfy(pool, each, flows, command.wait, prerequisites, reply)
        else:
            chosen = _choose_outputs(pool, each, taskdef, _split(command.outputs), used)
            known.update(STANDARD_OUTPUTS, taskdef.outputs)
            _set_outputs(pool, each, taskdef, chosen, flows, command, reply)
    what = "prerequisite" if given else "output"
    for text in given or _split(command.outputs):
        if known and text not in used and text.removesuffix(":succeeded") not in used:
            hint = suggestion(text, known) or f"there is: {', '.join(sorted(known)[:10])}"
            reply.unmatched.append((text, f"no such {what}; {hint}"))


def _check_lists(pool: Parts, command: Set, matches: list[Match]) -> None:
    outputs = _split(command.outputs)
    succeeding = [
        each
        for each in ([] if command.prerequisites else matches)
        if pool.graph.lists_due(each.name, each.cycle.point)
        and "succeeded" in _choose_outputs(pool, each, pool.graph[each.name], outputs, set())
    ]
    check_lists(pool, command, succeeding, flow_options.foresee(pool, command.flows))


def _split(texts: Iterable[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _choose_outputs(
    pool: Parts, each: Match, taskdef: TaskDef, given: list[str], used: set[str]
) -> list[str]:
    """With those that they imply, in the order in which a job would complete them."""
    chosen: set[str] = set()
    for text in given or ["required"]:
        if text == "required":
            found = list(taskdef.required_outputs)
        elif text == "skip":
            settings = pool.broadcasts.settings_at(taskdef, each.cycle.point)
            custom, outcome = simulation.skip_outputs(taskdef, settings)
            found = [*custom, str(outcome)]
        elif (name := SHORT.get(text, text)) in STANDARD_OUTPUTS or name in taskdef.outputs:
            found = [name]
        else:
            continue
        used.add(text)
        chosen.update(found, *(_IMPLIED.get(output, ()) for output in found))
    order = ("submitted", "started", *taskdef.outputs, *_FINAL_ORDER)
    return [output for output in order if output in chosen]


def _set_outputs(
    pool: Parts,
    each: Match,
    taskdef: TaskDef,
    chosen: list[str],
    flows: Flows,
    command: Set,
    reply: ReplyBuilder,
) -> None:
    if not chosen:
        return
    task = each.task
    record = task or Record(each.cycle.point, each.cycle.label, each.name, flows)
    if task is None:
        record.resume(each.record, command.wait)
    state = TaskState(chosen[-1]) if chosen[-1] in _FINAL_ORDER else None
    fresh = [output for output in chosen if output not in record.outputs]
    listed: list[str] = []
    if "succeeded" in chosen and pool.graph.lists_due(each.name, each.cycle.point):
        listed = set_lists(pool, command, record)
    if not fresh and state in (None, record.state):
        if listed:
            reply.changed(each.id, "; ".join(listed))
        else:
            reply.unchanged(each.id, f"it already has: {', '.join(chosen)}")
        return
    what = "; ".join([f"completed {', '.join(fresh or chosen)}", *listed])
    if task and task.job and state:
        what += f"; its job {task.submit:02d} runs on until it ends or is killed"
    if task is None:
        pool.history.put(each.cycle, record)
    context = SetContext(outputs=fresh or chosen[-1:])
    record.set_skipped(is_skip(command))
    if record.skipped:
        context["skipped"], what = True, f"skipped; {what}"
        pool.concerns.tasks_skipped(1, each.id)
    pool.journal.log_task(EventName.SET, record, context)
    for output in fresh:
        if output in taskdef.outputs:
            said = OutputContext(output=output, message=taskdef.outputs[output])
            pool.journal.log_task(EventName.OUTPUT, record, said)
        # A task in the pool completes that one as it moves.
        if output != state or task is None:
            pool.outputs.complete(record, taskdef, output)
        if task:
            pool.notices.of_task(task, handler_event(output), f"{output} by request", task.job)
    if state:
        pool.task_lifecycle.set_state(record, state)
    elif task:
        pool.task_lifecycle.leave_if_complete(task)
    if task is None and not record.departure and record.state in FINAL_STATES:
        _conclude_outside_pool(pool, each, taskdef, record)
    reply.changed(each.id, what)


def _conclude_outside_pool(pool: Parts, each: Match, taskdef: TaskDef, record: Record) -> None:
    if is_complete(record, taskdef):
        record.depart(Departure.SET)
        pool.holds.set_future(record.point, record.name, False)
        if record.flows:
            pool.spawner.spawn_parentless(taskdef, record.point + 1, record.flows)
    else:
        # Like any incomplete task, it stays in the pool until somebody deals with it.
        pool.task_lifecycle.report_incomplete(pool.spawner.spawn_from(each.cycle, taskdef, record))
