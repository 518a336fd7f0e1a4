"""What a new list brings about: its items take their stand-in's place, and dropped ones leave.

Lists are compared by key, never by position. The spawning is left to walks, so it is bounded.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain

from workflow.base.contexts import ItemsContext
from workflow.base.events import EventName
from workflow.cycling.model import Point
from workflow.definition.items import lists as list_text
from workflow.definition.items.clashes import check_names
from workflow.definition.items.lists import BadList
from workflow.definition.text.item_names import ItemParameter, Template
from workflow.pool.admission.holds import Holds
from workflow.pool.graph.borrowing import Borrowing
from workflow.pool.graph.drops import Drops
from workflow.pool.graph.gates import Gates
from workflow.pool.graph.members import Members
from workflow.pool.graph.parents import Parents
from workflow.pool.graph.walks import Walks
from workflow.pool.model.graph import Graph
from workflow.pool.model.history import History
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.journal import Journal
from workflow.pool.model.record import Departure, Flows, Record
from workflow.pool.model.task import Task

# By parameter, each key with its value.
NewLists = Mapping[ItemParameter, Mapping[str, str]]


@dataclass(eq=False)
class FanOut:
    _journal: Journal
    _graph: Graph
    _history: History
    _holds: Holds
    _gates: Gates
    _parents: Parents
    _walks: Walks
    _borrowing: Borrowing
    _members: Members
    _drops: Drops

    def read(self, point: Point, flows: Flows, texts: Mapping[ItemParameter, str]) -> NewLists:
        """Changes nothing. Raises BadList, with the line and the cause."""
        lists: dict[ItemParameter, Mapping[str, str]] = {}
        for parameter, text in texts.items():
            try:
                keys = list_text.parse(text, parameter)
                others = chain(
                    ((each.name, values) for each, values in lists.items()),
                    self._lists_beside(parameter, point, flows, texts),
                )
                check_names(self._graph.definition, parameter.name, keys, others)
            except BadList as error:
                line = f"line {list_text.line_of(error.key, text):,}: " if error.key else ""
                raise BadList(f'the list of "{parameter.name}": {line}{error}') from None
            lists[parameter] = keys
        return lists

    def commit(self, producer: Record, lists: NewLists) -> None:
        """In the same step as the producer's success, and just before it."""
        point, flows, known = producer.point, producer.flows, self._graph.lists
        for parameter, values in lists.items() if flows else ():
            items = ItemList(values, self._journal.seq + 1)
            before = known.own(parameter, point, flows)
            old = before.values if before else {}
            kept = sum(values.get(key) == value for key, value in old.items())
            context = ItemsContext(
                parameter=parameter.name,
                flows=sorted(flows),
                keys=len(values),
                added=len(values) - kept,
                dropped=len(old) - kept,
            )
            self._journal.log_task(EventName.ITEMS, producer, context)
            served = self._points_served(parameter, point)
            self._walks.forget_visits()
            self._replace(parameter, point, flows, items)
            for other in served[1:]:
                if copied := flows.intersection(known.by_flow(parameter, other)):
                    self._replace(parameter, other, copied, replace(items, borrowed=True))
            for each in served:
                self._drops.drop_unlisted(parameter, each)
                self._borrowing.wake_stand_ins(parameter, each)
            self._gates.follow_list(parameter, point)

    def review(self, tasks: Iterable[Task]) -> None:
        """Of tasks that have changed, and have had the chance to pass their flows on."""
        if self._graph.definition.items is None:
            return
        for task in tasks:
            self._gates.follow_producer(task.name, task.point)
            template = task.taskdef.template
            if template and task.taskdef.key is None and not task.departure:
                self._review_stand_in(task, template)
        while self._borrowing.lent:
            self._drops.drop_unlisted(*self._borrowing.lent.pop())

    @property
    def wants_review(self) -> bool:
        return bool(self._borrowing.lent)

    def _review_stand_in(self, task: Task, template: Template) -> None:
        parameter, point, flows = template.parameter, task.point, task.flows
        if not task.passed_on and self._parents.is_parentless(task.taskdef, point):
            return
        if parameter.offset and not task.runahead:
            self._borrowing.borrow(parameter, point, flows)
        items = self._graph.lists.own(parameter, point, flows)
        if items and items.values:
            if task.held and not self._holds.is_after_hold_point(point):
                self._hold_all(template, point, items)
            self._members.withdraw(task, Departure.EXPANDED)
            self._walks.plan_expansion(task.taskdef, point, flows)

    def _points_served(self, parameter: ItemParameter, point: Point) -> list[Point]:
        """The producer's own comes first."""
        others = self._history.active.keys() - {point} if parameter.offset else ()
        return [point, *sorted(others)]

    def _lists_beside(
        self,
        parameter: ItemParameter,
        point: Point,
        flows: Flows,
        replaced: Collection[ItemParameter],
    ) -> Iterator[tuple[str, Collection[str]]]:
        known = self._graph.lists
        for each in self._points_served(parameter, point):
            for other in self._graph.items.parameters.values():
                if other in replaced:
                    by_flow = known.by_flow(other, each).items()
                    lists = [items for flow, items in by_flow if flow not in flows]
                else:
                    lists = known.of_any_flow(other, each)
                yield from ((other.name, items.values) for items in lists)

    def _replace(
        self, parameter: ItemParameter, point: Point, flows: Flows, items: ItemList
    ) -> None:
        known, templates = self._graph.lists, self._graph.items.tasks[parameter.name]
        earlier = {f: old for f, old in known.by_flow(parameter, point).items() if f in flows}
        known.put(parameter, point, flows, items)
        for old in {old.stamp: old for _, old in sorted(earlier.items())}.values():
            losing = frozenset(flow for flow, each in earlier.items() if each.stamp == old.stamp)
            self._drops.drop(parameter, point, losing, old.lost_in(items))
        for template in templates:
            if items.values and self._holds.set_future(point, template.name, False):
                self._hold_all(template, point, items)
            if earlier:
                self._walks.plan_expansion(self._graph[template.name], point, frozenset(earlier))

    def _hold_all(self, template: Template, point: Point, items: ItemList) -> None:
        """A hold on a template, given before its list was known, is one on each item."""
        for key in items.values:
            self._holds.set_future(point, template.name_of(key), True)
