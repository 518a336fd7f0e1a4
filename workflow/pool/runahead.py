"""The runahead limit: how far beyond the oldest active point tasks may run."""

from heapq import merge
from itertools import groupby, islice

from workflow.cycling.model import Point, points_of
from workflow.pool import xtriggers
from workflow.pool.membership import unlimit
from workflow.pool.readiness import consider
from workflow.pool.state import State
from workflow.pool.task import Task


def release(state: State, most: int) -> int:
    """Let up to `most` tasks through. Returns how many."""
    if state.history.moved:
        update_limit(state)
    limit = state.runahead_point
    if not state.limited or limit is None:
        return 0
    released = 0
    for point in sorted(point for point in state.limited if point <= limit):
        for task in list(islice(state.limited[point], most - released)):
            released += 1
            let_through(state, task)
    return released


def let_through(state: State, task: Task) -> None:
    unlimit(state, task)
    state.passing_on.append(task)
    xtriggers.watch(state, task)
    consider(state, task)


def update_limit(state: State) -> None:
    history = state.history
    history.moved = False
    if history.active and (base := min(history.active)) != state.controls.base_point:
        state.change(base_point=base)
        _forget_before(state, base)
    work_out_limit(state)


def work_out_limit(state: State) -> None:
    """Changes nothing that is stored, so it also serves a pool that is only read."""
    history = state.history
    if not history.active:
        state.runahead_point = None
        return
    base = min(history.active)
    # A task that waits for a later point must not keep that point from running.
    ahead = (reach for cycle in history.active.values() for reach in cycle.looking_ahead)
    limit = _own_limit(state, base) + max(ahead, default=0)
    stop = state.stop_point
    state.runahead_point = limit if stop is None else min(limit, stop)


def tighten(state: State) -> None:
    """After the limit or the stop point has been changed, put tasks back behind it."""
    update_limit(state)
    limit = state.runahead_point
    for task in state.history.tasks():
        beyond = limit is not None and task.point > limit
        if beyond and task.state == "waiting" and not (task.runahead or task.manual):
            xtriggers.unwatch(state, task)
            task.runahead = True
            state.limited.setdefault(task.point, {})[task] = None
            state.journal.touch(task)
            consider(state, task)


def _own_limit(state: State, base: Point) -> Point:
    setting, sequences = state.definition.runahead_limit, state.definition.sequences
    if isinstance(setting, int):
        if state.counted_limit is None or state.counted_limit[0] != base:
            points = groupby(merge(*(points_of(sequence, base) for sequence in sequences)))
            last = max((point for point, _ in islice(points, setting + 1)), default=base)
            state.counted_limit = (base, last)
        return state.counted_limit[1]
    beyond = setting.after(base) + 1
    latest = (sequence.previous_before(beyond) for sequence in sequences)
    return max([base, *(point for point in latest if point is not None)])


def _forget_before(state: State, base: Point) -> None:
    """Drop broadcasts once the longest recurrence has moved past them."""
    if state.controls.paused or not state.broadcasts:
        return
    longest = 0
    for sequence in state.definition.sequences:
        pair = list(islice(points_of(sequence, state.definition.initial_point), 2))
        longest = max(longest, pair[-1] - pair[0] if pair else 0)
    if expired := state.broadcasts.expire(base - longest):
        cycles = sorted({state.label(found.point) for found in expired if found.point is not None})
        state.journal.event("broadcast", context={"expired": cycles})
