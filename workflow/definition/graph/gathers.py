"""Conditions over all the items of a list, which is not known until the run."""

from __future__ import annotations

from collections.abc import Iterator

from workflow.definition.errors import DefinitionError
from workflow.definition.model import AllOf, AnyOf, Condition, TaskTrigger, describe, triggers_of
from workflow.definition.text.item_names import mark_in

_APART = "put a task between them that gathers one, and wait for that"


def gathered(term: Condition, keyed_by: str) -> Condition:
    """As with fixed values, a parameter that the targets lack makes them wait for every key."""
    marked = [(mark, each) for each in triggers_of(term) if (mark := mark_in(each.task))]
    if all(mark.parameter == keyed_by for mark, _ in marked):
        return term
    if len({(mark.parameter, each.offset) for mark, each in marked}) > 1:
        raise DefinitionError(f'"{describe(term)}" joins the items of two lists', hint=_APART)
    return AllOf((term,), over=marked[0][0].parameter)


def gathers_in(condition: Condition) -> Iterator[AllOf | AnyOf]:
    """The parts that are repeated for each key. One inside another would square the work."""
    if isinstance(condition, TaskTrigger):
        return
    inner = (found for term in condition.terms for found in gathers_in(term))
    if not condition.over:
        yield from inner
    elif any(inner):
        raise DefinitionError("this expression joins the items of two lists", hint=_APART)
    else:
        yield condition


def keyed_triggers(condition: Condition) -> Iterator[TaskTrigger]:
    """Those that take their key from the item that waits."""
    if isinstance(condition, TaskTrigger):
        if "<" in condition.task:
            yield condition
    elif not condition.over:
        for term in condition.terms:
            yield from keyed_triggers(term)


def first_item(gather: AllOf | AnyOf) -> TaskTrigger:
    """All of a gather's items have the offset of this one."""
    return next(each for each in triggers_of(gather) if "<" in each.task)


def without_items(condition: Condition) -> Condition | None:
    """What meets it whatever the list holds, as `a` does `a | x<p>`. None if nothing does."""
    if isinstance(condition, TaskTrigger):
        return None if "<" in condition.task else condition
    terms = tuple(filter(None, map(without_items, condition.terms)))
    if not terms or (isinstance(condition, AllOf) and len(terms) < len(condition.terms)):
        return None
    return terms[0] if len(terms) == 1 else type(condition)(terms)
