"""What is stored of each allocation: a small file, which commands read with no scheduler.

It is written before the allocation's job is submitted, so a restart knows of every one. Files of
allocations that have ended move to `log/`, which keeps a restart from reading them all.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import msgspec

from platforms.doubt import Doubt
from platforms.files.jobfiles import OPEN_ALLOCATIONS, sync
from platforms.model import JobAddress, JobId, NodeShare
from platforms.settings import AllocationSettings

FORMAT = 1
ENDED_FOLDER = "log/allocations"
# In the ID of an allocation's job, in the place of a cycle point.
CYCLE = "allocations"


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
        return _numbers(self._open)

    def all_numbers(self) -> list[int]:
        return sorted({*_numbers(self._open), *_numbers(self._ended)})

    def read(self, number: int) -> AllocationRecord:
        """Raises Doubt."""
        # A record moves from the first folder to the second, and is never in neither.
        for folder in (self._open, self._ended):
            path = folder / f"{number}.json"
            try:
                return _decode(path.read_text())
            except FileNotFoundError:
                continue
            except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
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
        names = [name.removesuffix(".json") for name in os.listdir(folder)]
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(int(name) for name in names if name.isdecimal())


def _encode(record: AllocationRecord) -> bytes:
    address = json.loads(record.address.to_json()) if record.address else None
    named = {"settings": record.settings._asdict(), "address": address}
    return json.dumps({"format": FORMAT, **msgspec.to_builtins(record), **named}).encode()


def _decode(text: str) -> AllocationRecord:
    values = json.loads(text)
    if (found := values.pop("format")) != FORMAT:
        raise ValueError(f"its format is {found}, and this release reads {FORMAT}")
    address = values["address"]
    values |= {
        "settings": AllocationSettings(**values["settings"]),
        "state": AllocationState(values["state"]),
        "address": JobAddress.from_json(json.dumps(address)) if address else None,
        "nodes": list(map(_share, values["nodes"])),
        "holders": {job: list(map(_share, held)) for job, held in values["holders"].items()},
    }
    return AllocationRecord(**values)


def _share(values: dict[str, Any]) -> NodeShare:
    share = NodeShare(**values)
    return replace(share, cores=tuple(share.cores), gpus=tuple(share.gpus))
