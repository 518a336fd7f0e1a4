"""Completion expressions: output names joined by `and`, `or` and brackets."""

import re
from collections.abc import Container

from workflow.definition.errors import DefinitionError
from workflow.definition.text.graph_syntax import Expression, GraphNode, nodes_of, parse_expression

_SYMBOLS = {"and": "&", "or": "|", "(": "(", ")": ")"}
_FORM = 'join output names with "and", "or" and brackets, as in "succeeded or (failed and x)"'


def variable_for(output: str) -> str:
    """How an expression spells an output."""
    return output.replace("-", "_")


def parse_completion(text: str) -> Expression:
    if "-" in text:
        raise DefinitionError(
            f'the completion "{text}" has a hyphen', hint=f'write "{variable_for(text)}"'
        )
    tokens = re.findall(r"\w+|\S", text)
    unreadable = DefinitionError(f'cannot read the completion "{text}"', hint=_FORM)
    after_name = False
    for token in tokens:
        is_name = token not in _SYMBOLS
        if is_name and (after_name or token == "not" or not re.match(r"\w", token)):
            raise unreadable
        after_name = is_name
    try:
        return parse_expression("".join(_SYMBOLS.get(token, token) for token in tokens))
    except DefinitionError:
        raise unreadable from None


def names_in(expression: Expression) -> frozenset[str]:
    return frozenset(node.name for node in nodes_of(expression))


def holds(expression: Expression, true: Container[str]) -> bool:
    if isinstance(expression, GraphNode):
        return expression.name in true
    combine = all if expression.symbol == "&" else any
    return combine(holds(term, true) for term in expression.terms)


def indispensable(expression: Expression, true: Container[str]) -> set[str] | None:
    """The names of which it could not lose one and still hold. None if it does not hold."""
    if isinstance(expression, GraphNode):
        return {expression.name} if expression.name in true else None
    terms = [indispensable(term, true) for term in expression.terms]
    holding = [each for each in terms if each is not None]
    if expression.symbol == "&":
        return set().union(*holding) if len(holding) == len(terms) else None
    return set.intersection(*holding) if holding else None
