"""The run that `workflow_state` reads for an ID: a site may move one workflow at a time."""

from __future__ import annotations

import os
from pathlib import Path

from workflow.rundir.cylc.imports import successor_of
from workflow.rundir.cylc.runs import cylc_root
from workflow.rundir.locate import is_run
from workflow.rundir.paths import LATEST_RUN, MARKER, RunDir, run_root
from workflow.rundir.root_name import CYLC_RUN, WEIR_RUN


def find_upstream(workflow_id: str, folder: str | None) -> RunDir | None:
    """Weir's run of that ID, or else the import of Cylc's, or else Cylc's.

    `folder` is a run root to look in, in place of the user's own.
    """
    workflow_id = workflow_id.removesuffix(f"/{LATEST_RUN}")
    roots = roots_searched(folder)
    found = next(filter(None, (_run_in(root, workflow_id) for root in roots)), None)
    if found and os.path.exists(found.path / MARKER):
        return found
    # Where the imports of that root's owner would be.
    if roots[-1] == cylc_root():
        roots = [run_root()]
    elif roots[-1].name == CYLC_RUN:
        roots.append(roots[-1].with_name(WEIR_RUN))
    return next(filter(None, (successor_of(workflow_id, found, root) for root in roots)), found)


def roots_searched(folder: str | None) -> list[Path]:
    if folder:
        return [Path(os.path.abspath(os.path.expanduser(os.path.expandvars(folder))))]
    return list(dict.fromkeys([run_root(), cylc_root()]))


def _run_in(root: Path, workflow_id: str) -> RunDir | None:
    latest = root / workflow_id / LATEST_RUN
    if latest.is_dir():
        workflow_id += f"/{latest.readlink().name if latest.is_symlink() else LATEST_RUN}"
    run = RunDir(workflow_id, root / workflow_id)
    return run if run.log.is_dir() or is_run(run.path) else None
