"""What a task's settings say it does in the modes that do not run its script."""

from workflow.base.states import TaskState
from workflow.cycling.model import Cycling, CyclingError, Point
from workflow.definition.model import TaskDef
from workflow.definition.settings.runtime import TaskSettings
from workflow.pool.model.task import Task


def run_length(settings: TaskSettings) -> float:
    limit, speedup = settings.execution_time_limit, settings.simulation.speedup_factor
    return float(limit / speedup if limit and speedup else settings.simulation.default_run_length)


def fails(task: Task, settings: TaskSettings, cycling: Cycling) -> bool:
    simulation = settings.simulation
    if simulation.fail_try_1_only and task.tries:
        return False
    return any(_names_point(text, task.point, cycling) for text in simulation.fail_cycle_points)


def skip_outputs(taskdef: TaskDef, settings: TaskSettings) -> tuple[list[str], TaskState]:
    """The custom outputs that skip mode completes, and the state that it ends in."""
    named = set(settings.skip.outputs)
    custom = [output for output in taskdef.outputs if output in (named or taskdef.required_outputs)]
    return custom, TaskState.FAILED if TaskState.FAILED in named else TaskState.SUCCEEDED


def _names_point(text: str, point: Point, cycling: Cycling) -> bool:
    try:
        return text == "all" or cycling.parse_point(text) == point
    except CyclingError:
        return False
