"""Calls added to each template, which trace its output and hold it to the limits."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from jinja2 import nodes, pass_context

from workflow.definition import limits
from workflow.definition.text.template.tracing import IncludeChain, Joined, Piece, TemplateLine

_REPEATABLE = (str, bytes, list, tuple)
# Python refuses to print an integer that is nearly this long.
_INTEGER_BITS = 1_000_000
# A macro or an include takes about this many times as long as a turn of a loop.
_CALL_STEPS = 10


class Probes:
    """The state of one rendering."""

    def __init__(self) -> None:
        self.chain: IncludeChain = ()
        self._places: list[TemplateLine] = []
        self._steps = 0
        self._characters = 0

    def filters(self) -> dict[str, Callable[..., object]]:
        """Each takes the context, which keeps Jinja2 from running it while it compiles."""
        names = ("write", "step", "each", "enter", "leave", "times", "power", "sized")
        return {f"weir.{name}": getattr(self, name) for name in names}

    def add_to(self, tree: nodes.Template, template: str) -> None:
        def place(node: nodes.Node) -> nodes.Const:
            self._places.append(TemplateLine(template, node.lineno))
            return nodes.Const(len(self._places) - 1)

        def visit(node: Any) -> Any:
            if isinstance(node, list):
                return [visit(child) for child in node]
            if not isinstance(node, nodes.Node) or isinstance(node, nodes.Const):
                return node
            for field in node.fields:
                setattr(node, field, visit(getattr(node, field)))
            return rewrite(node)

        def rewrite(node: nodes.Node) -> nodes.Node:
            match node:
                case nodes.Output():
                    node.nodes = [_written(child, place(child)) for child in node.nodes]
                case nodes.For() | nodes.Macro():
                    cost = 1 if isinstance(node, nodes.For) else _CALL_STEPS
                    node.body.insert(0, _statement("step", node, nodes.Const(cost)))
                    if isinstance(node, nodes.For) and node.test:
                        node.iter = _call("each", node, node.iter)
                case nodes.Include():
                    enter = _statement("enter", node, place(node))
                    leave = _statement("leave", node, nodes.Const(0))
                    return nodes.If(
                        nodes.Const(True), [enter, node, leave], [], [], lineno=node.lineno
                    )
                case nodes.Mul():
                    return _call("times", node, node.left, node.right)
                case nodes.Pow():
                    return _call("power", node, node.left, node.right)
                case nodes.Assign(node=nodes.Add() | nodes.Concat()):
                    node.node = _call("sized", node, node.node)
            return node

        visit(tree)

    @pass_context
    def write(self, _: object, value: object, place: int, is_plain: bool = False) -> str:
        self._steps += 1
        self._characters += len(text := str(value))
        if self._characters > limits.CHARACTERS:
            raise limits.exceeded("characters from Jinja2", limits.CHARACTERS)
        if isinstance(text, Joined):
            return text
        piece = Piece(text)
        piece.place, piece.is_plain, piece.chain = self._places[place], is_plain, self.chain
        return piece

    @pass_context
    def step(self, _: object, cost: int) -> None:
        self._steps += cost
        if self._steps > limits.TEMPLATE_STEPS:
            raise limits.exceeded("steps in Jinja2", limits.TEMPLATE_STEPS)

    @pass_context
    def each(self, _: object, items: Iterable[object]) -> Iterator[object]:
        for item in items:
            self.step(None, 1)
            yield item

    @pass_context
    def enter(self, _: object, place: int) -> None:
        self.step(None, _CALL_STEPS)
        if len(self.chain) >= limits.INCLUDE_DEPTH:
            raise limits.exceeded("levels of {% include %}", limits.INCLUDE_DEPTH)
        self.chain = (self._places[place], *self.chain)

    @pass_context
    def leave(self, *_: object) -> None:
        self.chain = self.chain[1:]

    @pass_context
    def times(self, _: object, left: Any, right: Any) -> object:
        for items, count in ((left, right), (right, left)):
            if isinstance(items, _REPEATABLE) and isinstance(count, int):
                _check_length(len(items) * count)
        if isinstance(left, int) and isinstance(right, int):
            _check_bits(left.bit_length() + right.bit_length())
        return left * right

    @pass_context
    def power(self, _: object, base: Any, exponent: Any) -> object:
        if isinstance(base, int) and isinstance(exponent, int) and base:
            _check_bits((base.bit_length() - 1) * exponent)
        return base**exponent

    @pass_context
    def sized(self, _: object, value: object) -> object:
        if isinstance(value, _REPEATABLE):
            _check_length(len(value))
        return value


def bounded_range(*arguments: int) -> range:
    numbers = range(*arguments)
    if numbers[limits.TEMPLATE_STEPS :]:
        raise limits.exceeded("numbers in a range", limits.TEMPLATE_STEPS)
    return numbers


def _check_length(length: int) -> None:
    if length > limits.CHARACTERS:
        raise limits.exceeded("characters or items in one value", limits.CHARACTERS)


def _check_bits(bits: int) -> None:
    if bits > _INTEGER_BITS:
        raise limits.exceeded("bits in a number", _INTEGER_BITS)


def _written(node: nodes.Expr, place: nodes.Const) -> nodes.Expr:
    if isinstance(node, nodes.TemplateData):
        return _call("write", node, nodes.Const(node.data), place, nodes.Const(True))
    return _call("write", node, node, place)


def _call(name: str, at: nodes.Node, first: nodes.Node, *others: nodes.Node) -> nodes.Filter:
    return nodes.Filter(first, f"weir.{name}", list(others), [], None, None, lineno=at.lineno)


def _statement(name: str, at: nodes.Node, argument: nodes.Node) -> nodes.ExprStmt:
    return nodes.ExprStmt(_call(name, at, argument), lineno=at.lineno)
