"""The lists that producers have made. Each belongs to one parameter, cycle point and flow."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from operator import attrgetter

from workflow.cycling.model import Point
from workflow.definition.items.lists import from_text
from workflow.definition.text.item_names import ItemParameter
from workflow.pool.model.facts import StoredFields, stored
from workflow.pool.model.history import History
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Flows
from workflow.pool.model.rows import ListRow


class Lists(StoredFields):
    """A list that serves the whole run is copied to each point as its items come due there.

    So a point that is over keeps the list that it ran with, whatever is listed later.
    """

    # Keys that have left a list, and whose items have yet to: parameter, point, flows and keys.
    dropping: list[tuple[str, Point, list[int], list[str | None]]] | None = stored()

    def __init__(self, journal: Journal, history: History) -> None:
        super().__init__(journal)
        self._history = history

    def by_flow(self, parameter: ItemParameter, point: Point) -> Mapping[int, ItemList]:
        return self._at(point).get(parameter.name, {})

    def own(self, parameter: ItemParameter, point: Point, flows: Flows) -> ItemList | None:
        """The newest that any of these flows has at the point."""
        lists = self.by_flow(parameter, point)
        return _newest(lists[flow] for flow in sorted(flows) if flow in lists)

    def nearest(self, parameter: ItemParameter, point: Point, flows: Flows) -> ItemList | None:
        """Their own, or else the one that they would borrow."""
        origin = origin_of(parameter, point)
        return (
            self.own(parameter, point, flows)
            or self.own(parameter, origin, flows)
            or _newest(self.by_flow(parameter, point).values())
            or _newest(self.by_flow(parameter, origin).values())
        )

    def in_force(self, parameter: ItemParameter, point: Point, flows: Flows) -> ItemList | None:
        """The one that prerequisites go by. A flow that may yet make its own has none."""
        if parameter.offset or not flows:
            return self.nearest(parameter, point, flows)
        return self.own(parameter, point, flows)

    def of_any_flow(self, parameter: ItemParameter, point: Point) -> list[ItemList]:
        lists = self.by_flow(parameter, point)
        origin = self.by_flow(parameter, origin_of(parameter, point))
        by_flow = {**origin, **lists}
        return list({each.stamp: each for _, each in sorted(by_flow.items())}.values())

    def is_dropping(self, parameter: ItemParameter, point: Point) -> bool:
        return any((each[0], each[1]) == (parameter.name, point) for each in self.dropping or ())

    def put(self, parameter: ItemParameter, point: Point, flows: Flows, items: ItemList) -> None:
        lists = self._at(point).setdefault(parameter.name, {})
        for flow in sorted(flows):
            lists[flow] = items
            self._journal.unsaved_lists.append(
                ListRow(point, parameter.name, flow, items.stamp, int(items.borrowed), items.text)
            )

    def _at(self, point: Point) -> dict[str, dict[int, ItemList]]:
        cycle = self._history.cycle(point)
        if cycle.lists is None:
            cycle.lists = {}
            for row in self._history.archive.lists_at(point):
                items = ItemList(from_text(row.items), row.stamp, bool(row.borrowed))
                cycle.lists.setdefault(row.parameter, {})[row.flow] = items
        return cycle.lists


def origin_of(parameter: ItemParameter, point: Point) -> Point:
    """Where the producer runs for the items of this point."""
    absolute = parameter.offset.absolute if parameter.offset else None
    return point if absolute is None else absolute


def _newest(lists: Iterable[ItemList]) -> ItemList | None:
    return max(lists, key=attrgetter("stamp", "borrowed"), default=None)
