"""Template variables as users write them: Python literals, in options and in files."""

from __future__ import annotations

import ast
import re
import warnings
from pathlib import Path

from workflow.definition.errors import DefinitionError, Origin, shorten
from workflow.definition.files import curly_quote_hint, read_lines

_LOWER_CASE_CONSTANTS = {"true": True, "false": False, "none": None}
_STRING = r'''(?s)"""(?:[^\\]|\\.)*?"""|"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\n'''
_LIST_ITEM = r"""((?:"[^"]*+"|'[^']*+'|[^,"'])*+),"""


def parse_literal(
    name: str, text: str, origin: Origin | None = None, *, rose: bool = False
) -> object:
    """Evaluate one value. Rose also has `true`, `false` and `none`, and line breaks anywhere."""

    class Constants(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.AST:
            if node.id in _LOWER_CASE_CONSTANTS:
                return ast.Constant(_LOWER_CASE_CONSTANTS[node.id])
            return node

    try:
        with warnings.catch_warnings():
            # "\d" in a string is the user's business.
            warnings.simplefilter("ignore")
            tree = ast.parse(_on_one_line(text) if rose else text.strip(), mode="eval")
        return ast.literal_eval(Constants().visit(tree) if rose else tree)
    except (SyntaxError, ValueError, TypeError, ArithmeticError, MemoryError, RecursionError):
        shown = shorten(" ".join(text.split()))
        raise DefinitionError(
            f"the value of template variable {name} is not a Python literal: {shown}",
            origin,
            curly_quote_hint(text) or f'text needs quotes of its own, as in {name}="{shown}"',
        ) from None


def format_literal(value: object) -> str:
    """The inverse of `parse_literal`."""
    if isinstance(value, dict):
        pairs = (f"{format_literal(key)}: {format_literal(item)}" for key, item in value.items())
        return "{" + ", ".join(pairs) + "}"
    if isinstance(value, list | tuple | set) and value:
        ends = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
        return ends[0] + "".join(f"{format_literal(item)}, " for item in value) + ends[1]
    if isinstance(value, float | complex):
        return repr(value).replace("inf", "1e999")
    return "..." if value is ... else repr(value)


def parse_assignment(text: str, origin: Origin | None = None) -> tuple[str, object]:
    """`NAME=LITERAL`."""
    name, value = _split_assignment(text, origin)
    return name, parse_literal(name, value, origin)


def parse_list_assignment(text: str) -> tuple[str, list[str]]:
    """`NAME=a,b,'c,d'`: a list of strings."""
    name, value = _split_assignment(text, None)
    if not re.fullmatch(f"(?:{_LIST_ITEM})++", value + ","):
        raise DefinitionError(f"the list {shorten(text)} has a quote that is never closed")
    items = re.findall(_LIST_ITEM, value + ",")
    return name, [re.sub(r"""(?s)(["'])(.*?)\1""", r"\2", item) for item in items]


def read_set_file(path: Path) -> dict[str, object]:
    """A file with one assignment on each line."""
    return dict(
        parse_assignment(line, Origin(str(path), number, line))
        for number, line in enumerate(read_lines(path), 1)
        if line and not line.lstrip().startswith("#")
    )


def _on_one_line(text: str) -> str:
    def flatten(match: re.Match[str]) -> str:
        return " " if match[0] == "\n" else match[0].replace("\\\n", "").replace("\n", "\\n")

    return re.sub(_STRING, flatten, text.strip())


def _split_assignment(text: str, origin: Origin | None) -> tuple[str, str]:
    match = re.fullmatch(r"([^=]+)=(.*)", text.strip(), re.DOTALL)
    if not match:
        raise DefinitionError(
            f'"{shorten(text)}" does not set a template variable', origin, "write NAME=VALUE"
        )
    return match[1].strip(), match[2]
