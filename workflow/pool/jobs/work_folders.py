"""The folders in `work` to which a `work sub-directory` sends jobs, whatever their own cycle."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from posixpath import normpath
from string import Template

from workflow.definition.model import Definition, TaskDef
from workflow.definition.parameters import filled_in
from workflow.pool.model.graph import Graph
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.run.broadcasts import Broadcasts

_SETTING = ("work sub-directory",)


def shared_work_folders(graph: Graph, broadcasts: Broadcasts, jobs: OpenJobs) -> set[str]:
    """An open job keeps its folder, though a reload or a broadcast has changed the setting."""
    definition = graph.definition
    folders = set(_of_definition(definition))
    for found in broadcasts.of_paths([_SETTING]):
        if isinstance(path := found.value, str):
            names = graph.members(graph.written_name(found.namespace)) or [found.namespace]
            tasks = filter(None, (graph.get(name, graph.first_point) for name in names))
            folders |= _of_tasks(definition, ((task, path) for task in tasks))
    initial = _initial_point(definition)
    for job in jobs:
        if job.spec and job.spec.work_subdirectory:
            folders.add(_top_folder(job.spec.work_subdirectory, {**job.spec.variables, **initial}))
    return folders


@lru_cache(maxsize=1)
def _of_definition(definition: Definition) -> frozenset[str]:
    tasks = definition.tasks.values()
    paths = ((task, path) for task in tasks if (path := task.settings.work_sub_directory))
    return frozenset(_of_tasks(definition, paths))


def _of_tasks(definition: Definition, paths: Iterable[tuple[TaskDef, str]]) -> set[str]:
    """With what is the same in every cycle filled in, as the job would."""
    initial, folders = _initial_point(definition), set()
    for task, path in paths:
        own = {f"CYLC_TASK_PARAM_{name}": value for name, value in task.parameters.items()}
        folders.add(_top_folder(filled_in(path, task.parameters) or path, {**own, **initial}))
    return folders


def _initial_point(definition: Definition) -> dict[str, str]:
    cycle = definition.cycling.format_point(definition.initial_point)
    return {f"CYLC_{run}_INITIAL_CYCLE_POINT": cycle for run in ("WORKFLOW", "SUITE")}


def _top_folder(path: str, variables: Mapping[str, object]) -> str:
    return normpath(Template(path).safe_substitute(variables)).lstrip("/").partition("/")[0]
