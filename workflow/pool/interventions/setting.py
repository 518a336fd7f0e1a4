"""`set`: complete outputs, or satisfy prerequisites, by hand."""

from collections.abc import Iterable

from workflow.base.commands import Set
from workflow.base.errors import WeirError
from workflow.definition.errors import suggestion
from workflow.definition.model import STANDARD_OUTPUTS, TaskDef
from workflow.definition.text.qualifiers import SHORT
from workflow.pool import notices, outputs, pretending
from workflow.pool.answers import Answer
from workflow.pool.interventions import flows as flow_options
from workflow.pool.interventions.satisfying import NamedPrerequisites, satisfy
from workflow.pool.lifecycle import FINAL, move
from workflow.pool.matching import Match, match
from workflow.pool.readiness import consider, set_future_hold
from workflow.pool.spawning import add_flows, new_task, spawn, spawn_parentless
from workflow.pool.state import State
from workflow.pool.task import SET, Flows, Record, describe_flows

_IMPLIED = {
    "started": ("submitted",),
    "succeeded": ("submitted", "started"),
    "failed": ("submitted", "started"),
}


def set_tasks(state: State, command: Set, answer: Answer) -> None:
    flow_options.check(command.flows, command.wait)
    if command.outputs and command.prerequisites:
        raise WeirError("set outputs or prerequisites, not both at once")
    given = _split(command.prerequisites)
    # Of the outputs or prerequisites that were named, those that some task has; and what it has.
    used: set[str] = set()
    known: set[str] = set()
    prerequisites = NamedPrerequisites(state, given, used, known)
    matches = match(state, command.tasks, answer.unmatched)
    if not matches:
        return
    named = flow_options.choose(state, command.flows, command.flow_description, answer)
    flows = state.active_flows() if named is None else named
    for each in matches:
        task = each.task
        if task:
            if not flows and task.flows:
                answer.left(each.id, "it is active in a flow, so --flow=none cannot apply")
                continue
            if not flows <= task.flows:
                add_flows(state, task, flows)
                consider(state, task)
                answer.did(each.id, f"now in {describe_flows(task.flows)}")
        if not task and each.name not in state.definition.tasks:
            answer.left(each.id, "it is no longer in the graph")
        elif given:
            satisfy(state, each, flows, command.wait, prerequisites, answer)
        else:
            taskdef = task.taskdef if task else state.definition.tasks[each.name]
            chosen = _choose_outputs(state, each, taskdef, _split(command.outputs), used)
            known.update(STANDARD_OUTPUTS, taskdef.outputs)
            _set_outputs(state, each, taskdef, chosen, flows, command.wait, answer)
    what = "prerequisite" if given else "output"
    for text in given or _split(command.outputs):
        if known and text not in used and text.removesuffix(":succeeded") not in used:
            hint = suggestion(text, known) or f"there is: {', '.join(sorted(known)[:10])}"
            answer.unmatched.append((text, f"no such {what}; {hint}"))


def _split(texts: Iterable[str]) -> list[str]:
    return [part.strip() for text in texts for part in text.split(",") if part.strip()]


def _choose_outputs(
    state: State, each: Match, taskdef: TaskDef, given: list[str], used: set[str]
) -> list[str]:
    """With those that they imply, in the order in which a job would complete them."""
    chosen: set[str] = set()
    for text in given or ["required"]:
        if text == "required":
            found = list(taskdef.required_outputs)
        elif text == "skip":
            runtime = state.broadcasts.runtime(taskdef, each.cycle.point)
            custom, outcome = pretending.skip_outputs(taskdef, runtime)
            found = [*custom, outcome]
        elif (name := SHORT.get(text, text)) in STANDARD_OUTPUTS or name in taskdef.outputs:
            found = [name]
        else:
            continue
        used.add(text)
        chosen.update(found, *(_IMPLIED.get(output, ()) for output in found))
    order = ("submitted", "started", *taskdef.outputs, *reversed(FINAL))
    return [output for output in order if output in chosen]


def _set_outputs(
    state: State,
    each: Match,
    taskdef: TaskDef,
    chosen: list[str],
    flows: Flows,
    wait: bool,
    answer: Answer,
) -> None:
    if not chosen:
        return
    task = each.task
    record = task or _record_for(each, flows, wait)
    ending = next((output for output in reversed(chosen) if output in FINAL), None)
    fresh = [output for output in chosen if output not in record.outputs]
    if not fresh and ending in (None, record.state):
        answer.left(each.id, f"it already has: {', '.join(chosen)}")
        return
    what = f"completed {', '.join(fresh or chosen)}"
    if task and task.job and ending:
        what += f"; its job {task.submit:02d} runs on until it ends or is killed"
    if task is None:
        state.history.put(each.cycle, record)
    state.journal.task_event("set", record, {"outputs": fresh or [ending]})
    for output in fresh:
        if output in taskdef.outputs:
            context = {"output": output, "message": taskdef.outputs[output]}
            state.journal.task_event("output", record, context)
        if output != ending or task is None:
            outputs.complete(state, record, taskdef, output)
        if task:
            event = "submission failed" if output == "submit-failed" else output
            notices.of_task(state, task, event, f"{output} by request", task.job)
    if ending:
        move(record, f"set-{ending}")
    if task is None:
        if not record.ending and record.state in FINAL:
            _conclude_outside_pool(state, each, taskdef, record)
    elif ending:
        outputs.conclude(state, task)
    else:
        outputs.leave_if_complete(state, task)
    answer.did(each.id, what)


def _conclude_outside_pool(state: State, each: Match, taskdef: TaskDef, record: Record) -> None:
    if outputs.is_complete(record, taskdef):
        record.ending = SET
        set_future_hold(state, record.point, record.name, False)
        if record.flows:
            spawn_parentless(state, taskdef, record.point + 1, record.flows)
    else:
        # Like any incomplete task, it stays in the pool until somebody deals with it.
        task = new_task(each.cycle, taskdef, record.flows)
        # A run in no flow is not one that `new_task` goes on with.
        task.take_run(record)
        spawn(state, each.cycle, task)
        outputs.report_incomplete(state, task)


def _record_for(each: Match, flows: Flows, wait: bool) -> Record:
    """A record of a task outside the pool whose latest run is the one in these flows."""
    record = Record(each.cycle.point, each.cycle.label, each.name, flows)
    run = None
    if known := each.cycle.records.get(each.name):
        run = known.run_in(flows)
        record.follow(known, run)
    if run is None:
        record.flow_wait = wait
    else:
        record.flows, record.ending = run.flows, run.ending
    return record
