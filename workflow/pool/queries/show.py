"""The view behind `weir show`. Its keys are those of `cylc show --json`, which scripts read."""

from collections.abc import Iterable, Mapping

from workflow.base.errors import WeirError
from workflow.base.states import RunMode
from workflow.base.views import (
    Meta,
    ShownCondition,
    ShownPrerequisite,
    ShownTask,
    ShowView,
    TaskProxy,
)
from workflow.definition.errors import suggestion
from workflow.definition.model import STANDARD_OUTPUTS, Condition, TaskDef, TaskTrigger
from workflow.definition.runtime.urls import fill_url
from workflow.pool.graph.matching import Match
from workflow.pool.model.gate import OVERRIDE_ALL, Gate, item_key
from workflow.pool.model.record import NO_FLOWS, Record
from workflow.pool.model.task import Task
from workflow.pool.parts import Parts

# The loop stands still while this is written, and a family of families squares the count.
MOST_PREREQUISITES = 200_000
_OWN_META = ("title", "description", "URL")


def show(pool: Parts, patterns: Iterable[str], names: Iterable[str]) -> ShowView:
    unmatched: list[tuple[str, str]] = []
    definitions = {}
    for name in names:
        if pool.graph.namespace(name):
            definitions[name] = meta_of(pool, name)
        else:
            unmatched.append(
                (name, suggestion(name, pool.graph.task_names()) or "it is not defined")
            )
    tasks = {}
    room = MOST_PREREQUISITES
    for each in pool.matcher.match(patterns, unmatched):
        tasks[str(each.id)] = shown = _task(pool, each)
        room -= sum(len(prerequisite["conditions"]) for prerequisite in shown["prerequisites"])
        if room < 0 and len(tasks) > 1:
            raise WeirError(
                f"these tasks have over {MOST_PREREQUISITES:,} prerequisites; name fewer of them"
            )
    meta = meta_of(pool, None)
    return {"meta": meta, "definitions": definitions, "tasks": tasks, "unmatched": unmatched}


def meta_of(pool: Parts, name: str | None) -> dict[str, str]:
    """The `[meta]` of a task or family, or of the workflow."""
    if name is None:
        written = pool.graph.definition.meta
    else:
        owner = pool.graph.namespace(name)
        written = owner.settings.meta if owner else {}
    meta = {key: written.get(key) or "" for key in (*_OWN_META, *written)}
    return meta | {"URL": fill_url(meta["URL"], pool.context.workflow_id, name)}


def split_meta(meta: Mapping[str, str]) -> Meta:
    others = {key: value for key, value in meta.items() if key not in _OWN_META}
    return Meta(
        title=meta["title"], description=meta["description"], URL=meta["URL"], userDefined=others
    )


def proxy(pool: Parts, record: Record) -> TaskProxy:
    task = record if isinstance(record, Task) else None
    return {
        "id": f"~{pool.context.user}/{pool.context.workflow_id}//{record.id}",
        "name": record.name,
        "cyclePoint": record.cycle,
        "state": record.state,
        "isHeld": task.held if task else (record.point, record.name) in pool.holds.future,
        "isQueued": bool(task and task.queued),
        "isRunahead": bool(task and task.runahead),
        "flowNums": str(sorted(record.flows)),
    }


def _task(pool: Parts, each: Match) -> ShownTask:
    """In the pool, finished, or yet to spawn."""
    cycle, task = each.cycle, each.task
    taskdef = task.taskdef if task else pool.graph.get(each.name, cycle.point)
    assert taskdef is not None
    record = cycle.records.get(each.name) or Record(cycle.point, cycle.label, each.name, NO_FLOWS)
    if task:
        gates = list(task.gates)
    else:
        flows = record.flows or pool.flows.active()
        dependencies = pool.graph.prerequisites(taskdef, cycle)
        gates = [
            pool.gates.view(one, cycle.point, flows, item=item_key(one, taskdef))
            for one in dependencies
        ]
    needs = list(pool.xtriggers.needs(taskdef, cycle.point))

    def has_come(signature: str) -> bool:
        if task:
            return signature not in task.unsatisfied
        return bool(record.submit) or signature in pool.xtriggers.results

    messages = {**{name: name for name in STANDARD_OUTPUTS}, **taskdef.outputs}
    mode: str = pool.context.mode
    if mode == RunMode.LIVE:
        mode = pool.broadcasts.settings_at(taskdef, cycle.point).run_mode
    prerequisites = [_prerequisite(pool, gate) for gate in gates if not gate.dependency.suicide]
    return {
        **proxy(pool, record),
        "task": {"meta": split_meta(meta_of(pool, each.name))},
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


def _prerequisite(pool: Parts, gate: Gate) -> ShownPrerequisite:
    points = {
        leaf: point for leaf in gate.shape.leaves if (point := gate.points[leaf.offset]) is not None
    }
    leaves = sorted(points, key=lambda leaf: (points[leaf], leaf.task, leaf.output))
    width = len(str(len(leaves) - 1))
    aliases = {leaf: f"{number:0{width}}" for number, leaf in enumerate(leaves)}
    conditions: list[ShownCondition] = []
    for leaf in leaves:
        how = "satisfied naturally" if leaf in gate.seen else "unsatisfied"
        if gate.overrides is OVERRIDE_ALL or (points[leaf], *leaf[:2]) in gate.overrides:
            how = "force satisfied"
        conditions.append(
            {
                "exprAlias": aliases[leaf],
                "taskId": f"{pool.graph.label(points[leaf])}/{leaf.task}",
                "reqState": _message(
                    pool.graph.get(pool.graph.written_name(leaf.task)), leaf.output
                ),
                "message": how,
                "satisfied": leaf in gate.seen,
            }
        )
    expression = _expression(gate.shape.condition, aliases)
    return {"expression": expression, "conditions": conditions, "satisfied": gate.open}


def _message(taskdef: TaskDef | None, output: str) -> str:
    return taskdef.outputs.get(output, output) if taskdef else output


def _expression(condition: Condition, aliases: Mapping[TaskTrigger, str]) -> str:
    if isinstance(condition, TaskTrigger):
        # An offset that leads nowhere counts as satisfied.
        return aliases.get(condition, "True")
    return f" {condition.symbol} ".join(
        _expression(term, aliases)
        if isinstance(term, TaskTrigger)
        else f"({_expression(term, aliases)})"
        for term in condition.terms
    )
