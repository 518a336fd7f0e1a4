"""Freezing a task's settings into the spec of one job."""

from collections.abc import Mapping
from dataclasses import replace
from shlex import quote

from platforms.model import Grant, JobId, JobSpec, Resources
from workflow.base.states import RunMode
from workflow.definition.parameters import filled_in
from workflow.definition.runtime.resources import resources_of, time_limit_on
from workflow.definition.settings.runtime import TaskSettings
from workflow.definition.site import LOCALHOST
from workflow.pool.admission.grants import platform_of
from workflow.pool.jobs import simulation
from workflow.pool.jobs.lists import lists_given, value_of
from workflow.pool.model.codec import encode, fields_of
from workflow.pool.model.graph import Graph
from workflow.pool.model.messages import RunContext
from workflow.pool.model.record import flows_text
from workflow.pool.model.task import Task


def spec_for(
    task: Task, settings: TaskSettings, grant: Grant | None, graph: Graph, context: RunContext
) -> JobSpec | None:
    """For the task's latest submit number. A simulated job has one only to carry its grant."""
    job_id = JobId(task.cycle, task.name, task.submit)
    if context.mode == RunMode.SIMULATION:
        return JobSpec(job_id, grant.platform, {}, {}, grant=grant) if grant else None
    variables = _variables(task, graph, context)
    if context.mode == RunMode.DUMMY:
        limit = simulation.run_length(settings) + settings.simulation.time_limit_buffer
        scripts = {"script": _dummy_script(task, settings, graph)}
        return JobSpec(job_id, LOCALHOST, scripts, variables, time_limit_seconds=limit)
    subdirectory = settings.work_sub_directory
    spec = JobSpec(
        job_id,
        grant.platform if grant else platform_of(settings, graph.definition.site),
        settings.scripts(),
        variables,
        {name: _filled(text, task) for name, text in settings.environment.items()},
        dict(settings.directives),
        _filled(subdirectory, task) if subdirectory else None,
        time_limit_on(graph.definition.site.platform(grant.platform) if grant else None, settings),
        settings.submission_polling_intervals,
        settings.execution_polling_intervals,
        resources_of(settings),
        grant,
        priority=settings.priority,
    )
    if graph.definition.items is None:
        return spec
    made = tuple(each.name for each in graph.lists_due(task.name, task.point))
    given = {name: text for name, text in lists_given(task, graph).items() if name not in made}
    return replace(spec, makes_lists=made, given_lists=given)


def describe_resources(spec: JobSpec | None) -> str | None:
    """What was asked for and granted, for the job's row."""
    if spec is None or not (spec.resources or spec.grant):
        return None
    described = fields_of(spec.resources or Resources())
    if spec.grant:
        described["granted"] = list(map(fields_of, spec.grant.shares))
    return encode(described)


def _dummy_script(task: Task, settings: TaskSettings, graph: Graph) -> str:
    """It only sleeps, reports every custom output, and perhaps fails."""
    lines = [f"sleep {simulation.run_length(settings):g}"]
    lines += [f"cylc message -- {quote(text)}" for text in task.taskdef.outputs.values()]
    if simulation.fails(task, settings, graph.definition.cycling):
        lines.append("false")
    return "\n".join(lines)


def _filled(text: str, task: Task) -> str:
    if "%(" not in text or not task.taskdef.parameters:
        return text
    filled = filled_in(text, task.taskdef.parameters)
    return text if filled is None else filled


def _variables(task: Task, graph: Graph, context: RunContext) -> Mapping[str, str]:
    definition, taskdef = graph.definition, task.taskdef
    mode, final = definition.cycling.mode, definition.final_point
    in_utc = bool(definition.scheduler.utc_mode)
    variables = {
        "CYLC_CYCLING_MODE": mode,
        "CYLC_UTC": str(in_utc),
        "CYLC_WORKFLOW_NAME": context.workflow_name,
        "CYLC_WORKFLOW_NAME_BASE": context.workflow_name.rpartition("/")[2],
        "CYLC_WORKFLOW_UUID": context.uuid,
        "CYLC_WORKFLOW_HOST": context.host,
        "CYLC_WORKFLOW_OWNER": context.user,
        "CYLC_WORKFLOW_INITIAL_CYCLE_POINT": graph.label(definition.initial_point),
        "CYLC_WORKFLOW_FINAL_CYCLE_POINT": "" if final is None else graph.label(final),
        "CYLC_TASK_NAMESPACE_HIERARCHY": " ".join((*reversed(taskdef.ancestors), task.name)),
        "CYLC_TASK_TRY_NUMBER": str(task.tries + 1),
        "CYLC_TASK_FLOW_NUMBERS": flows_text(task.flows),
        # Always set, since scripts run under `set -u`.
        "WEIR_REQUEST_ID": task.request or "",
    }
    for name, value in taskdef.parameters.items():
        variables[f"CYLC_TASK_PARAM_{name}"] = str(value)
    if taskdef.template and taskdef.key is not None:
        parameter = taskdef.template.parameter
        variables[f"WEIR_ITEM_{parameter.name}"] = value_of(task, parameter, taskdef.key, graph)
    if mode != "integer":
        variables |= {"ISODATETIMECALENDAR": mode, "ISODATETIMEREF": task.cycle}
    if in_utc:
        variables["TZ"] = "UTC"
    if context.debug:
        variables |= {"CYLC_DEBUG": "true", "CYLC_VERBOSE": "true"}
    return variables
