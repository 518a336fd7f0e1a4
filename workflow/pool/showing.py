"""The view behind `weir show`. Its keys are those of `cylc show --json`, which scripts read."""

from collections.abc import Mapping
from typing import Any

from workflow.base.errors import WeirError
from workflow.definition.errors import suggestion
from workflow.definition.model import STANDARD_OUTPUTS, Condition, TaskDef, Trigger
from workflow.definition.runtime.urls import fill_url
from workflow.pool.gates import Gate
from workflow.pool.matching import Match, match
from workflow.pool.state import State
from workflow.pool.task import EVERYTHING, NOTHING, Record, Task
from workflow.pool.xtriggers import needs_of

Json = dict[str, Any]

# The loop stands still while this is written, and a family of families squares the count.
MOST_PREREQUISITES = 200_000
_OWN_META = ("title", "description", "URL")


def show(state: State, patterns: list[str], names: list[str]) -> Json:
    definition = state.definition
    unmatched: list[tuple[str, str]] = []
    definitions = {}
    for name in names:
        if name in definition.tasks or name in definition.namespaces:
            definitions[name] = meta_of(state, name)
        else:
            unmatched.append((name, suggestion(name, definition.tasks) or "it is not defined"))
    tasks = {}
    room = MOST_PREREQUISITES
    for each in match(state, patterns, unmatched):
        tasks[each.id] = shown = _task(state, each)
        room -= sum(len(prerequisite["conditions"]) for prerequisite in shown["prerequisites"])
        if room < 0 and len(tasks) > 1:
            raise WeirError(
                f"these tasks have over {MOST_PREREQUISITES:,} prerequisites; name fewer of them"
            )
    meta = meta_of(state, None)
    return {"meta": meta, "definitions": definitions, "tasks": tasks, "unmatched": unmatched}


def meta_of(state: State, name: str | None) -> dict[str, str]:
    """The `[meta]` of a task or family, or of the workflow."""
    definition = state.definition
    if name is None:
        written = definition.settings["meta"]
    else:
        owner = definition.tasks.get(name) or definition.namespaces.get(name)
        written = owner.runtime["meta"] if owner else {}
    meta = {key: written.get(key) or "" for key in (*_OWN_META, *written)}
    return meta | {"URL": fill_url(meta["URL"], state.context.workflow_id, name)}


def split_meta(meta: Mapping[str, str]) -> Json:
    others = {key: value for key, value in meta.items() if key not in _OWN_META}
    return {**{key: meta[key] for key in _OWN_META}, "userDefined": others}


def proxy(state: State, record: Record) -> Json:
    task = record if isinstance(record, Task) else None
    return {
        "id": f"~{state.context.user}/{state.context.workflow_id}//{record.id}",
        "name": record.name,
        "cyclePoint": record.cycle,
        "state": record.state,
        "isHeld": task.held if task else (record.point, record.name) in state.future_holds,
        "isQueued": bool(task and task.queued),
        "isRunahead": bool(task and task.runahead),
        "flowNums": str(sorted(record.flows)),
    }


def _task(state: State, each: Match) -> Json:
    """In the pool, finished, or yet to spawn."""
    cycle, task = each.cycle, each.task
    taskdef = task.taskdef if task else state.definition.tasks.get(each.name)
    assert taskdef is not None
    record = cycle.records.get(each.name) or Record(cycle.point, cycle.label, each.name, NOTHING)
    if task:
        gates = list(task.gates)
    else:
        flows = record.flows or state.active_flows()
        dependencies = [one for one in taskdef.dependencies if cycle.is_on(one.sequence)]
        gates = [state.gates.view(one, cycle.point, flows) for one in dependencies]
    needs = list(needs_of(state, task or Task(cycle.point, cycle.label, taskdef, record.flows)))

    def has_come(signature: str) -> bool:
        if task:
            return signature not in task.unsatisfied
        return bool(record.submit) or signature in state.xtrigger_results

    messages = {**{name: name for name in STANDARD_OUTPUTS}, **taskdef.outputs}
    mode = state.context.mode
    if mode == "live":
        mode = state.broadcasts.runtime(taskdef, cycle.point)["run mode"] or mode
    prerequisites = [_prerequisite(state, gate) for gate in gates if not gate.dependency.suicide]
    return {
        **proxy(state, record),
        "task": {"meta": split_meta(meta_of(state, each.name))},
        "prerequisites": [one for one in prerequisites if one["conditions"]],
        "outputs": [
            {"label": label, "message": message, "satisfied": label in record.outputs}
            for label, message in messages.items()
        ],
        "externalTriggers": [
            {"id": need.message, "label": "", "message": "", "satisfied": has_come(need.signature)}
            for need in needs
            if need.message is not None
        ],
        "xtriggers": [
            {"id": need.signature, "label": need.label, "satisfied": has_come(need.signature)}
            for need in needs
            if need.message is None
        ],
        "runtime": {"completion": taskdef.completion.text, "runMode": mode.title()},
        "isComplete": taskdef.completion.is_met(record.outputs),
    }


def _prerequisite(state: State, gate: Gate) -> Json:
    points = {
        leaf: point for leaf in gate.shape.leaves if (point := gate.points[leaf.offset]) is not None
    }
    leaves = sorted(points, key=lambda leaf: (points[leaf], leaf.task, leaf.output))
    width = len(str(len(leaves) - 1))
    aliases = {leaf: f"{number:0{width}}" for number, leaf in enumerate(leaves)}
    conditions = []
    for leaf in leaves:
        how = "satisfied naturally" if leaf in gate.seen else "unsatisfied"
        if gate.overrides is EVERYTHING or (points[leaf], *leaf[:2]) in gate.overrides:
            how = "force satisfied"
        conditions.append(
            {
                "exprAlias": aliases[leaf],
                "taskId": f"{state.label(points[leaf])}/{leaf.task}",
                "reqState": _message(state.definition.tasks.get(leaf.task), leaf.output),
                "message": how,
                "satisfied": leaf in gate.seen,
            }
        )
    expression = _expression(gate.dependency.condition, aliases)
    return {"expression": expression, "conditions": conditions, "satisfied": gate.open}


def _message(taskdef: TaskDef | None, output: str) -> str:
    return taskdef.outputs.get(output, output) if taskdef else output


def _expression(condition: Condition, aliases: Mapping[Trigger, str]) -> str:
    if isinstance(condition, Trigger):
        # An offset that leads nowhere counts as satisfied.
        return aliases.get(condition, "True")
    return f" {condition.symbol} ".join(
        _expression(term, aliases)
        if isinstance(term, Trigger)
        else f"({_expression(term, aliases)})"
        for term in condition.terms
    )
