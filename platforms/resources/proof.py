"""Reads from a job's folder whether it is over, for when its own scheduler is not there to say.

Whatever cannot be read is no proof, and the grant stays.
"""

from __future__ import annotations

import os
from pathlib import Path

from platforms.model import Grant


def has_vacated(run_dir: str, job: str, grant: Grant) -> bool:
    folder = Path(run_dir, "log", "job", job)
    if grant.epilog and not os.path.exists(folder / "epilog.done"):
        return False
    try:
        lines = (folder / "job.status").read_text(errors="replace").split("\n")
    except OSError:
        return False
    # What follows the last newline is still being written.
    status = dict(line.partition("=")[::2] for line in lines[:-1])
    if "CYLC_JOB_EXIT" in status:
        return True
    group = status.get("CYLC_JOB_ID", "")
    return (
        grant.shares[0].address in ("localhost", os.uname().nodename)
        and status.get("CYLC_JOB_RUNNER_NAME") == "background"
        and group.isdecimal()
        and _is_gone(int(group))
    )


def _is_gone(process_group: int) -> bool:
    try:
        os.killpg(process_group, 0)
    except ProcessLookupError:
        return True
    except (OSError, OverflowError):
        pass
    return False
