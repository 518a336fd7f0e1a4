"""A flow that has not passed through a producer goes by a list that another has made."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from workflow.cycling.model import Point
from workflow.definition.model import TaskDef
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.graph.gates import Gates
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.record import Flows, wake


@dataclass(eq=False)
class Borrowing:
    _graph: Graph
    _history: History
    _gates: Gates
    # Until `FanOut` has looked there for items that were triggered by another flow's list.
    lent: list[tuple[ItemParameter, Point]] = field(default_factory=list)

    def for_follower(self, taskdef: TaskDef, point: Point, flows: Flows) -> None:
        """The flows have got as far as this task, so they are past any producer that it follows."""
        items = self._graph.definition.items
        for parameter in items.follows.get(taskdef.written_name, ()) if items else ():
            self.borrow(parameter, point, flows)

    def borrow(self, parameter: ItemParameter, point: Point, flows: Flows) -> None:
        """For those of the flows that have no list at the point."""
        lists = self._graph.lists
        lacking = flows.difference(lists.by_flow(parameter, point))
        if lacking and (items := lists.nearest(parameter, point, flows)):
            lists.put(parameter, point, lacking, replace(items, borrowed=True))
            if parameter.offset:
                self.lent.append((parameter, point))
            self._gates.follow_list(parameter, point)
            self.wake_stand_ins(parameter, point)

    def wake_stand_ins(self, parameter: ItemParameter, point: Point) -> None:
        for template in self._graph.items.tasks[parameter.name]:
            if task := self._history.task(point, template.name):
                wake(task)
