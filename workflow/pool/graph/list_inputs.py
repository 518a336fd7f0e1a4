"""The gates that were spelt out from each list, and whether a list counts for them."""

from __future__ import annotations

from workflow.base.states import FINAL_STATES
from workflow.cycling.model import Point
from workflow.definition.model import TaskTrigger
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.model.gate import OVERRIDE_ALL, Gate
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.lists import origin_of
from workflow.pool.model.record import Flows
from workflow.pool.model.task import Task


class ListInputs:
    def __init__(self, graph: Graph, history: History) -> None:
        self._graph = graph
        self._history = history
        # By parameter, and the point at which its producer runs.
        self._readers: dict[tuple[str, Point], dict[Gate, None]] = {}

    def add(self, gate: Gate) -> None:
        for key in _keys(gate):
            self._readers.setdefault(key, {})[gate] = None

    def remove(self, gate: Gate) -> None:
        for key in _keys(gate):
            del self._readers[key][gate]
            if not self._readers[key]:
                del self._readers[key]

    def readers(self, parameter: ItemParameter, point: Point) -> list[Gate]:
        return list(self._readers.get((parameter.name, origin_of(parameter, point)), ()))

    def has_come(self, gate: Gate, leaf: TaskTrigger) -> bool:
        """A single override cannot stand for a list, since that decides the other inputs."""
        return gate.overrides is OVERRIDE_ALL or all(
            self.counts(each.parameter, each.point, gate.flows)
            for each in gate.shape.lists
            if each.leaf == leaf
        )

    def counts(self, parameter: ItemParameter, point: Point, flows: Flows) -> bool:
        """Whether the flows have a list, and its producer is not about to make another."""
        items = self._graph.lists.in_force(parameter, point, flows)
        if items is None or self._graph.lists.is_dropping(parameter, point):
            return False
        producer = self._history.record(origin_of(parameter, point), parameter.producer)
        runs_again = isinstance(producer, Task) and producer.state not in FINAL_STATES
        if producer and runs_again and not flows.isdisjoint(producer.flows):
            return False
        if items.borrowed and not parameter.offset:
            return True
        return any(
            "succeeded" in run.outputs
            and not run.flow_wait
            and (run.flows if parameter.offset else run.flows & flows)
            for run in (producer.runs() if producer else ())
        )


def _keys(gate: Gate) -> set[tuple[str, Point]]:
    return {
        (each.parameter.name, origin_of(each.parameter, each.point)) for each in gate.shape.lists
    }
