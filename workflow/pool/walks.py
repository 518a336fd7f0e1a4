"""Announcing an output: gates hear at once, and its children are left to be spawned in turn."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from workflow.cycling.model import Point, points_of
from workflow.cycling.offsets import downstream
from workflow.definition.model import Dependency, TaskDef, Trigger
from workflow.pool.membership import is_doomed
from workflow.pool.readiness import consider
from workflow.pool.state import State
from workflow.pool.task import Flows, Run, Task


@dataclass(slots=True)
class Walk:
    """The targets of one dependency, at the points where an output leads some flows to them."""

    # The output that led here, which is what a restart needs in order to walk again.
    source: tuple[Point, str, str]
    flows: Flows
    dependency: Dependency
    # Taken one at a time, since one output of `a[--0101] => b` has a year of children.
    later_points: Iterator[Point]
    point: Point = field(init=False)
    targets: Iterator[str] = field(init=False)


def announce(state: State, taskdef: TaskDef, point: Point, run: Run, output: str) -> None:
    if run.flows and not run.flow_wait:
        tell_gates(state, taskdef, point, run, output)
        plan_walks(state, taskdef, point, output, run.flows)


def announce_all(state: State, taskdef: TaskDef, point: Point, run: Run) -> None:
    for output in sorted(run.outputs):
        announce(state, taskdef, point, run, output)


def tell_gates(state: State, taskdef: TaskDef, point: Point, run: Run, output: str) -> None:
    for dependency, offset in taskdef.children.get(output, ()):
        leaf = Trigger(taskdef.name, output, offset)
        for gate in state.gates.signal(dependency, point, leaf, run):
            for task in gate.subscribers:
                if not dependency.suicide:
                    task.closed_gates -= 1
                    if not task.closed_gates:
                        consider(state, task)
                elif is_doomed(task):
                    state.suicides.append(task)


def share_outputs(state: State, task: Task) -> None:
    """The outputs that a task already has now belong to the flows that it has gained, too."""
    for output in sorted(task.outputs):
        tell_gates(state, task.taskdef, task.point, task, output)


def plan_walks(state: State, taskdef: TaskDef, point: Point, output: str, flows: Flows) -> None:
    for dependency, points in children_of(state, taskdef, point, output):
        walk = Walk((point, taskdef.name, output), flows, dependency, points)
        if next_point(state, walk):
            state.walks.append(walk)


def next_point(state: State, walk: Walk) -> bool:
    """Move a walk on to the next point whose targets it must visit. False if there is none."""
    dependency = walk.dependency
    for point in walk.later_points:
        if len(dependency.targets) > 1:
            # Of the N outputs that lead to M targets, only the first need visit them.
            walked = state.history.cycle(point).walked
            if (dependency, walk.flows) in walked:
                continue
            walked.add((dependency, walk.flows))
        walk.point, walk.targets = point, iter(dependency.targets)
        return True
    return False


def children_of(
    state: State, taskdef: TaskDef, point: Point, output: str
) -> Iterator[tuple[Dependency, Iterator[Point]]]:
    """The dependencies that this output spawns the targets of, and at which points."""
    for dependency, offset in taskdef.children.get(output, ()):
        sequence = dependency.sequence
        if offset is None:
            if state.history.cycle(point).is_on(sequence):
                yield dependency, iter((point,))
        elif offset.absolute is None:
            yield dependency, downstream(offset, point, sequence)
        elif offset.absolute == point:
            # Later instances spawn as parentless tasks do.
            yield dependency, islice(points_of(sequence, state.start_point), 1)


def forget_walks(state: State) -> None:
    """After a command that may have made a task able to spawn again."""
    for cycle in state.history.loaded():
        cycle.walked.clear()
