"""Checks on a namespace's settings that their types alone cannot make."""

import re
from collections.abc import Callable, Mapping
from functools import partial

from workflow.definition.errors import DefinitionError, Origin, describe, suggestion
from workflow.definition.model import STANDARD_OUTPUTS
from workflow.definition.parameters import ParameterValues, filled_in
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.text.names import message_fault, output_name_fault, variable_name_fault

# What a task's handler may ask for, besides the items of task and workflow `[meta]`.
HANDLER_TEMPLATE_NAMES = (
    *("event", "workflow", "uuid", "point", "submit_num", "try_num", "id", "message", "name"),
    *("job_runner_name", "job_id", "submit_time", "start_time", "finish_time", "platform_name"),
    *("task_url", "workflow_url", "cause", "why", "log"),
    *("suite", "suite_uuid", "suite_url", "batch_sys_name", "batch_sys_job_id", "user@host"),
)
TASK_EVENTS = (
    *("submitted", "submission failed", "submission retry", "submission timeout", "started"),
    *("succeeded", "failed", "retry", "execution timeout", "expired", "late"),
    *("at-risk", "overdue", "xtrigger-failed"),
    *("warning", "critical", "custom"),
)

# Finds a setting, given its path within the namespace.
Locate = Callable[..., Origin | None]


def check_namespace(name: str, settings: TaskSettings, origin: Locate) -> None:
    """What every family and task must get right, used or not."""
    for variable in settings.environment:
        if fault := variable_name_fault(variable):
            raise DefinitionError(
                f'"{variable}" cannot be the name of an environment variable',
                origin("environment", variable),
                fault,
            )
    platform = settings.platform
    if not platform:
        return
    if re.fullmatch(r"`.*`", platform, re.DOTALL):
        raise DefinitionError(
            "a platform cannot be chosen with backticks",
            origin("platform"),
            f"write $({platform[1:-1]})",
        )
    for section, key, value in (
        ("remote", "host", settings.remote.host),
        ("job", "batch system", settings.job.batch_system),
        ("job", "batch submit command template", settings.job.batch_submit_command_template),
    ):
        if value:
            raise DefinitionError(
                f'"{name}" has both "platform" and the older "[{section}]{key}"',
                origin(section, key),
                'keep only "platform"',
            )


def check_task(
    name: str,
    settings: TaskSettings,
    workflow_meta: Mapping[str, str],
    origin: Locate,
    warnings: list[str],
) -> None:
    """What only the tasks of the graph must get right."""
    _check_outputs(settings.outputs, origin)
    if settings.skip.outputs:
        _check_skip(name, settings, origin, warnings)
    if any(vars(settings.events).values()):
        _check_events(settings, workflow_meta, origin, warnings)


def _check_skip(name: str, settings: TaskSettings, origin: Locate, warnings: list[str]) -> None:
    skipped = settings.skip.outputs
    if {"succeeded", "failed"} <= set(skipped):
        error = DefinitionError(
            f'"{name}" cannot both succeed and fail in skip mode', origin("skip", "outputs")
        )
        if settings.run_mode == "skip":
            raise error
        warnings.append(str(error))
    known = (*STANDARD_OUTPUTS, *settings.outputs)
    _warn_of_unknown("an output", skipped, known, lambda: origin("skip", "outputs"), warnings)


def _check_events(
    settings: TaskSettings, workflow_meta: Mapping[str, str], origin: Locate, warnings: list[str]
) -> None:
    events = settings.events
    inherited = [f"{prefix}_{key}" for prefix in ("workflow", "suite") for key in workflow_meta]
    handlers = {f"{event} handlers": events.handlers_of(event) for event in TASK_EVENTS}
    for key, commands in {"handlers": events.handlers, **handlers}.items():
        for command in commands:
            _check_handler(
                command, [*HANDLER_TEMPLATE_NAMES, *settings.meta, *inherited], origin, key
            )
    known = (*TASK_EVENTS, *settings.outputs)
    for key, named in (
        ("handler events", events.handler_events),
        ("mail events", events.mail_events),
    ):
        _warn_of_unknown("a task event", named, known, partial(origin, "events", key), warnings)


def check_parameter_templates(
    settings: TaskSettings, values: ParameterValues, origin: Locate, warnings: list[str]
) -> None:
    for variable, text in settings.environment.items():
        if "%(" in text and re.search(r"%\(\w+\)", text) and filled_in(text, values) is None:
            message = f'"{variable}" is left as written: it does not fit the task\'s parameters'
            warnings.append(describe(message, origin("environment", variable)))


def _check_outputs(outputs: Mapping[str, str], origin: Locate) -> None:
    senders: dict[str, str] = {}
    for output, message in outputs.items():
        if fault := output_name_fault(output):
            problem = f'"{output}" cannot be the name of an output'
        elif fault := message_fault(message):
            problem = f'"{message}" cannot be the message of an output'
        elif senders.setdefault(message, output) != output:
            problem = f'the outputs "{senders[message]}" and "{output}" have the same message'
            fault = "give each output of a task a message of its own"
        else:
            continue
        raise DefinitionError(problem, origin("outputs", output), fault)


def _check_handler(handler: str, names: list[str], origin: Locate, key: str) -> None:
    # Padding is left out, or checking a broadcast could exhaust the scheduler's memory.
    unpadded = re.sub(r"%%|(%(?:\([^)]*\))?[-+ #0]*)\d+", lambda m: m[1] or m[0], handler)
    try:
        unpadded % dict.fromkeys(names, "")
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
