"""Spawn on demand: what happens when a flow reaches a task.

A flow comes through a parent's output or, for a task with no parents, from the instance before.
It passes through a task once, and merges with any flow that it finds there.
"""

from dataclasses import dataclass
from itertools import islice

from workflow.base.states import FINAL_STATES, TaskState
from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.pool.admission.xtriggers import Xtriggers
from workflow.pool.graph.lifecycle import TaskLifecycle, TaskMove
from workflow.pool.graph.members import Members
from workflow.pool.graph.outputs import Outputs
from workflow.pool.graph.parents import Parents
from workflow.pool.graph.walks import Walks
from workflow.pool.model.cycle import Cycle
from workflow.pool.model.gate import NO_OVERRIDES, Overrides
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.record import Departure, Flows, Record
from workflow.pool.model.task import Task


@dataclass(eq=False)
class Spawner:
    _graph: Graph
    _history: History
    _xtriggers: Xtriggers
    _parents: Parents
    _walks: Walks
    _outputs: Outputs
    _members: Members
    _lifecycle: TaskLifecycle

    def walk(self, most: int) -> int:
        """Reach up to `most` of the children that outputs have led to. Returns how many."""
        if not self._walks:
            return 0
        visited = 0
        for cycle, taskdef, flows in islice(self._walks.targets(), most):
            visited += 1
            if taskdef:
                self.reach(cycle, taskdef, flows)
        return visited

    def reach(self, cycle: Cycle, taskdef: TaskDef, flows: Flows) -> None:
        if self._history.is_pruned(cycle.point):
            self._history.refuse_to_spawn(cycle, taskdef.name)
            return
        known = cycle.records.get(taskdef.name)
        if isinstance(known, Task):
            self._merge(known, flows)
            return
        run = known.run_in(flows) if known else None
        if known and run and run.flow_wait:
            self._outputs.announce_all(taskdef, cycle.point, known.end_flow_wait(run))
        if (run is None or not run.departure) and self._may_spawn(cycle, taskdef, flows):
            self.spawn(cycle, taskdef, flows)

    def spawn(
        self,
        cycle: Cycle,
        taskdef: TaskDef,
        flows: Flows,
        overrides: Overrides = NO_OVERRIDES,
        flow_wait: bool | None = None,
    ) -> Task:
        """It goes on from the outputs that `weir set` has given it in these flows, if any."""
        task = Task(cycle.point, cycle.label, taskdef, flows)
        if known := cycle.records.get(taskdef.name):
            run = known.run_in(flows)
            task.replace(known, run if run and not run.departure else None)
            self._members.set_flows(task, task.flows | flows)
        if overrides:
            self._members.set_overrides(task, overrides)
        if flow_wait is not None:
            task.flow_wait = flow_wait
        return self._admit(cycle, task)

    def spawn_from(self, cycle: Cycle, taskdef: TaskDef, record: Record) -> Task:
        """Bring a record's latest run into the pool as it is."""
        task = Task(cycle.point, cycle.label, taskdef, record.flows)
        task.replace(record, record)
        return self._admit(cycle, task)

    def add_flows(self, task: Task, flows: Flows) -> None:
        if not flows <= task.flows:
            self._members.merge_flows(task, flows)
            task.passed_on = False
            self._outputs.share(task)

    def pass_on(self, task: Task) -> None:
        """Once a task is past the runahead limit, spawn its next instance if no parent will."""
        if task.passed_on or task.runahead:
            return
        if task.state is TaskState.WAITING and self._xtriggers.waits_in_sequence(task):
            return
        task.passed_on = True
        if task.flows and (taskdef := self._graph.get(task.name)):
            self.spawn_parentless(taskdef, task.point + 1, task.flows)

    def restore(self, task: Task) -> None:
        # In any state: under 0.1.0, one that ended without its xtrigger had not passed on.
        task.passed_on = not task.runahead and not self._xtriggers.waits_in_sequence(task)

    def spawn_parentless(self, taskdef: TaskDef, earliest: Point, flows: Flows) -> None:
        """Reach the first instance from `earliest` on that has no parents."""
        if taskdef.key is not None:
            # The next point may have other keys, so the stand-in passes the flow on.
            return
        while (point := self._parents.first_parentless(taskdef, earliest)) is not None:
            cycle = self._history.cycle(point)
            known = cycle.records.get(taskdef.name)
            run = known.run_in(flows) if known else None
            self.reach(cycle, taskdef, flows)
            # One that was completed ahead of time never spawned its own next instance.
            if run is None or run.departure is not Departure.SET:
                return
            earliest = point + 1

    def _admit(self, cycle: Cycle, task: Task) -> Task:
        self._members.admit(cycle, task)
        if task.outputs:
            self._outputs.share(task)
        return task

    def _may_spawn(self, cycle: Cycle, taskdef: TaskDef, flows: Flows) -> bool:
        if cycle.point < self._graph.first_point and 1 in flows:
            return False
        # A suicide trigger can name a task at a point that the task does not have.
        if not self._graph.has(taskdef, cycle):
            return False
        final = self._graph.definition.final_point
        return final is None or not self._parents.any_after(final, taskdef, cycle)

    def _merge(self, task: Task, flows: Flows) -> None:
        dormant = task.flow_wait or not task.flows
        joined = not flows <= task.flows
        task.flow_wait = False
        self.add_flows(task, flows)
        if joined and task.state in FINAL_STATES:
            # It ended incomplete, and the new flow runs it again.
            self._lifecycle.move(TaskMove.RERUN, task)
        elif dormant:
            self._outputs.announce_all(task.taskdef, task.point, task)
