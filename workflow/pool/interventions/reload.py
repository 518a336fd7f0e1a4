"""Reload: every task keeps its identity and gets its new TaskDef, in one step.

Gates, queues and timers are built again from the tasks and their history, as at a restart. Jobs
keep their frozen specs, so nothing is drained or paused.
"""

from dataclasses import replace

from workflow.base.errors import WeirError
from workflow.definition.changes import compare
from workflow.definition.model import Completion, Definition, TaskDef
from workflow.pool import allocs, outputs, progress, runahead, xtriggers
from workflow.pool.answers import Answer
from workflow.pool.gates import Gates
from workflow.pool.interventions.catch_up import catch_up
from workflow.pool.interventions.holds import hold_after
from workflow.pool.lifecycle import FINAL
from workflow.pool.membership import cancel_timers, dismiss, hook_up, refill_gates
from workflow.pool.model.messages import Reload
from workflow.pool.queues import Queues
from workflow.pool.readiness import consider
from workflow.pool.state import State
from workflow.pool.task import NOTHING, ORPHANED, Task

_ANY_END = Completion("succeeded")


def reload(state: State, command: Reload, answer: Answer) -> None:
    old, new, version = state.definition, command.definition, state.controls.version
    if command.check_version not in (None, version):
        raise WeirError(
            f"the definition is at version {version}, not {command.check_version}"
            "\n  someone has reloaded it since; look at `weir plan` again"
        )
    _check_same_timeline(old, new)
    changes = compare(old, new)
    state.change(version=version + 1)
    state.journal.definition = new
    state.journal.definition_version = version + 1
    summary = {"added": changes.added, "removed": changes.removed, "changed": changes.changed}
    counts = {name: len(tasks) for name, tasks in summary.items()}
    state.journal.event("reload", context={"version": version + 1, **counts})
    answer.data |= {"version": version + 1, **{name: list(v) for name, v in summary.items()}}
    answer.notes.append(f"the definition is now at version {version + 1}")

    points, flows = sorted(state.history.active), state.active_flows()
    stop_point = state.stop_point
    tasks = list(state.history.tasks())
    _swap(state, new, tasks)
    changed = set(changes.changed)
    for task in tasks:
        if not task.job and state.is_orphan(task):
            dismiss(state, task, ORPHANED, pass_on=False).flows = NOTHING
            answer.did(task.id, "dropped, since it is no longer in the graph")
        elif task.job and state.is_orphan(task):
            answer.left(task.id, f"no longer in the graph, but its job {task.submit:02d} goes on")
        elif task.name in changed:
            answer.changed[task.id] = None
            if task.state in FINAL:
                outputs.leave_if_complete(state, task)
    if any(task.ending == ORPHANED and task.outputs for task in tasks):
        refill_gates(state)
    catch_up(state, old, (*changes.added, *changes.changed), points, flows, answer)
    allocs.revise(state)
    if new.hold_point != old.hold_point and state.controls.hold_point == old.hold_point:
        state.change(hold_point=None)
        if new.hold_point is not None:
            hold_after(state, new.hold_point)
    if new.runahead_limit != old.runahead_limit or state.stop_point != stop_point:
        runahead.tighten(state)


def orphan_taskdef(definition: Definition, name: str) -> TaskDef:
    """For a task that has left the graph while its job is live."""
    runtime = definition.namespaces["root"].runtime
    required = frozenset({"succeeded"})
    return TaskDef(name, runtime, ("root",), ("root",), {}, (), (), {}, {}, required, _ANY_END)


def _check_same_timeline(old: Definition, new: Definition) -> None:
    """Task IDs are made of points, so these cannot change under a run."""
    before, after = old.cycling, new.cycling
    probe = old.initial_point
    if before.mode != after.mode:
        what = f"cycling mode, from {before.mode} to {after.mode}"
    elif before.format_point(probe) != after.format_point(probe):
        what = "time zone or format of cycle points"
    elif old.initial_point != new.initial_point:
        what = f"initial cycle point, which is {before.format_point(probe)}"
    else:
        return
    raise WeirError(f"a run cannot change its {what}\n  undo that edit, or install a new run")


def _swap(state: State, new: Definition, tasks: list[Task]) -> None:
    queued = [task for queue in state.queues.by_name.values() for task in queue.waiting()]
    for task in tasks:
        xtriggers.unwatch(state, task)
        cancel_timers(state, task)
        task.taskdef = new.tasks.get(task.name) or _orphaned(task.taskdef)
    for cycle in state.history.loaded():
        cycle.forget_definition()
    state.definition = new
    state.gates = Gates(state.history, new.initial_point, state.start_point)
    state.queues = Queues(new.queues)
    state.counted_limit, state.history.moved = None, True
    for task in tasks:
        if task.queue is not None and not task.queued:
            task.queue = None
            state.queues.occupy(task)
    for task in queued:
        state.queues.join(task, state.runtime(task)["priority"])
    for task in tasks:
        hook_up(state, state.history.cycle(task.point), task)
        consider(state, task)
        if task.job:
            progress.set_timeout(state, task.job)
        if not (task.passed_on or task.runahead):
            state.passing_on.append(task)


def _orphaned(taskdef: TaskDef) -> TaskDef:
    return replace(
        taskdef, sequences=(), dependencies=(), children={}, xtriggers=(), external_triggers=()
    )
