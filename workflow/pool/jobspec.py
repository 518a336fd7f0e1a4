"""Freezing a task's settings into the spec of one job."""

from collections.abc import Mapping
from shlex import quote

from platforms.model import Grant, JobId, JobSpec
from workflow.definition.model import Settings
from workflow.definition.runtime.resources import resources_of
from workflow.definition.site import LOCALHOST
from workflow.pool import pretending
from workflow.pool.state import State
from workflow.pool.task import Task, flows_text

_SCRIPTS = tuple(
    f"{when}script" for when in ("init-", "env-", "pre-", "", "post-", "err-", "exit-")
)


def live_spec(
    state: State, task: Task, runtime: Settings, job_id: JobId, grant: Grant | None
) -> JobSpec:
    subdirectory = runtime["work sub-directory"]
    return JobSpec(
        job_id,
        grant.platform if grant else platform_of(state, runtime),
        {name: runtime[name] for name in _SCRIPTS if runtime[name]},
        _variables(state, task),
        {name: _filled(text or "", task) for name, text in runtime["environment"].items()},
        {name: text or "" for name, text in runtime["directives"].items()},
        _filled(subdirectory, task) if subdirectory else None,
        runtime["execution time limit"] or None,
        tuple(runtime["submission polling intervals"] or ()),
        tuple(runtime["execution polling intervals"] or ()),
        resources_of(runtime),
        grant,
    )


def dummy_spec(state: State, task: Task, runtime: Settings, job_id: JobId) -> JobSpec:
    """A local job that only sleeps, reports every custom output, and perhaps fails."""
    seconds = pretending.run_length(runtime)
    lines = [f"sleep {seconds:g}"]
    lines += [f"cylc message -- {quote(text)}" for text in task.taskdef.outputs.values()]
    if pretending.fails(state, task, runtime):
        lines.append("false")
    limit = seconds + runtime["simulation"]["time limit buffer"]
    scripts = {"script": "\n".join(lines)}
    return JobSpec(job_id, LOCALHOST, scripts, _variables(state, task), time_limit_seconds=limit)


def platform_of(state: State, runtime: Settings) -> str:
    if name := runtime["platform"]:
        return str(name)
    host, job = runtime["remote"]["host"], runtime["job"]
    found = state.definition.site.platform_for_cylc7(
        host, job["batch system"], job["batch submit command template"]
    )
    # A host that no platform has is refused by name when the job is submitted.
    return found or host or f"(one with the job runner {job['batch system']})"


def _filled(text: str, task: Task) -> str:
    if "%(" not in text or not task.taskdef.parameters:
        return text
    try:
        return text % task.taskdef.parameters
    except (KeyError, TypeError, ValueError):
        return text


def _variables(state: State, task: Task) -> Mapping[str, str]:
    definition, context, taskdef = state.definition, state.context, task.taskdef
    mode, final = definition.cycling.mode, definition.final_point
    in_utc = bool(definition.settings["scheduler"]["UTC mode"])
    variables = {
        "CYLC_CYCLING_MODE": mode,
        "CYLC_UTC": str(in_utc),
        "CYLC_WORKFLOW_NAME": context.workflow_name,
        "CYLC_WORKFLOW_NAME_BASE": context.workflow_name.rpartition("/")[2],
        "CYLC_WORKFLOW_UUID": context.uuid,
        "CYLC_WORKFLOW_HOST": context.host,
        "CYLC_WORKFLOW_OWNER": context.user,
        "CYLC_WORKFLOW_INITIAL_CYCLE_POINT": state.label(definition.initial_point),
        "CYLC_WORKFLOW_FINAL_CYCLE_POINT": "" if final is None else state.label(final),
        "CYLC_TASK_NAMESPACE_HIERARCHY": " ".join((*reversed(taskdef.ancestors), task.name)),
        "CYLC_TASK_TRY_NUMBER": str(task.tries + 1),
        "CYLC_TASK_FLOW_NUMBERS": flows_text(task.flows),
        # Always set, since scripts run under `set -u`.
        "WEIR_REQUEST_ID": task.request or "",
    }
    for name, value in taskdef.parameters.items():
        variables[f"CYLC_TASK_PARAM_{name}"] = str(value)
    if mode != "integer":
        variables |= {"ISODATETIMECALENDAR": mode, "ISODATETIMEREF": task.cycle}
    if in_utc:
        variables["TZ"] = "UTC"
    if context.debug:
        variables |= {"CYLC_DEBUG": "true", "CYLC_VERBOSE": "true"}
    return variables
