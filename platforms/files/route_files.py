"""The `route` file, in the scheduler's own folder for a job: where it went, or why it never did.

A run that has gone back to its backup finds its later jobs by this. docs/jobs.md has the format.
"""

from __future__ import annotations

import json
import os
from pathlib import Path

import msgspec

from platforms.doubt import Doubt
from platforms.files.jobfiles import link_latest, make_folder, write
from platforms.model import JobAddress, JobId, Refused, Voided

FORMAT = "1"
# Ends a record. A line without it was cut short, and nothing was done on the strength of it.
END = "\t."

Record = JobAddress | Refused | Voided


class RouteFiles:
    def __init__(self, run_dir: str) -> None:
        self._run_dir = run_dir

    def has_folder(self, job: JobId) -> bool:
        """A job with no folder here has no past, which spares most jobs all other looks."""
        return os.access(self._folder(job), os.F_OK)

    def read(self, job: JobId) -> Record | None:
        path = Path(self._folder(job), "route")
        try:
            lines = [line for line in path.read_text().split("\n") if line.endswith(END)]
            return _parse(job, lines[-1].removesuffix(END)) if lines else None
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (OSError, ValueError, TypeError, RecursionError) as error:
            raise Doubt(f"cannot read {path}, which says where it went: {error}") from error

    def write(self, job: JobId, record: Record, *, first: bool = False) -> None:
        """Raises OSError. `first` has the file server confirm that there is no earlier record."""
        folder = self._folder(job)
        # A run directory that has been removed is not made again.
        os.stat(self._run_dir)
        make_folder(folder)
        flags = os.O_EXCL if first else os.O_APPEND
        write(f"{folder}/route", f"\n{FORMAT} {_text(record)}{END}\n", flags, 0o666)
        if not isinstance(record, JobAddress):
            link_latest(folder)

    def _folder(self, job: JobId) -> str:
        return f"{self._run_dir}/log/job/{job}"


def _text(record: Record) -> str:
    match record:
        case JobAddress():
            return f"sent {record.to_json()}"
        case Refused():
            return f"refused {json.dumps([record.reason, record.platform])}"
        case Voided():
            return "voided"


def _parse(job: JobId, line: str) -> Record:
    match line.split(" ", 2):
        case [version, *_] if version != FORMAT:
            raise ValueError(f'its format is "{version[:20]}", and this release reads {FORMAT}')
        case [_, "sent", text]:
            return msgspec.convert(list(JobAddress.from_json(text)), JobAddress)
        case [_, "refused", text]:
            return Refused(job, *msgspec.convert(json.loads(text), tuple[str, str | None]))
        case [_, "voided"]:
            return Voided(job)
    raise ValueError("it is damaged")
