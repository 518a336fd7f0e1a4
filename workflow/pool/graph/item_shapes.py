"""Spells out a condition that names templates, from the lists as they are now.

The result names real tasks, so a gate treats it as any other. Where it hangs on a list, that list
is one more input.
"""

from __future__ import annotations

from collections.abc import Iterable

from workflow.cycling.model import Offset, Point
from workflow.definition.graph.gathers import first_item, keyed_triggers, without_items
from workflow.definition.items.stand_ins import is_list, list_trigger
from workflow.definition.model import AllOf, AnyOf, Condition, Dependency, TaskTrigger, triggers_of
from workflow.definition.text.item_names import ItemParameter, Template, mark_in
from workflow.pool.model.gate import ListInput, Shape
from workflow.pool.model.graph import Graph
from workflow.pool.model.item_list import ItemList
from workflow.pool.model.record import Flows


def written_shape(dependency: Dependency) -> Shape:
    """Its offsets are those at which every target has a parent. A neighbour in a list is none."""
    shape = Shape(dependency.condition)
    keyed = keyed_triggers(dependency.condition)
    shifted = {each for each in keyed if (mark := mark_in(each.task)) and mark.shift}
    shape.offsets = tuple({leaf.offset: None for leaf in shape.leaves if leaf not in shifted})
    return shape


def all_offsets(graph: Graph, dependency: Dependency) -> tuple[Offset | None, ...]:
    """Whatever the lists hold, no input has another."""
    offsets: dict[Offset | None, None] = {}
    for trigger in triggers_of(dependency.condition):
        offsets[trigger.offset] = None
        if mark := mark_in(trigger.task):
            offsets[graph.items.parameters[mark.parameter].offset or trigger.offset] = None
    return tuple(offsets)


class Speller:
    """For one gate. Outputs from before `horizon` count as complete, and need no list."""

    def __init__(self, graph: Graph, point: Point, flows: Flows, horizon: Point) -> None:
        self._graph = graph
        self._point = point
        self._flows = flows
        self._horizon = horizon
        self._lists: dict[ListInput, None] = {}
        self._keys: dict[TaskTrigger, str] = {}

    def shape(self, dependency: Dependency, key: str | None) -> Shape:
        shape = Shape(self._spell(dependency.condition, key, None) or AllOf(()))
        shape.lists, shape.keys = tuple(self._lists), self._keys or None
        return shape

    def _spell(
        self, condition: Condition, key: str | None, gathering: ItemList | None
    ) -> Condition | None:
        """None for a term that a shift has emptied, which drops out as with fixed values."""
        if isinstance(condition, TaskTrigger):
            return self._trigger(condition, key, gathering)
        if condition.over:
            return _joined(AnyOf(()), [without_items(condition), self._gather(condition)])
        return _joined(condition, [self._spell(term, key, gathering) for term in condition.terms])

    def _gather(self, gather: AllOf | AnyOf) -> Condition | None:
        first, parameter = first_item(gather), self._graph.items.parameters[gather.over]
        point = self._source(first)
        if point is None:
            return first
        known = self._await(parameter, point, first.offset)
        items = self._graph.lists.in_force(parameter, point, self._flows)
        if items is None:
            return known
        (term,) = gather.terms
        terms = _joined(gather, self._for_each_key(term, items))
        return AllOf((known, terms)) if terms else known

    def _for_each_key(self, term: Condition, items: ItemList) -> Iterable[Condition | None]:
        """A lone trigger is the usual term, and a list may be long, so it is looked at once."""
        mark = mark_in(term.task) if isinstance(term, TaskTrigger) else None
        if not (isinstance(term, TaskTrigger) and mark and not mark.shift and items.values):
            return [self._spell(term, key, items) for key in items.keys]
        template, (_, output, offset) = self._graph[mark.template].template, term
        assert template
        # Twice as quick as calling TaskTrigger.
        names = map(template.name_of, items.values)
        leaves = [tuple.__new__(TaskTrigger, (name, output, offset)) for name in names]
        self._keys.update(zip(leaves, items.values, strict=True))
        return leaves

    def _trigger(
        self, trigger: TaskTrigger, key: str | None, gathering: ItemList | None
    ) -> Condition | None:
        mark = mark_in(trigger.task)
        if mark is None:
            if is_list(trigger.output):
                return self._await(self._graph.items.parameters[trigger.output[1:-1]], self._point)
            return trigger
        template = self._graph[mark.template].template
        assert template
        if mark.shift:
            order = gathering or self._order(template)
            key = order.neighbour(key, mark.shift) if order else None
            if key is None:
                return None
        leaf = TaskTrigger(template.name_of(key), trigger.output, trigger.offset)
        if gathering and key is not None:
            self._keys[leaf] = key
        if gathering or trigger.offset is None or (point := self._source(trigger)) is None:
            return leaf
        known = self._await(template.parameter, point, trigger.offset)
        items = self._graph.lists.in_force(template.parameter, point, self._flows)
        return AllOf((known, leaf)) if items and key in items else known

    def _order(self, template: Template) -> ItemList | None:
        self._lists[ListInput(template.parameter, self._point, None)] = None
        return self._graph.lists.nearest(template.parameter, self._point, self._flows)

    def _source(self, trigger: TaskTrigger) -> Point | None:
        point = self._point if trigger.offset is None else trigger.offset.upstream(self._point)
        return None if point is None or point < self._horizon else point

    def _await(
        self, parameter: ItemParameter, point: Point, offset: Offset | None = None
    ) -> TaskTrigger:
        leaf = list_trigger(parameter)._replace(offset=parameter.offset or offset)
        self._lists[ListInput(parameter, point, leaf)] = None
        return leaf


def _joined(like: AllOf | AnyOf, terms: Iterable[Condition | None]) -> Condition | None:
    kept = tuple(filter(None, terms))
    return type(like)(kept) if len(kept) > 1 else next(iter(kept), None)
