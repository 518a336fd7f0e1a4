"""`.service/import`, which says where a run came from, and the index from old IDs to new runs.

The index is a folder of links in the run root. A link counts only while its run's record agrees,
and only until Cylc plays the old run again, as it does after a trial.
"""

from __future__ import annotations

import json
import math
import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from workflow.base.errors import WeirError
from workflow.rundir.cylc.runs import cylc_run
from workflow.rundir.paths import RunDir

_FORMAT = 1
_INDEX = ".imports"


class ImportRecord(NamedTuple):
    # The ID of Cylc's run, and the same without its run name.
    source: str
    source_name: str
    # Of Cylc's database, which tells whether it has run since.
    digest: str
    finished: bool = False

    @classmethod
    def read(cls, run: RunDir) -> ImportRecord | None:
        """None if the run was not imported."""
        file = run.service / "import"
        try:
            noted = json.loads(file.read_bytes())
            if noted["format"] > _FORMAT:
                raise WeirError(f"{run.id} was imported by a newer release of Weir; use that one")
            source, name, digest = (os.fspath(noted[key]) for key in cls._fields[:3])
            return cls(source, name, digest, noted["finished"] is True)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError, RecursionError):
            raise WeirError(f"{file} is damaged\n  delete it if the import had finished") from None

    def write(self, run: RunDir) -> None:
        draft = run.service / "import.new"
        with draft.open("w") as file:
            json.dump({"format": _FORMAT, **self._asdict()}, file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(run.service / "import")


def refuse_if_half_imported(run: RunDir) -> None:
    if (record := ImportRecord.read(run)) and not record.finished:
        renamed = "" if run.name == record.source_name else f" --workflow-name={run.name}"
        raise WeirError(
            f"the import of {run.id} has not finished, so it may lack data"
            f"\n  `weir import {record.source}{renamed}` carries on with it"
        )


def rivalry_warnings(run: RunDir) -> list[str]:
    """For `play`. Under another name the import may be a trial, beside which Cylc carries on."""
    record = ImportRecord.read(run)
    if not record or run.name != record.source_name:
        return []
    if _last_played(cylc_run(record.source)) <= (run.service / "import").stat().st_mtime:
        return []
    return [f"Cylc has played {record.source} since its import, so tasks may run on both engines"]


def add_to_index(run: RunDir, old: RunDir, old_ids: Iterable[str]) -> None:
    # Cylc's logs may be on a server whose clock is ahead.
    stamp = math.ceil(_last_played(old)) if _last_played(old) > time.time() else time.time()
    index = run.root / _INDEX
    index.mkdir(exist_ok=True)
    for old_id in old_ids:
        draft = index / f".{os.getpid()}"
        draft.unlink(missing_ok=True)
        draft.symlink_to(Path("..", run.id))
        os.utime(draft, (stamp, stamp), follow_symlinks=False)
        draft.replace(index / quote(old_id, safe=""))


def drop_from_index(run: RunDir) -> None:
    index = run.root / _INDEX
    for link in index.glob("[!.]*"):
        if link.is_symlink() and link.readlink() == Path("..", run.id):
            link.unlink()
    if index.is_dir() and not os.listdir(index):
        index.rmdir()


def successor_of(old_id: str, old: RunDir | None, root: Path) -> RunDir | None:
    """The run in `root` that carries on from Cylc's of that ID, which is `old` if it exists."""
    link = root / _INDEX / quote(old_id, safe="")
    try:
        workflow_id = "/".join(link.readlink().parts[1:])
        if _last_played(old) > link.lstat().st_mtime:
            return None
    except OSError:
        return None
    run = RunDir(workflow_id, root / workflow_id)
    try:
        record = ImportRecord.read(run)
    except PermissionError:
        # It is another user's, so the link is all that there is to go by.
        return run
    is_true = record and record.finished and old_id in (record.source, record.source_name)
    return run if is_true else None


def _last_played(old: RunDir | None) -> float:
    """By `log/db`, which other users can see too."""
    try:
        return old.public_database.stat().st_mtime if old else 0.0
    except OSError:
        return 0.0
