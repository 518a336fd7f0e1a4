"""What `validate` has to say about run modes."""

from platforms.wording import first_few
from workflow.cycling.model import CyclingError
from workflow.definition.errors import DefinitionError
from workflow.definition.model import Definition


def check_simulation(definition: Definition) -> None:
    """Only simulation and dummy modes read `[[[simulation]]]`, so only they refuse it."""
    examples = {
        task.settings.simulation.fail_cycle_points: name for name, task in definition.tasks.items()
    }
    for points, name in examples.items():
        for point in () if "all" in points else points:
            try:
                definition.cycling.parse_point(point)
            except CyclingError as error:
                raise DefinitionError(
                    f"[runtime][{name}][simulation]fail cycle points: {error}",
                    hint='list cycle points, or write "all"',
                ) from None


def skipping_notice(definition: Definition) -> str:
    """A task left in skip mode succeeds without a job, which is easy to miss."""
    names = [name for name, task in definition.tasks.items() if task.settings.run_mode == "skip"]
    return f"these run no job, being in skip mode: {first_few(names)}" if names else ""
