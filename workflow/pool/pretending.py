"""What a task's settings say it does in the modes that do not run its script."""

from workflow.cycling.model import CyclingError
from workflow.definition.model import Settings, TaskDef
from workflow.pool.state import State
from workflow.pool.task import Task


def run_length(runtime: Settings) -> float:
    settings, limit = runtime["simulation"], runtime["execution time limit"]
    if limit and settings["speedup factor"]:
        return float(limit / settings["speedup factor"])
    return float(settings["default run length"])


def fails(state: State, task: Task, runtime: Settings) -> bool:
    settings = runtime["simulation"]
    if settings["fail try 1 only"] and task.tries:
        return False
    return any(_names_point(state, text, task) for text in settings["fail cycle points"])


def skip_outputs(taskdef: TaskDef, runtime: Settings) -> tuple[list[str], str]:
    """The custom outputs that skip mode completes, and the state that it ends in."""
    chosen = runtime["skip"]["outputs"] or taskdef.required_outputs
    custom = [output for output in taskdef.outputs if output in chosen]
    return custom, "failed" if "failed" in runtime["skip"]["outputs"] else "succeeded"


def _names_point(state: State, text: str, task: Task) -> bool:
    try:
        return text == "all" or state.definition.cycling.parse_point(text) == task.point
    except CyclingError:
        return False
