"""`[xtriggers]` declarations: `label = function(arguments):interval`."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path

from workflow.cycling.factory import make_cycling
from workflow.cycling.model import Cycling
from workflow.definition.document import Document
from workflow.definition.errors import DefinitionError, Origin, located, suggestion
from workflow.definition.model import XtriggerArgument, XtriggerDef
from workflow.definition.scheduling.xtrigger_functions import check_call
from workflow.definition.text.names import xtrigger_label_fault

WALL_CLOCK = "wall_clock"
TEMPLATE_NAMES = (
    *("point", "name", "id", "debug", "user_name"),
    *("workflow", "workflow_run_dir", "workflow_share_dir"),
    *("workflow_name", "suite_name", "suite_run_dir", "suite_share_dir"),
)

_SECTION = ("scheduling", "xtriggers")
_CALL = re.compile(r"(\w+)\s*\((.*)\)\s*(?::\s*(\S+))?", re.DOTALL)
_ARGUMENT = re.compile(r"""(?:"[^"]*"|'[^']*'|[^,])+""")
_KEYWORD = re.compile(r"(\w+)\s*=(.*)", re.DOTALL)
_CONSTANTS = {"True": True, "true": True, "False": False, "false": False, "None": None}


class XtriggerDeclarations:
    """All declarations are parsed; only those that the graph uses are checked further."""

    def __init__(
        self, document: Document, cycling: Cycling, sequential: bool, folder: Path | None
    ) -> None:
        self._document = document
        self._cycling = cycling
        self._sequential = sequential
        self._folder = folder
        self._declared: dict[str, XtriggerDef] = {}
        self.used: dict[str, XtriggerDef] = {}
        for label, text in document.settings["scheduling"].get("xtriggers", {}).items():
            with located(document.origin, (*_SECTION, label)):
                self._declared[label] = parse_declaration(label, text)

    def use(self, label: str, origin_of: Callable[[], Origin | None]) -> XtriggerDef:
        if label not in self.used:
            if label in self._declared:
                declared = self._declared[label]
                origin_of = partial(self._document.origin, (*_SECTION, label))
            elif label == WALL_CLOCK:
                declared = XtriggerDef(label, WALL_CLOCK)
            else:
                raise DefinitionError(
                    f'the xtrigger "@{label}" is not declared',
                    origin_of(),
                    suggestion(label, [*self._declared, WALL_CLOCK])
                    or "declare it under [scheduling][xtriggers]",
                )
            with located(origin_of):
                self.used[label] = self._checked(declared)
        return self.used[label]

    def _checked(self, declared: XtriggerDef) -> XtriggerDef:
        if fault := xtrigger_label_fault(declared.label):
            raise DefinitionError(f'"{declared.label}" cannot be an xtrigger label', hint=fault)
        _check_templates([*declared.args, *declared.kwargs.values()])
        kwargs = dict(declared.kwargs)
        stated = kwargs.pop("sequential", None)
        if not isinstance(stated, bool | None):
            raise DefinitionError(f'"sequential={stated}" must be True or False')
        declared = replace(declared, kwargs=kwargs)
        # A stored definition was checked when it was first read, and has no files beside it.
        stored = self._document.path is None
        by_default = check_call(declared, self._folder, stored)
        sequential = next(v for v in (stated, by_default, self._sequential) if v is not None)
        if declared.function != WALL_CLOCK:
            return replace(declared, sequential=sequential)
        if self._cycling.mode != "gregorian":
            raise DefinitionError(
                f'the clock xtrigger "@{declared.label}" needs Gregorian date-time cycling, '
                f"not {self._cycling.mode}"
            )
        offset = declared.args[0] if declared.args else kwargs.get("offset", "PT0S")
        interval = self._cycling.parse_interval(str(offset))
        return replace(declared, sequential=sequential, clock_offset=interval)


def parse_declaration(label: str, text: str) -> XtriggerDef:
    match = _CALL.fullmatch(_unquoted(text.strip()))
    if not match:
        raise DefinitionError(
            f'cannot read the xtrigger "{text}"',
            hint='write "function(arguments)" or "function(arguments):PT30S"',
        )
    function, arguments, interval = match.groups()
    args, kwargs = [], {}
    for argument in filter(None, map(str.strip, _ARGUMENT.findall(arguments))):
        if keyword := _KEYWORD.fullmatch(argument):
            kwargs[keyword[1]] = _value(keyword[2].strip())
        else:
            args.append(_value(argument))
    declared = XtriggerDef(label, function, tuple(args), kwargs)
    if interval is None:
        return declared
    seconds = make_cycling("gregorian").parse_interval(interval).nominal
    if seconds < 0:
        raise DefinitionError(f'the call interval "{interval}" is negative')
    return replace(declared, interval_seconds=float(seconds))


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text


def _value(text: str) -> XtriggerArgument:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return _CONSTANTS.get(text, _unquoted(text))


def _check_templates(values: Iterable[XtriggerArgument]) -> None:
    for value in values:
        for name in re.findall(r"%\((\w+)\)s", str(value)):
            if name not in TEMPLATE_NAMES:
                raise DefinitionError(
                    f'"%({name})s" is not a template that xtriggers have',
                    hint=suggestion(name, TEMPLATE_NAMES) or f"use {', '.join(TEMPLATE_NAMES[:8])}",
                )
