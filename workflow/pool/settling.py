"""Following a change through to its end: spawning, timers, the runahead limit and the queues.

Each kind of work waits for those before it, so a task is never launched while something that has
already happened could still remove it, expire it or merge a flow into it.
"""

from collections.abc import Callable
from typing import Any

from platforms.wording import utc_text
from workflow.pool import ending, grants, launching, notices, outputs, progress, runahead, xtriggers
from workflow.pool.readiness import consider
from workflow.pool.spawning import pass_on, walk
from workflow.pool.state import State
from workflow.pool.task import Task

# A step visits about this many tasks and then lets commands in, however much is left to do.
BUDGET = 2000


def settle(state: State, launch: bool = True) -> bool:
    """Returns True if the budget ran out first."""
    left = BUDGET
    while True:
        _finish_small_work(state)
        if left <= 0:
            return True
        done = walk(state, left) or _fire_timers(state, left) or runahead.release(state, left)
        if not done and not (state.suicides or state.passing_on):
            xtriggers.forget_unneeded(state)
            done = launch and (grants.take_answers(state, left) or launching.release(state, left))
        if not done and not (state.suicides or state.passing_on):
            return False
        left -= done


def finish_walks(state: State) -> None:
    """Before a restart applies an edit, which a half-done walk would contradict."""
    while walk(state, BUDGET):
        _finish_small_work(state)


def _finish_small_work(state: State) -> None:
    while state.suicides or state.passing_on:
        while state.suicides:
            outputs.commit_suicide(state, state.suicides.popleft())
        while state.passing_on:
            pass_on(state, state.passing_on.popleft())


def _fire_timers(state: State, most: int) -> int:
    fired = 0
    while fired < most and (due := state.timers.pop_due(state.now)):
        fired += 1
        _ON_TIMER[due[0]](state, due[1])
    return fired


def _retry_is_due(state: State, task: Task) -> None:
    task.retry_at = None
    state.journal.touch(task)
    consider(state, task)


def _is_late(state: State, task: Task) -> None:
    task.late = True
    note = f"late (late-time={utc_text(_late_time(state, task))})"
    state.journal.touch(task)
    state.journal.exception(task, "late", "warning", note)
    notices.of_task(state, task, "late", note)


def _late_time(state: State, task: Task) -> float:
    offset = state.runtime(task)["events"]["late offset"] or 0.0
    return float(state.definition.cycling.wall_time(task.point) + offset)


def _stop_time_has_come(state: State, _: None) -> None:
    state.change(stop_time=None)
    state.begin_stop("clean", "its stop time has come")


_ON_TIMER: dict[str, Callable[[State, Any], None]] = {
    "retry": _retry_is_due,
    "expire": outputs.expire,
    "late": _is_late,
    "xtrigger": xtriggers.on_timer,
    "simulated end": launching.end_simulated,
    "submission timeout": lambda state, job: progress.time_out(state, job, "submission timeout"),
    "execution timeout": lambda state, job: progress.time_out(state, job, "execution timeout"),
    "workflow timeout": lambda state, _: ending.time_out(state, "workflow timeout"),
    "stall timeout": lambda state, _: ending.time_out(state, "stall timeout"),
    "inactivity timeout": lambda state, _: ending.time_out(state, "inactivity timeout"),
    # Its being gone is what lets a finished run end.
    "restart timeout": lambda state, _: None,
    "stop time": _stop_time_has_come,
}
