"""The committed definition, and what the scheduler's children run with under it.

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
        # With it, a handler's `cylc message` would pass for the job that started the scheduler.
        os.environ.pop("CYLC_TASK_JOB", None)
        self._export()

    def reconfigure(self, definition: Definition) -> None:
        for name in self.definition.environment:
            if name in self.inherited:
                os.environ[name] = self.inherited[name]
            else:
                os.environ.pop(name, None)
        self.definition = definition
        self._export()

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
        return self.run_info.with_own_commands_first(os.environ)

    def handler_environment(self) -> dict[str, str]:
        """As in a job, Python finds the workflow's modules. Raises OSError."""
        environment = self.environment()
        own = [str(folder / "lib" / "python") for folder in (self.run.share, self.run.path)]
        path = filter(None, (*own, environment.get("PYTHONPATH")))
        return environment | {"PYTHONPATH": os.pathsep.join(path)}

    def _export(self) -> None:
        """As in Cylc, all that the scheduler starts inherits these: platform commands too."""
        run, definition = self.run, self.definition
        cycling, final = definition.cycling, definition.final_point
        rest = definition.environment.get("PATH") or self.inherited.get("PATH", os.defpath)
        os.environ |= {
            **definition.environment,
            # Last, so that a workflow's `bin/sync` cannot replace a tool that Weir relies on.
            "PATH": f"{rest}:{self.run_info.command_folders}",
            "PYTHONUNBUFFERED": "true",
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
