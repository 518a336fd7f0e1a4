"""What is stored of each allocation: a small file, which commands read with no scheduler.

It is written before the allocation's job is submitted, so a restart knows of every one. Files of
allocations that have ended move to `log/`, which keeps a restart from reading them all.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
from collections.abc import Container
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

import msgspec

from platforms.doubt import Doubt
from platforms.files.jobfiles import OPEN_ALLOCATIONS, sync
from platforms.model import JobAddress, JobId, NodeShare
from platforms.settings import AllocationSettings

FORMAT = 1
ENDED_FOLDER = "log/allocations"
# In the ID of an allocation's job, in the place of a cycle point.
CYCLE = "allocations"
_NAME = re.compile(r"([1-9][0-9]*)\.json")
# The end of the year 9999.
_LAST_TIME = 253_402_300_799


class AllocationState(StrEnum):
    SUBMITTING = "submitting"
    QUEUED = "queued"
    # Slurm has started it, and none of its nodes has been reached yet.
    STARTING = "starting"
    RUNNING = "running"
    # It takes no more jobs.
    LEAVING = "leaving"
    ENDED = "ended"


@dataclass(slots=True)
class AllocationRecord:
    # Counts from 1 in each run.
    number: int
    platform: str
    settings: AllocationSettings
    asked_at: float
    # Of the first task that waited for it. It counts where jobs wait for a submit limit.
    priority: int = 0
    state: AllocationState = AllocationState.SUBMITTING
    # Why it waits, or how it ended.
    reason: str = ""
    # Empty if it left in good order.
    cause: str = ""
    address: JobAddress | None = None
    started_at: float | None = None
    ends_at: float | None = None
    ended_at: float | None = None
    # All that it has on each node.
    nodes: list[NodeShare] = field(default_factory=list)
    # What each job holds. Only commands read this: a restart goes by the run's database.
    holders: dict[str, list[NodeShare]] = field(default_factory=dict)
    # When each of those jobs started, if it has and has not ended.
    running_since: dict[str, float] = field(default_factory=dict)
    # Why each of these nodes takes no jobs.
    closed_nodes: dict[str, str] = field(default_factory=dict)
    # Those of them whose prolog or epilog has failed, which a new link does not open again.
    drained_nodes: dict[str, str] = field(default_factory=dict)
    jobs_run: int = 0
    core_seconds: float = 0.0
    # The run has gone back to a backup, so jobs that it knows nothing of may hold cores here.
    has_strangers: bool = False

    @property
    def runner_id(self) -> str:
        return self.address.runner_id if self.address else ""


def job_of(record: AllocationRecord) -> JobId:
    return JobId(CYCLE, re.sub(r"[^A-Za-z0-9_-]", "_", record.platform), record.number)


class Records:
    def __init__(self, run_dir: str | Path) -> None:
        self._open = Path(run_dir, OPEN_ALLOCATIONS)
        self._ended = Path(run_dir, ENDED_FOLDER)
        # One, so that writes keep their order.
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="allocations")

    def open_numbers(self) -> list[int]:
        """Raises OSError."""
        return _numbers(self._open)

    def all_numbers(self) -> list[int]:
        return sorted({*_numbers(self._open), *_numbers(self._ended)})

    def remove_ended(self, until: float, needed: Container[int]) -> None:
        """Those written before that time. The newest stays, since the next is numbered from it."""
        for number in self.all_numbers()[:-1]:
            path = self._ended / f"{number}.json"
            with suppress(FileNotFoundError):
                if number not in needed and path.stat().st_mtime < until:
                    path.unlink()

    def read(self, number: int) -> AllocationRecord:
        """Raises Doubt."""
        # A record moves from the first folder to the second, and is never in neither.
        for folder in (self._open, self._ended):
            path = folder / f"{number}.json"
            try:
                return _decode(number, path.read_text())
            except FileNotFoundError:
                continue
            except OSError as error:
                raise Doubt(f"cannot read {path}: {error.strerror}") from error
            except (ValueError, TypeError, KeyError, AttributeError, RecursionError) as error:
                raise Doubt(f"cannot read {path}: {error}") from error
        raise Doubt(f"the record of allocation {number} has gone from {self._ended}")

    def write(self, record: AllocationRecord) -> None:
        """Raises OSError."""
        self._begin_writing(record).result()

    async def write_aside(self, record: AllocationRecord) -> None:
        """The same, without keeping the loop."""
        await asyncio.wrap_future(self._begin_writing(record))

    def mark_strangers(self) -> None:
        """Before the run goes back to its backup. Raises OSError or Doubt."""
        for record in map(self.read, self.open_numbers()):
            record.has_strangers = True
            self.write(record)

    def _begin_writing(self, record: AllocationRecord) -> Future[None]:
        return self._thread.submit(self._store, record.number, record.state, _encode(record))

    def _store(self, number: int, state: AllocationState, text: bytes) -> None:
        name, ended = f"{number}.json", state is AllocationState.ENDED
        folder = self._ended if ended else self._open
        folder.mkdir(exist_ok=True)
        draft = folder / f"{number}.new"
        draft.write_bytes(text)
        sync([str(draft)])
        draft.replace(folder / name)
        if state is AllocationState.SUBMITTING or ended:
            sync([str(folder)])
        if ended:
            (self._open / name).unlink(missing_ok=True)


def _numbers(folder: Path) -> list[int]:
    try:
        names = os.listdir(folder)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(int(found[1]) for found in map(_NAME.fullmatch, names) if found)


def _encode(record: AllocationRecord) -> bytes:
    address = json.loads(record.address.to_json()) if record.address else None
    named = {"settings": record.settings._asdict(), "address": address}
    return json.dumps({"format": FORMAT, **msgspec.to_builtins(record), **named}).encode()


def _decode(number: int, text: str) -> AllocationRecord:
    values = json.loads(text)
    if (found := values.pop("format")) != FORMAT:
        raise ValueError(f"its format is {found}, and this release reads {FORMAT}")
    # msgspec checks each value's type, and takes a named tuple only as a row.
    values["settings"] = list(AllocationSettings(**values["settings"]))
    if values["address"]:
        values["address"] = list(JobAddress(**values["address"]))
    record = msgspec.convert(values, AllocationRecord)
    times = record.asked_at, record.started_at, record.ends_at, record.ended_at
    if record.number != number or not all(0 <= (each or 0) <= _LAST_TIME for each in times):
        raise ValueError("it is damaged")
    return record
