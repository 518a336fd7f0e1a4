"""The syntax of a graph string: lines, chains, expressions and nodes. Names mean nothing yet."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from workflow.definition.errors import DefinitionError, Origin

MOST_NESTED_BRACKETS = 50

_NODE = re.compile(
    r"""(?P<suicide>!)?
        (?P<name>(?:[\w@]|<[^<>:]*>)(?:[\w\-+%@]++|<[^<>:]*>)*+)
        (?:<(?P<polled>[^<>:]+::[^<>]+)>)?
        (?:\[(?P<offset>[^\[\]]+)\])?
        (?::(?P<qualifier>[\w\-]+))?
        (?P<optional>\?)?""",
    re.VERBOSE,
)
_OPERATORS = re.compile(r"([&|()])")
_TWO_NAMES = re.compile(r"\w\s+\w")
_JOINERS = ("=>", "&", "|")


class GraphNode(NamedTuple):
    """`!name<workflow::task>[offset]:qualifier?`. Absent parts are empty."""

    name: str
    offset: str = ""
    qualifier: str = ""
    optional: bool = False
    suicide: bool = False
    polled: str = ""


class TermGroup(NamedTuple):
    """Two or more terms joined by `&` or by `|`."""

    symbol: str
    terms: tuple["Expression", ...]


Expression = GraphNode | TermGroup


class GraphChain(NamedTuple):
    """The expressions between the arrows of one logical line, and where that line starts."""

    links: tuple[Expression, ...]
    line: int
    has_parameters: bool


def nodes_of(expression: Expression) -> list[GraphNode]:
    if isinstance(expression, GraphNode):
        return [expression]
    nodes: list[GraphNode] = []
    for term in expression.terms:
        if isinstance(term, GraphNode):
            nodes.append(term)
        else:
            nodes += nodes_of(term)
    return nodes


def has_or(expression: Expression) -> bool:
    if isinstance(expression, GraphNode):
        return False
    return expression.symbol == "|" or any(map(has_or, expression.terms))


def parse_graph(text: str, origin_of: Callable[[int], Origin | None]) -> Iterator[GraphChain]:
    """Read a graph string. `origin_of` turns the index of one of its lines into an origin."""
    for line, logical in _logical_lines(text, origin_of):
        try:
            links = tuple(map(parse_expression, logical.split("=>")))
        except DefinitionError as error:
            raise DefinitionError(error.message, origin_of(line), error.hint) from None
        yield GraphChain(links, line, "<" in logical)


def _logical_lines(
    text: str, origin_of: Callable[[int], Origin | None]
) -> Iterator[tuple[int, str]]:
    """Join lines that end or begin with an operator; drop comments and spaces."""
    start = 0
    parts: list[str] = []
    for index, raw in enumerate(text.split("\n")):
        written = raw.partition("#")[0]
        line = "".join(written.split())
        if not line:
            continue
        if _TWO_NAMES.search(written):
            raise DefinitionError(
                f'two names have no operator between them in "{written.strip()}"',
                origin_of(index),
                'join them with "=>", "&" or "|"',
            )
        if parts and not (line.startswith(_JOINERS) or parts[-1].endswith(_JOINERS)):
            yield start, "".join(parts)
            parts = []
        if not parts:
            start = index
        parts.append(line)
    if parts:
        yield start, "".join(parts)


def parse_expression(text: str) -> Expression:
    """Read nodes joined by `&`, `|` and brackets, with no spaces."""
    tokens = _OPERATORS.split(text)
    if len(tokens) == 1:
        return _node(text)
    for doubled in ("&&", "||"):
        if doubled in text:
            raise DefinitionError(
                f'"{doubled}" is not a graph operator', hint=f'write "{doubled[0]}"'
            )
    pending = [token for token in reversed(tokens) if token]
    expression = _alternatives(pending, 0)
    if pending:
        if pending[-1] == ")":
            raise DefinitionError(f'unmatched ")" in "{text}"')
        raise DefinitionError(f'an operator is missing before "{pending[-1]}" in "{text}"')
    return expression


def _alternatives(pending: list[str], depth: int) -> Expression:
    """`&` binds more tightly than `|`."""
    alternatives: list[Expression] = []
    terms = [_operand(pending, depth)]
    while pending and pending[-1] in ("&", "|"):
        if pending.pop() == "|":
            alternatives.append(_group("&", terms))
            terms = []
        terms.append(_operand(pending, depth))
    return _group("|", [*alternatives, _group("&", terms)])


def _operand(pending: list[str], depth: int) -> Expression:
    if not pending or pending[-1] in ("&", "|", ")"):
        return _node("")
    token = pending.pop()
    if token != "(":
        return _node(token)
    if depth >= MOST_NESTED_BRACKETS:
        raise DefinitionError(f"the limit on nested brackets is {MOST_NESTED_BRACKETS}")
    inner = _alternatives(pending, depth + 1)
    if not pending or pending.pop() != ")":
        raise DefinitionError('a "(" is never closed', hint='brackets cannot span a "=>"')
    return inner


def _group(symbol: str, terms: list[Expression]) -> Expression:
    if len(terms) == 1:
        return terms[0]
    flat: list[Expression] = []
    for term in terms:
        if isinstance(term, TermGroup) and term.symbol == symbol:
            flat.extend(term.terms)
        else:
            flat.append(term)
    return TermGroup(symbol, tuple(flat))


def _node(text: str) -> GraphNode:
    if text.isidentifier():
        return GraphNode(text)
    if not text:
        raise DefinitionError(
            "a task name is missing beside an operator",
            hint='"=>", "&" and "|" need a name on each side',
        )
    match = _NODE.fullmatch(text)
    if not match:
        raise DefinitionError(
            f'cannot read "{text}" in the graph',
            hint="write name<parameters>[offset]:output?, in that order, or @xtrigger",
        )
    suicide, name, polled, offset, qualifier, optional = match.groups("")
    return GraphNode(name, offset, qualifier, bool(optional), bool(suicide), polled)
