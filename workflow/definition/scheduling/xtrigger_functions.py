"""Checking an xtrigger's arguments against its function, built in or the workflow's own."""

import inspect
import os
import sys
from collections.abc import Callable, Mapping
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType

from workflow.definition.errors import DefinitionError, suggestion
from workflow.definition.model import XtriggerDef
from workflow.definition.text.own_modules import import_own
from workflow.definition.text.user_python import user_python

_Parameter = inspect.Parameter
_Arguments = Mapping[str, object]


def _signature(required: str, optional: str = "") -> inspect.Signature:
    kind = _Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [_Parameter(name, kind) for name in required.split()]
        + [_Parameter(name, kind, default=None) for name in optional.split()]
    )


_ANYTHING = inspect.Signature(
    [_Parameter("args", _Parameter.VAR_POSITIONAL), _Parameter("kwargs", _Parameter.VAR_KEYWORD)]
)
_FINAL_STATUSES = ("succeeded", "failed", "submit-failed", "expired")
_OLD_STATE = _signature("workflow task point", "offset status message cylc_run_dir")
_BUILT_IN = {
    "wall_clock": _signature("", "offset"),
    "echo": _ANYTHING,
    "xrandom": _signature("percent", "secs _"),
    "workflow_state": _signature(
        "workflow_task_id", "offset flow_num is_trigger is_message alt_cylc_run_dir"
    ),
    "suite_state": _signature("suite task point", "offset status message cylc_run_dir debug"),
}


def check_call(declared: XtriggerDef, folder: Path | None, stored: bool) -> bool | None:
    """Refuse bad arguments. Gives the function's own default for `sequential`, if it has one."""
    name = declared.function
    if name in _BUILT_IN and (name == "wall_clock" or not _is_overridden(name, folder)):
        _check_built_in(declared)
        return True if name == "wall_clock" else None
    with user_python(folder), redirect_stdout(sys.stderr):
        try:
            module = _import(name)
        except DefinitionError:
            if stored:
                return None
            raise
        function = getattr(module, name, None)
        if not callable(function):
            raise DefinitionError(f'{module.__file__} has no function "{name}"')
        signature = inspect.signature(function)
        arguments = _bind(signature, declared)
        if not stored and callable(validate := getattr(module, "validate", None)):
            _run_validator(name, validate, arguments)
    if "sequential" not in signature.parameters:
        return None
    default = signature.parameters["sequential"].default
    if not isinstance(default, bool):
        raise DefinitionError(
            f'the "sequential" argument of {name}() must default to True or False'
        )
    return default


def _is_overridden(name: str, folder: Path | None) -> bool:
    places = [Path(entry) for entry in os.environ.get("CYLC_PYTHONPATH", "").split(":") if entry]
    places += [folder / "lib" / "python"] if folder else []
    return any((place / f"{name}.py").is_file() for place in places)


def _import(name: str) -> ModuleType:
    try:
        return import_own(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == name:
            raise DefinitionError(
                f'there is no xtrigger function "{name}"',
                hint=suggestion(name, _BUILT_IN) or f"define it in lib/python/{name}.py",
            ) from None
        raise DefinitionError(
            f'the xtrigger module "{name}" failed to load: {type(error).__name__}: {error}'
        ) from None


def _bind(signature: inspect.Signature, declared: XtriggerDef) -> dict[str, object]:
    try:
        return dict(signature.bind(*declared.args, **declared.kwargs).arguments)
    except TypeError as error:
        raise DefinitionError(
            f"the arguments do not fit {declared.function}(): {error}",
            hint=f"it takes {', '.join(signature.parameters) or 'none'}",
        ) from None


def _run_validator(name: str, validate: Callable[..., object], arguments: _Arguments) -> None:
    try:
        validate(arguments)
    except (Exception, SystemExit) as error:
        raise DefinitionError(f"{name}() refuses its arguments: {error}") from None


def _check_built_in(declared: XtriggerDef) -> None:
    name, signature = declared.function, _BUILT_IN[declared.function]
    if name == "workflow_state" and _is_old_state_call(declared):
        signature = _OLD_STATE
    arguments = _bind(signature, declared)
    fault = None
    if name == "echo" and not isinstance(declared.kwargs.get("succeed"), bool):
        fault = "needs succeed=True or succeed=False"
    elif name == "xrandom":
        percent = arguments["percent"]
        if not isinstance(percent, int | float) or not 0 <= percent <= 100:
            fault = "needs a percent from 0 to 100"
        elif not isinstance(arguments.get("secs", 0), int):
            fault = "needs a whole number of secs"
    elif "workflow_task_id" in arguments:
        workflow, _, task = str(arguments["workflow_task_id"]).partition("//")
        if not workflow or not all(task.partition("/")):
            fault = 'needs a full ID: "workflow//cycle/task", with an optional ":status"'
        elif not isinstance(arguments.get("flow_num"), int | None):
            fault = "needs a whole number as flow_num"
        elif not arguments.get("is_trigger") and not arguments.get("is_message"):
            fault = _status_fault(task.partition(":")[2])
    elif signature is _OLD_STATE and not arguments.get("message"):
        fault = _status_fault(arguments.get("status"))
    if fault:
        raise DefinitionError(f"{name}() {fault}")


def _status_fault(status: object) -> str | None:
    """A task can pass through any other status between two checks."""
    if not status or status in _FINAL_STATUSES or "%(" in str(status):
        return None
    return (
        f'cannot wait for the status "{status}": use {", ".join(_FINAL_STATUSES)}; '
        'or name an output, such as "started", with is_trigger=True'
    )


def _is_old_state_call(declared: XtriggerDef) -> bool:
    """Before Cylc 8.3 the workflow, task and point were separate arguments."""
    if declared.kwargs.keys() & {"workflow", "task", "point"}:
        return True
    return len(declared.args) >= 3 and "//" not in str(declared.args[0])
