"""The rows that are stored with each definition that a run applies."""

from collections.abc import Mapping

from workflow.definition.model import Definition
from workflow.store.restore import definition_row
from workflow.store.writer import Applied


def applied_definition(
    definition: Definition, version: int, applied_at: float, run_info: Mapping[str, str]
) -> Applied:
    messages = [
        (f"<{task.template.name_of('*')}" if task.template else name, output, message)
        for name, task in definition.tasks.items()
        if task.outputs
        for output, message in task.outputs.items()
    ]
    row = definition_row(definition, version, applied_at)
    return Applied(row, {**run_info, **_how_points_are_written(definition)}, messages)


def _how_points_are_written(definition: Definition) -> dict[str, str]:
    cycling, settings = definition.cycling, definition.scheduler
    digits = settings.cycle_point_num_expanded_year_digits
    info = {
        "cycling_mode": cycling.mode,
        "expanded_year_digits": str(digits),
        "icp": cycling.format_point(definition.initial_point),
        "UTC_mode": str(int(bool(settings.utc_mode))),
    }
    if zone := cycling.time_zone:
        usual = f"{'+X' if digits else ''}CCYYMMDDThhmm{zone}"
        info["cycle_point_format"] = settings.cycle_point_format or usual
        info["cycle_point_tz"] = zone
    return info
