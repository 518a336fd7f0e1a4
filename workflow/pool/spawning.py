"""Spawn on demand: what happens when a flow reaches a task.

A flow comes through a parent's output or, for a task with no parents, from the instance before.
It passes through a task once, and merges with any flow that it finds there.
"""

from itertools import islice

from workflow.cycling.model import Point
from workflow.definition.model import Dependency, TaskDef
from workflow.pool import xtriggers
from workflow.pool.history import Cycle
from workflow.pool.lifecycle import FINAL, move
from workflow.pool.membership import admit, flows_context, resubscribe, set_timers
from workflow.pool.readiness import consider
from workflow.pool.state import State
from workflow.pool.task import SET, Flows, Task
from workflow.pool.walks import announce_all, next_point, share_outputs


def reach(state: State, cycle: Cycle, taskdef: TaskDef, flows: Flows) -> None:
    known = cycle.records.get(taskdef.name)
    if isinstance(known, Task):
        merge(state, known, flows)
        return
    run = known.run_in(flows) if known else None
    if known and run and run.flow_wait:
        run.flow_wait = False
        state.journal.touch(known)
        announce_all(state, taskdef, cycle.point, run)
    if (run is None or not run.ending) and may_spawn(state, cycle, taskdef, flows):
        spawn(state, cycle, new_task(cycle, taskdef, flows))


def spawn(state: State, cycle: Cycle, task: Task) -> None:
    admit(state, cycle, task)
    if task.outputs:
        share_outputs(state, task)


def new_task(cycle: Cycle, taskdef: TaskDef, flows: Flows) -> Task:
    """It goes on from the outputs that `weir set` has given it in these flows, if any."""
    task = Task(cycle.point, cycle.label, taskdef, flows)
    if (known := cycle.records.get(taskdef.name)) is not None:
        run = known.run_in(flows)
        task.follow(known, run if run and not run.ending else None)
    return task


def may_spawn(state: State, cycle: Cycle, taskdef: TaskDef, flows: Flows) -> bool:
    point = cycle.point
    if point < state.start_point and 1 in flows:
        return False
    # A suicide trigger can name a task at a point that the task does not have.
    if not state.in_graph(taskdef, cycle):
        return False
    final = state.definition.final_point
    return final is None or not looks_beyond(state, cycle, taskdef, final)


def looks_beyond(state: State, cycle: Cycle, taskdef: TaskDef, last: Point) -> bool:
    """Whether the task has a prerequisite after the last point that will run."""
    return any(
        (upstream := offset.upstream(cycle.point)) is not None and upstream > last
        for dependency in taskdef.dependencies
        if not dependency.suicide and cycle.is_on(dependency.sequence)
        for offset in state.gates.shape(dependency).offsets
        if offset is not None and offset.absolute is None
    )


def merge(state: State, task: Task, flows: Flows) -> None:
    """Bring flows to a task in the pool."""
    dormant = task.flow_wait or not task.flows
    if flows <= task.flows and not dormant:
        return
    joined = not flows <= task.flows
    task.flow_wait = False
    if joined:
        add_flows(state, task, flows)
    state.journal.touch(task)
    if joined and task.state in FINAL:
        # It ended incomplete, and the new flow runs it again.
        move(task, "rerun")
        set_timers(state, task)
        xtriggers.watch(state, task)
    elif dormant:
        announce_all(state, task.taskdef, task.point, task)
    consider(state, task)


def add_flows(state: State, task: Task, flows: Flows) -> None:
    if flows <= task.flows:
        return
    task.flows |= flows
    state.journal.task_event("merge", task, flows_context(task.flows))
    resubscribe(state, task)
    if task.passed_on:
        task.passed_on = False
        state.passing_on.append(task)
    share_outputs(state, task)


def walk(state: State, most: int) -> int:
    """Go on with the walks, for up to `most` targets. Returns how many it visited."""
    visited = 0
    tasks = state.definition.tasks
    while state.walks and visited < most:
        current = state.walks[0]
        cycle = state.history.cycle(current.point)
        for name in islice(current.targets, most - visited):
            visited += 1
            reach(state, cycle, tasks[name], current.flows)
        if visited < most and not next_point(state, current):
            state.walks.popleft()
    return visited


def pass_on(state: State, task: Task) -> None:
    """Spawn the task's next instance, if no parent will."""
    if task.passed_on or xtriggers.waits_in_sequence(state, task):
        return
    task.passed_on = True
    taskdef = state.definition.tasks.get(task.name)
    if taskdef is not None and task.flows:
        spawn_parentless(state, taskdef, task.point + 1, task.flows)


def spawn_parentless(state: State, taskdef: TaskDef, earliest: Point, flows: Flows) -> None:
    """Reach the first instance from `earliest` on that has no parents."""
    while (point := first_parentless(state, taskdef, earliest)) is not None:
        cycle = state.history.cycle(point)
        known = cycle.records.get(taskdef.name)
        run = known.run_in(flows) if known else None
        reach(state, cycle, taskdef, flows)
        # One that was completed ahead of time never spawned its own next instance.
        if run is None or run.ending != SET:
            return
        earliest = point + 1


def first_parentless(state: State, taskdef: TaskDef, earliest: Point) -> Point | None:
    """However far off it is. None only if the task has parents at all of its later points."""
    gates, spawning = state.gates, _spawning(taskdef)
    # From one of these ends to the next, each dependency has a parent everywhere or nowhere.
    ends = sorted([t - 1 for each in spawning for t in gates.turning_points(each) if t > earliest])
    first = earliest
    for last in (*ends, None):
        covers = [each.sequence for each in spawning if gates.has_parent(each, first)]
        found = None
        for sequence in taskdef.sequences:
            point = sequence.first_outside(covers, first, last)
            if point is not None and (found is None or point < found):
                found = point
        if found is not None or last is None:
            break
        first = last + 1
    return found


def is_parentless(state: State, taskdef: TaskDef, point: Point) -> bool:
    """No output will spawn it: its parents, if any, are absolute or from before the start."""
    return not any(
        point in dependency.sequence and state.gates.has_parent(dependency, point)
        for dependency in _spawning(taskdef)
    )


def _spawning(taskdef: TaskDef) -> list[Dependency]:
    # A sequential task's previous instance holds it back, but is not needed to spawn it.
    return [each for each in taskdef.dependencies if not (each.suicide or each.implicit)]
