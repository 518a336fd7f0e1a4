"""Announcing an output: gates hear at once, and its children are left to be spawned in turn."""

from collections.abc import Iterator
from dataclasses import dataclass

from workflow.cycling.model import Point
from workflow.definition.model import Dependency, TaskDef, Trigger
from workflow.pool.membership import is_doomed
from workflow.pool.readiness import consider
from workflow.pool.state import State
from workflow.pool.task import Flows, Run, Task


@dataclass(slots=True)
class Walk:
    """The targets of one dependency at one point, which some flows have yet to reach."""

    # The output that led here, which is what a restart needs in order to walk again.
    source: tuple[Point, str, str]
    flows: Flows
    point: Point
    targets: Iterator[str]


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
    for dependency, child_point in children_of(state, taskdef, point, output):
        if len(dependency.targets) > 1:
            # Of the N outputs that lead to M targets, only the first need visit them.
            walked = state.history.cycle(child_point).walked
            if (dependency, flows) in walked:
                continue
            walked.add((dependency, flows))
        source = (point, taskdef.name, output)
        state.walks.append(Walk(source, flows, child_point, iter(dependency.targets)))


def children_of(
    state: State, taskdef: TaskDef, point: Point, output: str
) -> Iterator[tuple[Dependency, Point]]:
    """The dependencies that this output spawns the targets of, and where."""
    for dependency, offset in taskdef.children.get(output, ()):
        sequence = dependency.sequence
        if offset is None:
            if state.history.cycle(point).is_on(sequence):
                yield dependency, point
            continue
        if offset.absolute is None:
            child = offset.downstream(point)
        else:
            # Later instances spawn as parentless tasks do.
            child = sequence.first_from(state.start_point) if offset.absolute == point else None
        if child is not None and child in sequence:
            yield dependency, child


def forget_walks(state: State) -> None:
    """After a command that may have made a task able to spawn again."""
    for cycle in state.history.loaded():
        cycle.walked.clear()
