"""The folder in `work` that a `work sub-directory` names, if that is the same in every cycle."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from posixpath import normpath
from string import Template

from workflow.definition.model import Definition, TaskDef
from workflow.definition.parameters import filled_in


@lru_cache(maxsize=1)
def folders_of_definition(definition: Definition) -> frozenset[str]:
    tasks = definition.tasks.values()
    paths = ((task, path) for task in tasks if (path := task.settings.work_sub_directory))
    return frozenset(folders_of_tasks(definition, paths))


def folders_of_tasks(definition: Definition, paths: Iterable[tuple[TaskDef, str]]) -> set[str]:
    """With what is the same in every cycle filled in, as the job would."""
    initial, folders = initial_point_variables(definition), set()
    for task, path in paths:
        own = {f"CYLC_TASK_PARAM_{name}": value for name, value in task.parameters.items()}
        folders.add(top_folder(filled_in(path, task.parameters) or path, {**own, **initial}))
    return folders


def initial_point_variables(definition: Definition) -> dict[str, str]:
    cycle = definition.cycling.format_point(definition.initial_point)
    return {f"CYLC_{run}_INITIAL_CYCLE_POINT": cycle for run in ("WORKFLOW", "SUITE")}


def top_folder(path: str, variables: Mapping[str, object]) -> str:
    return normpath(Template(path).safe_substitute(variables)).lstrip("/").partition("/")[0]
