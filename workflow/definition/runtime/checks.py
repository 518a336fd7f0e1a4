"""Checks on a namespace's settings that their types alone cannot make."""

import re
from collections.abc import Callable
from functools import partial

from workflow.definition.errors import DefinitionError, Origin, describe, suggestion
from workflow.definition.model import STANDARD_OUTPUTS, Settings
from workflow.definition.names import message_fault, output_name_fault, variable_name_fault
from workflow.definition.parameters import Values

# What a task's handler may ask for, besides the items of task and workflow `[meta]`.
HANDLER_TEMPLATE_NAMES = (
    *("event", "workflow", "uuid", "point", "submit_num", "try_num", "id", "message", "name"),
    *("job_runner_name", "job_id", "submit_time", "start_time", "finish_time", "platform_name"),
    *("task_url", "workflow_url"),
    *("suite", "suite_uuid", "suite_url", "batch_sys_name", "batch_sys_job_id", "user@host"),
)
TASK_EVENTS = (
    *("submitted", "submission failed", "submission retry", "submission timeout", "started"),
    *("succeeded", "failed", "retry", "execution timeout", "expired", "late"),
    *("warning", "critical", "custom"),
)

_CYLC7_SETTINGS = (
    ("remote", "host"),
    ("job", "batch system"),
    ("job", "batch submit command template"),
)

# Finds a setting, given its path within the namespace.
Locate = Callable[..., Origin | None]


def check_namespace(name: str, runtime: Settings, origin: Locate) -> None:
    """What every family and task must get right, used or not."""
    for variable in runtime["environment"]:
        if fault := variable_name_fault(variable):
            raise DefinitionError(
                f'"{variable}" cannot be the name of an environment variable',
                origin("environment", variable),
                fault,
            )
    platform = runtime["platform"]
    if not platform:
        return
    if re.fullmatch(r"`.*`", platform, re.DOTALL):
        raise DefinitionError(
            "a platform cannot be chosen with backticks",
            origin("platform"),
            f"write $({platform[1:-1]})",
        )
    for section, key in _CYLC7_SETTINGS:
        if runtime[section][key]:
            raise DefinitionError(
                f'"{name}" has both "platform" and the older "[{section}]{key}"',
                origin(section, key),
                'keep only "platform"',
            )


def check_task(
    name: str, runtime: Settings, workflow_meta: Settings, origin: Locate, warnings: list[str]
) -> None:
    """What only the tasks of the graph must get right."""
    _check_outputs(runtime["outputs"], origin)
    if runtime["skip"]["outputs"]:
        _check_skip(name, runtime, origin, warnings)
    if any(runtime["events"].values()):
        _check_events(runtime, workflow_meta, origin, warnings)


def _check_skip(name: str, runtime: Settings, origin: Locate, warnings: list[str]) -> None:
    skipped = runtime["skip"]["outputs"]
    if {"succeeded", "failed"} <= set(skipped):
        error = DefinitionError(
            f'"{name}" cannot both succeed and fail in skip mode', origin("skip", "outputs")
        )
        if runtime["run mode"] == "skip":
            raise error
        warnings.append(str(error))
    known = (*STANDARD_OUTPUTS, *runtime["outputs"])
    _warn_of_unknown("an output", skipped, known, lambda: origin("skip", "outputs"), warnings)


def _check_events(
    runtime: Settings, workflow_meta: Settings, origin: Locate, warnings: list[str]
) -> None:
    for key, value in runtime["events"].items():
        if value and key.endswith("handlers"):
            meta = [
                *runtime["meta"],
                *(f"{p}_{k}" for p in ("workflow", "suite") for k in workflow_meta),
            ]
            for handler in value:
                _check_handler(handler, [*HANDLER_TEMPLATE_NAMES, *meta], origin, key)
        elif value and key.endswith(" events"):
            events = (*TASK_EVENTS, *runtime["outputs"])
            _warn_of_unknown(
                "a task event", value, events, partial(origin, "events", key), warnings
            )


def check_parameter_templates(
    runtime: Settings, values: Values, origin: Locate, warnings: list[str]
) -> None:
    for variable, text in runtime["environment"].items():
        if text and "%(" in text and re.search(r"%\(\w+\)", text):
            try:
                text % values
            except (KeyError, TypeError, ValueError, OverflowError):
                message = f'"{variable}" is left as written: it does not fit the task\'s parameters'
                warnings.append(describe(message, origin("environment", variable)))


def _check_outputs(outputs: Settings, origin: Locate) -> None:
    senders: dict[str, str] = {}
    for output, message in outputs.items():
        if fault := output_name_fault(output):
            problem = f'"{output}" cannot be the name of an output'
        elif fault := message_fault(message or ""):
            problem = f'"{message}" cannot be the message of an output'
        elif senders.setdefault(message, output) != output:
            problem = f'the outputs "{senders[message]}" and "{output}" have the same message'
            fault = "give each output of a task a message of its own"
        else:
            continue
        raise DefinitionError(problem, origin("outputs", output), fault)


def _check_handler(handler: str, names: list[str], origin: Locate, key: str) -> None:
    try:
        handler % dict.fromkeys(names, "")
    except KeyError as error:
        raise DefinitionError(
            f'"%({error.args[0]})s" is not a template that task event handlers have',
            origin("events", key),
            suggestion(error.args[0], names) or "add it under the task's [meta] to use it here",
        ) from None
    except (TypeError, ValueError, OverflowError) as error:
        raise DefinitionError(
            f'the handler "{handler}" is not a valid template: {error}',
            origin("events", key),
            'write "%(name)s" for a value and "%%" for a percent sign',
        ) from None


def _warn_of_unknown(
    what: str, names: tuple[str, ...], known: tuple[str, ...], origin: Locate, warnings: list[str]
) -> None:
    for name in names:
        if name not in known:
            warnings.append(describe(f'"{name}" is not {what}', origin(), suggestion(name, known)))
