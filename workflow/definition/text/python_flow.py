"""Running a flow.py, for the lines of `flow.cylc` text that its `flow` yields."""

from __future__ import annotations

import sys
from collections.abc import Collection, Mapping
from contextvars import ContextVar
from pathlib import Path
from traceback import walk_tb
from types import ModuleType
from typing import NamedTuple, Protocol, runtime_checkable

from workflow.base.errors import WeirError
from workflow.definition.errors import DefinitionError, Origin, suggestion
from workflow.definition.files import curly_quote_hint, read_text
from workflow.definition.text.python_lines import python_lines, python_origin
from workflow.definition.text.source import Source
from workflow.definition.text.user_python import in_workflow_folder, is_own_file, user_python

# Not `__main__`, so that the same file can also be a script.
_MODULE = "__flow__"
# These are Weir's even if the workflow has a module named `workflow`.
_KEPT = ("workflow.builder", "workflow.builder.settings")


class Reading(NamedTuple):
    """What the builder may know of the flow.py that is running."""

    folder: Path
    variables: Mapping[str, object]
    # The names of the variables that it has asked for.
    asked: set[str]


reading: ContextVar[Reading | None] = ContextVar("reading", default=None)


@runtime_checkable
class YieldsSource(Protocol):
    """`workflow.builder.Workflow`, which lies above this package."""

    def _source(self, warnings: list[str]) -> Source: ...


def run_flow(
    file: Path,
    variables: Mapping[str, object],
    given: Collection[str],
    exported: Mapping[str, str],
    warnings: list[str],
) -> Source:
    """`given` names the variables that came from options, which a typing slip may have spoilt."""
    text, folder = read_text(file, file.name), file.parent
    module = ModuleType(_MODULE)
    module.__file__ = str(file)
    current = Reading(folder, variables, set())
    token = reading.set(current)
    # Dataclasses look their module up by name.
    sys.modules[_MODULE] = module
    try:
        with user_python(folder, ".", kept=_KEPT), in_workflow_folder(folder, exported):
            exec(compile(text, str(file), "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise _explain(error, file, variables) from None
    finally:
        sys.modules.pop(_MODULE, None)
        reading.reset(token)
    if "CYLC_TEMPLATE_VARS" not in current.asked:
        warnings += [
            f"{file.name} does not ask for the template variable {name}"
            + (f"; {hint}" if (hint := suggestion(name, current.asked)) else "")
            for name in given
            if name not in current.asked
        ]
    return _flow_of(module, file)._source(warnings)


def _flow_of(module: ModuleType, file: Path) -> YieldsSource:
    flow = vars(module).get("flow")
    if isinstance(flow, YieldsSource) and not isinstance(flow, type):
        return flow
    found = f'its "flow" is of type {type(flow).__name__}' if "flow" in vars(module) else ""
    raise DefinitionError(
        f'{file.name} must define "flow" as a Workflow' + (f", and {found}" if found else ""),
        python_origin([(str(file), len(python_lines(str(file))) or 1)], file.parent),
        'write "from workflow.builder import Workflow" and "flow = Workflow(...)" at its top level',
    )


def _explain(error: BaseException, file: Path, variables: Collection[str]) -> DefinitionError:
    origin = _own_line(error, file)
    if isinstance(error, DefinitionError):
        error.origin = error.origin or origin
        return error
    message, hint = f"{type(error).__name__}: {error}".removesuffix(": "), ""
    if isinstance(error, WeirError):
        message = str(error)
    elif isinstance(error, SyntaxError):
        message, hint = f"{type(error).__name__}: {error.msg}", curly_quote_hint(origin.text)
    elif isinstance(error, SystemExit):
        message = f"{file.name} called exit({error.code!r})"
    elif isinstance(error, NameError) and error.name in variables:
        hint = f'for the template variable, write variable("{error.name}") from workflow.builder'
    elif isinstance(error, AttributeError) and error.name:
        hint = suggestion(error.name, [name for name in dir(error.obj) if name[0] != "_"])
    elif isinstance(error, ModuleNotFoundError):
        hint = f"modules are found in lib/python, beside {file.name}, and in {sys.prefix}"
    return DefinitionError(message, origin, hint)


def _own_line(error: BaseException, file: Path) -> Origin:
    stack = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError):
        stack.append((error.filename or "", error.lineno or 1))
    own = [place for place in reversed(stack) if is_own_file(place[0], file.parent)]
    return python_origin(own or [(str(file), 1)], file.parent)
