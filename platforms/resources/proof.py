"""Reads from a job's folder whether it is over, for when its own scheduler is not there to say.

Whatever cannot be read is no proof, and the grant stays.
"""

from __future__ import annotations

import os
from pathlib import Path

from platforms.files.status import READ_BYTES, StatusReader
from platforms.hosts.background import Life, Process
from platforms.hosts.census import Census
from platforms.model import Grant, JobId
from platforms.proc import boot_id


def has_vacated(run_dir: str, job: str, grant: Grant) -> bool:
    folder = Path(run_dir, "log", "job", job)
    # The scheduler's own last word, which is here even if the nodes have other files.
    if os.path.exists(folder / "epilog.done"):
        return True
    return _hooks_passed(folder, grant) and _job_ended(folder, JobId.parse(job))


def _hooks_passed(folder: Path, grant: Grant) -> bool:
    """A hook that failed must drain its node first, which is for the job's scheduler to do."""
    hooks = [
        name for name, script in (("prolog", grant.prolog), ("epilog", grant.epilog)) if script
    ]
    return all(
        _read(folder / f"{hook}.{share.node}.status") == "0\n"
        for hook in hooks
        for share in grant.shares
    )


def _job_ended(folder: Path, job: JobId) -> bool:
    process = Process.parse(_read(folder / "owner"))
    if process is None or process.machine != os.uname().nodename:
        return _records_an_end(folder / "job.status", job)
    if process.boot != boot_id() and "unknown" not in (process.boot, boot_id()):
        return True
    # What the job left running still uses its cores, whatever the status file says.
    return Census().probe(str(folder), process) is Life.GONE


def _records_an_end(path: Path, job: JobId) -> bool:
    reader, more = StatusReader(job), True
    try:
        with open(path, "rb") as file:
            while more:
                file.seek(reader.offset)
                _, more = reader.feed(file.read(READ_BYTES), 0.0)
    except OSError:
        return False
    return reader.exit is not None


def _read(path: Path) -> str | None:
    try:
        return path.read_text(errors="replace")
    except OSError:
        return None
