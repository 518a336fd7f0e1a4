"""The folders in `work` to which a `work sub-directory` sends jobs, whatever their own cycle."""

from workflow.definition.work_folders import (
    folders_of_definition,
    folders_of_tasks,
    initial_point_variables,
    top_folder,
)
from workflow.pool.model.graph import Graph
from workflow.pool.model.open_jobs import OpenJobs
from workflow.pool.run.broadcasts import Broadcasts

_SETTING = ("work sub-directory",)


def shared_work_folders(graph: Graph, broadcasts: Broadcasts, jobs: OpenJobs) -> set[str]:
    """An open job keeps its folder, though a reload or a broadcast has changed the setting."""
    definition = graph.definition
    folders = set(folders_of_definition(definition))
    for found in broadcasts.of_paths([_SETTING]):
        if isinstance(path := found.value, str):
            names = graph.members(graph.written_name(found.namespace)) or [found.namespace]
            tasks = filter(None, (graph.get(name, graph.first_point) for name in names))
            folders |= folders_of_tasks(definition, ((task, path) for task in tasks))
    initial = initial_point_variables(definition)
    for job in jobs:
        if job.spec and job.spec.work_subdirectory:
            folders.add(top_folder(job.spec.work_subdirectory, {**job.spec.variables, **initial}))
    return folders
