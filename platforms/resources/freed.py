"""How a machine that a run has left learns that the run's grants there have been freed.

Only that machine writes its ledger, and housekeeping removes the job's folder, which is its other
proof. So whoever frees the grant leaves it a note: a link whose text is the run and the job.
"""

from __future__ import annotations

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from platforms.model import JobId
from platforms.resources.layout import LedgerPaths


class Note(NamedTuple):
    path: Path
    run: str
    job: str


def leave_note(there: LedgerPaths, run: str, job: JobId) -> None:
    text = f"{run}//{job}"
    there.freed.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        # The text may be too long for a file's name.
        os.symlink(text, there.freed / hashlib.sha256(os.fsencode(text)).hexdigest())


def notes(layout: LedgerPaths) -> list[Note]:
    # The server's reply makes an NFS client drop the names that it has cached.
    for folder in (layout.freed.parent.parent, layout.freed.parent, layout.freed):
        with suppress(OSError):
            os.utime(folder)
    found = []
    for path in layout.freed.glob("*"):
        with suppress(OSError):
            run, _, job = os.readlink(path).partition("//")
            found.append(Note(path, run, job))
    return found
