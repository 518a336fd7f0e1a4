"""Where in the user's Python something was said. Lines are worked out only for an error."""

from __future__ import annotations

import ast
import os
import sys
import warnings
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

from workflow.definition.errors import DefinitionError, Origin
from workflow.definition.text.python_flow import reading
from workflow.definition.text.python_lines import python_lines, python_origin

_PACKAGE = os.path.dirname(__file__) + os.sep
_MOST_CALLERS = 8


class Place(NamedTuple):
    # The code and instruction of each call that led here, innermost first.
    calls: tuple[tuple[CodeType, int], ...]
    folder: Path | None
    # Within the innermost call: an argument's position or keyword, then keys of nested dicts.
    within: tuple[int | str, ...] = ()

    def at(self, step: int | str) -> Place:
        return Place(self.calls, self.folder, (*self.within, step))

    def origin(self) -> Origin:
        stack = [(code.co_filename, _span(code, offset)[0] or 1) for code, offset in self.calls]
        if self.within and (line := self._line_within()):
            stack[0] = (stack[0][0], line)
        return python_origin(stack, self.folder)

    def error(self, message: str, hint: str = "") -> DefinitionError:
        return DefinitionError(message, self.origin(), hint)

    def _line_within(self) -> int | None:
        code, offset = self.calls[0]
        _, last_line, _, last_column = _span(code, offset)
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse("\n".join(python_lines(code.co_filename)))
        except SyntaxError:
            return None
        for call in ast.walk(tree):
            if isinstance(call, ast.Call) and (call.end_lineno, call.end_col_offset) == (
                last_line,
                last_column,
            ):
                node: ast.expr = call
                for step in self.within:
                    node = _parts(node).get(step, node)
                return node.lineno
        return None


def here() -> Place:
    """The call that came into the builder, and those that led to it."""
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    calls: list[tuple[CodeType, int]] = []
    while frame and len(calls) < _MOST_CALLERS:
        calls.append((frame.f_code, frame.f_lasti))
        frame = None if frame.f_code.co_name == "<module>" else frame.f_back
    current = reading.get()
    return Place(tuple(calls), current.folder if current else None)


def refusal(message: str, hint: str = "") -> DefinitionError:
    return here().error(message, hint)


def _span(code: CodeType, offset: int) -> tuple[int | None, int | None, int | None, int | None]:
    # There is a position for each two bytes of code.
    return next(islice(code.co_positions(), offset // 2, None))


def _parts(node: ast.expr) -> dict[object, ast.expr]:
    if isinstance(node, ast.Dict):
        pairs = zip(node.keys, node.values, strict=True)
        return {key.value: value for key, value in pairs if isinstance(key, ast.Constant)}
    if not isinstance(node, ast.Call):
        return {}
    parts: dict[object, ast.expr] = {each.arg: each.value for each in node.keywords}
    if not any(isinstance(each, ast.Starred) for each in node.args):
        parts.update(enumerate(node.args))
    return parts
