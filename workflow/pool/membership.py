"""Entering and leaving the pool: what a task is hooked up to, and unhooked from."""

from functools import lru_cache

from workflow.pool import xtriggers
from workflow.pool.history import Cycle
from workflow.pool.model.codec import encode
from workflow.pool.readiness import consider, set_future_hold, stand_down
from workflow.pool.state import State
from workflow.pool.task import COMPLETE, Flows, Record, Task

_TIMERS = ("retry", "expire", "late")


@lru_cache(maxsize=1024)
def flows_context(flows: Flows) -> str:
    return encode({"flows": sorted(flows)})


def admit(state: State, cycle: Cycle, task: Task) -> None:
    """Every task enters behind the runahead limit, unless it was triggered."""
    journal = state.journal
    state.history.put(cycle, task)
    journal.task_event("spawn", task, flows_context(task.flows))
    hold_point = state.controls.hold_point
    if state.future_holds and set_future_hold(state, task.point, task.name, False):
        task.held = True
    elif hold_point is not None and task.point > hold_point:
        task.held = True
        journal.task_event("hold", task)
    hook_up(state, cycle, task)
    consider(state, task)


def hook_up(state: State, cycle: Cycle, task: Task) -> None:
    """Connect a task to its gates, xtriggers and timers, as its definition has them now."""
    subscribe(state, cycle, task)
    xtriggers.list_needs(state, task)
    if task.runahead:
        state.limited.setdefault(task.point, {})[task] = None
    else:
        xtriggers.watch(state, task)
    set_timers(state, task)


def subscribe(state: State, cycle: Cycle, task: Task) -> None:
    state.gates.subscribe(cycle, task)
    if is_doomed(task):
        state.suicides.append(task)


def resubscribe(state: State, task: Task) -> None:
    """After a change to the task's flows or overrides."""
    cycle = state.history.cycle(task.point)
    state.gates.unsubscribe(cycle, task)
    subscribe(state, cycle, task)
    state.journal.touch(task)


def refill_gates(state: State) -> None:
    """After outputs have been taken out of their flows."""
    for cycle in state.history.loaded():
        for gate in list(cycle.gates.values()):
            if state.gates.refill(gate):
                for task in gate.subscribers:
                    consider(state, task)


def is_doomed(task: Task) -> bool:
    """Suicide triggers combine like any others: all of them must be met."""
    doomed = False
    for gate in task.gates:
        if gate.dependency.suicide:
            if not gate.open:
                return False
            doomed = True
    return doomed


def set_timers(state: State, task: Task) -> None:
    if task.state != "waiting":
        return
    timers, cycling = state.timers, state.definition.cycling
    if task.retry_at is not None:
        timers.set("retry", task, task.retry_at)
    if (offset := task.taskdef.expire_offset) is not None:
        timers.set("expire", task, cycling.wall_time(offset.after(task.point)))
    late_offset = state.runtime(task)["events"]["late offset"]
    if late_offset is not None and not task.late and cycling.mode == "gregorian":
        timers.set("late", task, cycling.wall_time(task.point) + late_offset)


def cancel_timers(state: State, task: Task) -> None:
    if state.timers:
        for kind in _TIMERS:
            state.timers.cancel(kind, task)


def unlimit(state: State, task: Task) -> None:
    """Take a task from behind the runahead limit."""
    if task.runahead:
        task.runahead = False
        waiting = state.limited[task.point]
        del waiting[task]
        if not waiting:
            del state.limited[task.point]
        state.journal.touch(task)


def stop_waiting(state: State, task: Task) -> None:
    """The task will get no job, or no more of the job that it has, which stays tracked."""
    if task.job is not None:
        state.detach(task.job)
    stand_down(state, task)
    xtriggers.unwatch(state, task)
    cancel_timers(state, task)
    task.manual = task.forced = False
    task.retry_at, task.request = None, None


def dismiss(state: State, task: Task, ending: str, pass_on: bool = True) -> Record:
    cycle = state.history.cycle(task.point)
    stop_waiting(state, task)
    unlimit(state, task)
    state.gates.unsubscribe(cycle, task)
    state.hopeful.discard(task)
    task.ending = ending
    xtriggers.set_needs(state, task, ())
    if not pass_on:
        task.passed_on = True
    elif not task.passed_on:
        state.passing_on.append(task)
    record = task.as_record()
    state.history.put(cycle, record)
    if ending != COMPLETE:
        state.journal.task_event("remove", record, {"why": ending})
    return record
