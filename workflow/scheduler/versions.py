"""The record of each definition that the pool applies: its rows, and its copy in `log/config`."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping

from workflow.definition.model import Definition
from workflow.pool.model.rows import Changes
from workflow.rundir.paths import RunDir
from workflow.store.restore import definition_row
from workflow.store.writer import Applied

log = logging.getLogger(__name__)


class Versions:
    def __init__(self, run: RunDir, info: Mapping[str, str], restart: bool) -> None:
        self._run = run
        self._info = info
        self._occasion = "restart" if restart else "start"

    def to_store(self, changes: Changes) -> Applied | None:
        definition, version = changes.definition, changes.definition_version
        if definition is None or version is None:
            return None
        messages = [
            (name, output, message)
            for name, task in definition.tasks.items()
            if task.outputs
            for output, message in task.outputs.items()
        ]
        row = definition_row(definition, version, time.time())
        return Applied(row, {**self._info, **_how_points_are_written(definition)}, messages)

    def copy_to_log(self, changes: Changes) -> None:
        """Call it after every commit: a definition in any but the first is a reload."""
        occasion, self._occasion = self._occasion, "reload"
        if changes.definition is None:
            return
        folder, text = self._run.config_logs, changes.definition.text
        numbered = f"{changes.definition_version:02d}-{occasion}-01.cylc"
        try:
            folder.mkdir(exist_ok=True)
            for name in (numbered, "flow-processed.cylc"):
                (folder / name).write_text(text, "utf-8", "replace")
        except OSError as error:
            log.warning("cannot copy the definition to %s: %s", folder, error)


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
