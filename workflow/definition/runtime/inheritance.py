"""The order in which a namespace inherits: C3 linearisation, as Python has for classes."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from workflow.definition import limits
from workflow.definition.errors import DefinitionError, Origin, suggestion

ROOT = "root"
# `inherit = None, FAMILY` inherits from FAMILY but is displayed under root.
NO_FIRST_PARENT = "None"
MOST_ANCESTORS = 200

ParentNames = tuple[str, ...]


class Lineage(NamedTuple):
    parents: ParentNames
    ancestors: ParentNames
    first_parents: ParentNames


class Hierarchy:
    """Lineages, worked out once for each distinct `inherit` list."""

    def __init__(
        self, written: Mapping[str, ParentNames], origin_of: Callable[[str], Origin | None]
    ) -> None:
        self._written = written
        self._origin_of = origin_of
        self._lineages: dict[ParentNames, Lineage] = {}

    def lineage(self, name: str, below: tuple[str, ...] = ()) -> Lineage:
        if name == ROOT:
            return Lineage((), (), ())
        written = self._written.get(name, ())
        if written not in self._lineages:
            if name in below:
                loop = " inherits ".join((*below[below.index(name) :], name))
                raise DefinitionError(f"circular inheritance: {loop}", self._origin_of(name))
            self._limit_ancestors(name, len(below))
            self._lineages[written] = self._trace(name, written, (*below, name))
        return self._lineages[written]

    def _trace(self, name: str, written: ParentNames, below: tuple[str, ...]) -> Lineage:
        demoted = written[:1] == (NO_FIRST_PARENT,)
        if demoted and not written[1:]:
            raise DefinitionError(
                f'"{name}" inherits from nothing',
                self._origin_of(name),
                f'name a family after "{NO_FIRST_PARENT}", or remove the setting',
            )
        parents = (written[1:] if demoted else written) or (ROOT,)
        for parent in parents:
            if parent not in self._written:
                raise DefinitionError(
                    f'"{name}" inherits from "{parent}", which is not under [runtime]',
                    self._origin_of(name),
                    suggestion(parent, self._written.keys() - {name}),
                )
        lineages = [self.lineage(parent, below) for parent in parents]
        orders = [(p, *lineage.ancestors) for p, lineage in zip(parents, lineages, strict=True)]
        ancestors = orders[0] if len(orders) == 1 else _merge([*orders, parents])
        if ancestors is None:
            raise DefinitionError(
                f'"{name}" cannot inherit in the order {", ".join(parents)}',
                self._origin_of(name),
                "name each parent once, and put a family before any that it inherits from",
            )
        first = (ROOT,) if demoted else (parents[0], *lineages[0].first_parents)
        self._limit_ancestors(name, len(ancestors))
        return Lineage(parents, ancestors, first)

    def _limit_ancestors(self, name: str, count: int) -> None:
        if count > MOST_ANCESTORS:
            raise limits.exceeded("families above one task", MOST_ANCESTORS, self._origin_of(name))


def _merge(orders: list[ParentNames]) -> ParentNames | None:
    """One order that agrees with all of these, preferring the earlier ones; None if none does."""
    stacks = [list(reversed(order)) for order in orders]
    buried: dict[str, int] = {}
    for stack in stacks:
        for name in stack[:-1]:
            buried[name] = buried.get(name, 0) + 1
    merged: list[str] = []
    while stacks:
        head = next((stack[-1] for stack in stacks if not buried.get(stack[-1])), None)
        if head is None:
            return None
        merged.append(head)
        for stack in stacks:
            if stack[-1] == head:
                stack.pop()
                if stack:
                    buried[stack[-1]] -= 1
        stacks = [stack for stack in stacks if stack]
    return tuple(merged)
