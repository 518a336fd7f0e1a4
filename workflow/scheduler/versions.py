"""The record of each definition that the pool applies: its rows, and its copy in `log/config`."""

from __future__ import annotations

import logging
import time
from collections.abc import Mapping

from workflow.pool.model.rows import Changes
from workflow.rundir.paths import RunDir
from workflow.store.applied import applied_definition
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
        return applied_definition(definition, version, time.time(), self._info)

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
