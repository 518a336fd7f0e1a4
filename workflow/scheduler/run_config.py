"""The committed definition, and what handlers and xtriggers run with under it.

Outside the pool, this is the definition's one holder. A new one comes in a step's changes.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path

from platforms.model import RunInfo
from platforms.tenure import Tenure
from workflow.definition.model import Definition
from workflow.rundir.paths import RunDir

# Removed, so that a scheduler which a job starts does not pass for that job.
_JOB_VARIABLES = ("WEIR_CALLED_AS", "WEIR_BELL", "WEIR_REQUEST_ID")


class RunConfig:
    def __init__(
        self, run: RunDir, definition: Definition, verbosity: int, tenure: Tenure | None = None
    ) -> None:
        for name in _JOB_VARIABLES:
            os.environ.pop(name, None)
        self.run = run
        self.tenure = tenure or Tenure()
        self._root_name = run.root_name
        # As the scheduler was started, before any definition added to it.
        self.inherited: Mapping[str, str] = dict(os.environ)
        self._verbosity = verbosity
        self._has_cylc_command = False
        self.definition = definition
        os.environ.update(definition.environment)

    def reconfigure(self, definition: Definition) -> None:
        for name in self.definition.environment:
            if name in self.inherited:
                os.environ[name] = self.inherited[name]
            else:
                os.environ.pop(name, None)
        self.definition = definition
        os.environ.update(definition.environment)

    @property
    def run_info(self) -> RunInfo:
        weir = (sys.executable, "-P", "-m", "workflow")
        extras = self.definition.scheduler.install
        return RunInfo(self.run.id, str(self.run.path), weir, extras, self._root_name, self.tenure)

    @property
    def most_at_once(self) -> int:
        return self.definition.site.scheduler.process_pool_size

    @property
    def limit_seconds(self) -> float | None:
        return self.definition.site.scheduler.process_pool_timeout or None

    def environment(self) -> dict[str, str]:
        """Raises OSError if the `cylc` command cannot be written."""
        if not self._has_cylc_command:
            from platforms.hosts.install import set_up_own_run_dir

            set_up_own_run_dir(self.run_info)
            self._has_cylc_command = True
        run, definition = self.run, self.definition
        cycling, final = definition.cycling, definition.final_point
        folders = (run.service / "bin", run.share / "bin", run.path / "bin")
        path = [*map(str, folders), os.environ.get("PATH", os.defpath)]
        return {
            **os.environ,
            "PATH": os.pathsep.join(path),
            "CYLC_WORKFLOW_ID": run.id,
            "CYLC_WORKFLOW_NAME": run.name,
            "CYLC_WORKFLOW_NAME_BASE": Path(run.name).name,
            "CYLC_WORKFLOW_RUN_DIR": str(run.path),
            "CYLC_WORKFLOW_LOG_DIR": str(run.scheduler_logs),
            "CYLC_WORKFLOW_SHARE_DIR": str(run.share),
            "CYLC_WORKFLOW_WORK_DIR": str(run.work),
            "CYLC_WORKFLOW_INITIAL_CYCLE_POINT": cycling.format_point(definition.initial_point),
            "CYLC_WORKFLOW_FINAL_CYCLE_POINT": (
                "None" if final is None else cycling.format_point(final)
            ),
            "CYLC_CYCLING_MODE": cycling.mode,
            "CYLC_UTC": str(bool(definition.scheduler.utc_mode)),
            "CYLC_VERBOSE": str(self._verbosity > 0).lower(),
            "CYLC_DEBUG": str(self._verbosity > 1).lower(),
        }
