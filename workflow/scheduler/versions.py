"""The run's definition: which one is in force, which is on offer, and the record of each."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping
from typing import NamedTuple

from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.pool.model.rows import Changes
from workflow.rundir.paths import RunDir
from workflow.store.restore import definition_row
from workflow.store.writer import Applied

log = logging.getLogger(__name__)


class Loaded(NamedTuple):
    definition: Definition
    options: LoadOptions


class Versions:
    """One definition at a time is offered to the pool, which says when it has applied it."""

    def __init__(self, run: RunDir, loaded: Loaded, info: Mapping[str, str], occasion: str) -> None:
        self.current = loaded
        self._run = run
        self._offered = loaded
        self._info = info
        self._occasion = occasion

    def offer(self, loaded: Loaded) -> None:
        self._offered, self._occasion = loaded, "reload"

    def to_store(self, changes: Changes) -> Applied | None:
        if changes.definition_version is None:
            return None
        definition, options = self._offered
        row = definition_row(definition, options, changes.definition_version, time.time())
        messages = [
            (name, output, message)
            for name, task in definition.tasks.items()
            if task.outputs
            for output, message in task.outputs.items()
        ]
        return Applied(row, {**self._info, **_how_points_are_written(definition)}, messages)

    def applied(self, version: int) -> Definition:
        self.current = self._offered
        definition = self.current.definition
        try:
            for name in (f"{version:02d}-{self._occasion}-01.cylc", "flow-processed.cylc"):
                (self._run.config_logs / name).write_text(definition.text, "utf-8", "replace")
        except OSError as error:
            log.warning("cannot copy the definition to %s: %s", self._run.config_logs, error)
        return definition


def _how_points_are_written(definition: Definition) -> dict[str, str]:
    cycling, settings = definition.cycling, definition.settings["scheduler"]
    digits = settings["cycle point num expanded year digits"] or 0
    info = {
        "cycling_mode": cycling.mode,
        "expanded_year_digits": str(digits),
        "icp": cycling.format_point(definition.initial_point),
        "UTC_mode": str(int(bool(settings["UTC mode"]))),
    }
    if zone := cycling.time_zone:
        usual = f"{'+X' if digits else ''}CCYYMMDDThhmm{zone}"
        info["cycle_point_format"] = settings["cycle point format"] or usual
        info["cycle_point_tz"] = zone
    return info
