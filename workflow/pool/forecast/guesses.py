"""The lists that producers are taken to make: each like a usual one of those before it."""

from collections.abc import Iterator, Mapping
from itertools import islice

from workflow.base.forecasts import Habits
from workflow.base.states import RunMode
from workflow.cycling.model import Point
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.jobs.lists import made_up_keys
from workflow.pool.model.graph import Graph
from workflow.pool.model.task import Task

CYCLES_SAMPLED = 10


class Guesses:
    def __init__(self, graph: Graph, mode: RunMode, habits: Habits) -> None:
        self._graph = graph
        self._mode = mode
        self._habits = habits
        self._usual: dict[str, Mapping[str, str]] = {}
        # The parameters and points that have been given a list which no job has made.
        self.made_up: set[tuple[str, Point]] = set()

    def list_of(self, producer: Task, parameter: ItemParameter) -> Mapping[str, str]:
        """One that runs again is taken to list the same."""
        if known := self._graph.lists.nearest(parameter, producer.point, producer.flows):
            return known.values
        self.made_up.add((parameter.name, producer.point))
        if parameter.name not in self._usual:
            self._usual[parameter.name] = self._guess(producer, parameter)
        return self._usual[parameter.name]

    def _guess(self, producer: Task, parameter: ItemParameter) -> Mapping[str, str]:
        if self._mode != RunMode.LIVE:
            return dict.fromkeys(made_up_keys(parameter), "")
        points = islice(self._earlier_points(producer), CYCLES_SAMPLED)
        lists = (each for at in points for each in self._graph.lists.of_any_flow(parameter, at))
        if earlier := sorted((each.values for each in lists), key=len):
            return earlier[len(earlier) // 2]
        # An earlier run's items. With none, the estimate says that they have no history.
        readings = map(self._graph.items.task_index.readings, self._habits.successes)
        keys = [key for found in readings for each, key in found if each.parameter is parameter]
        return dict.fromkeys(keys[: parameter.limit] or made_up_keys(parameter), "")

    def _earlier_points(self, producer: Task) -> Iterator[Point]:
        point = producer.point
        while True:
            found = (each.previous_before(point) for each in producer.taskdef.sequences)
            if not (points := [each for each in found if each is not None]):
                return
            yield (point := max(points))
