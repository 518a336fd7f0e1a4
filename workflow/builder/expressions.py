"""The graph's notation as Python operators: `>>`, `&` and `|`."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NoReturn, Self, TypeAlias

from workflow.builder.places import Place, here, refusal
from workflow.definition.errors import DefinitionError
from workflow.definition.text.graph_syntax import GraphNode

Operand: TypeAlias = "Condition | Iterable[Condition]"
# A workflow's chains that no graph or longer chain has taken yet, in order.
Unused: TypeAlias = "dict[Chain, None]"


class _Expression:
    __slots__ = ()

    def __bool__(self) -> NoReturn:
        raise refusal(
            f'"{self}" is neither true nor false',
            'in a graph, write & for "and" and | for "or"; otherwise test with "is None"',
        )

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self}>"


@dataclass(frozen=True, repr=False)
class Condition(_Expression):
    """What stands on one side of `>>`: a task, an output, an xtrigger, or several of them."""

    _unused: Unused = field(compare=False)

    def __and__(self, other: Condition) -> Condition:
        return _joined("&", (self, other))

    def __or__(self, other: Condition) -> Condition:
        return _joined("|", (self, other))

    def __rshift__(self, other: Operand | Chain) -> Chain:
        return _chained(self, other)

    def __rrshift__(self, other: Iterable[Condition]) -> Chain:
        return _chained(other, self)


@dataclass(frozen=True, repr=False)
class Trigger(Condition):
    """One name in the graph, with its offset and output."""

    _node: GraphNode

    @property
    def optional(self) -> Self:
        """The same output, which the task need not complete: `a?`."""
        return replace(self, _node=self._node._replace(optional=True))

    def __invert__(self) -> Self:
        """As the target of a suicide trigger: `!a`."""
        return replace(self, _node=self._node._replace(suicide=True))

    def __str__(self) -> str:
        node = self._node
        return "".join(
            (
                "!" * node.suicide + node.name,
                node.polled and f"<{node.polled}>",
                node.offset and f"[{node.offset}]",
                node.qualifier and f":{node.qualifier}",
                "?" * node.optional,
            )
        )


@dataclass(frozen=True, repr=False)
class _Group(Condition):
    symbol: str
    terms: tuple[Condition, ...]

    def __str__(self) -> str:
        texts = (f"({term})" if isinstance(term, _Group) else str(term) for term in self.terms)
        return f" {self.symbol} ".join(texts)


@dataclass(frozen=True, eq=False, repr=False)
class Chain(_Expression):
    """`a >> b >> c`. It has no effect until it is given to `Workflow.graph`."""

    links: tuple[Condition, ...]
    place: Place

    def __rshift__(self, other: Operand | Chain) -> Chain:
        return _chained(self, other)

    def __rrshift__(self, other: Iterable[Condition]) -> Chain:
        return _chained(other, self)

    def __and__(self, other: NoReturn) -> NoReturn:
        raise _needs_brackets("&")

    def __or__(self, other: NoReturn) -> NoReturn:
        raise _needs_brackets("|")

    def __str__(self) -> str:
        return " => ".join(map(str, self.links))


def all_of(conditions: Iterable[Condition]) -> Condition:
    """`a & b & ...`. Beside `>>`, a plain list means the same."""
    return _joined("&", conditions)


def any_of(conditions: Iterable[Condition]) -> Condition:
    """`a | b | ...`."""
    return _joined("|", conditions)


def as_condition(operand: object) -> Condition:
    if isinstance(operand, Iterable) and not isinstance(operand, str):
        return _joined("&", operand)
    return _joined("&", [operand])


def _joined(symbol: str, operands: Iterable[object]) -> Condition:
    terms: list[Condition] = []
    for operand in operands:
        if isinstance(operand, Chain):
            raise _needs_brackets(symbol)
        if not isinstance(operand, Condition):
            raise refusal(
                f"{operand!r} is not a task, an output or an xtrigger",
                'use what flow.task() returns, or flow.named("name")',
            )
        if terms:
            check_owner([operand], terms[0]._unused)
        if isinstance(operand, _Group) and operand.symbol == symbol:
            terms += operand.terms
        else:
            terms.append(operand)
    if not terms:
        raise refusal("this list of tasks is empty", "leave the dependency out if there are none")
    return _Group(terms[0]._unused, symbol, tuple(terms)) if terms[1:] else terms[0]


def _chained(left: object, right: object) -> Chain:
    links: list[Condition] = []
    for side in (left, right):
        if isinstance(side, Chain):
            links += side.links
            links[-1]._unused.pop(side, None)
        else:
            links.append(as_condition(side))
    unused = links[0]._unused
    check_owner(links[-1:], unused)
    chain = Chain(tuple(links), here())
    unused[chain] = None
    return chain


def check_owner(conditions: Iterable[Condition], unused: Unused) -> None:
    for condition in conditions:
        if condition._unused is not unused:
            raise refusal(f'"{condition}" belongs to another Workflow')


def _needs_brackets(symbol: str) -> DefinitionError:
    return refusal(
        f"Python reads >> before {symbol}, so this joins a whole dependency with {symbol}",
        f"add brackets, as in (a {symbol} b) >> c",
    )
