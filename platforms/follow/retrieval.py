"""Copies a finished job's logs back from a host with files of its own, if the site asks."""

from __future__ import annotations

import asyncio
import logging
import math
import os
import re
from collections.abc import Mapping
from pathlib import Path

from platforms.concurrency import Tasks, pause
from platforms.files.jobfiles import link_latest
from platforms.hosts.interface import HostError, JobHost
from platforms.model import Exited, JobId, Lost, Platform, RunInfo
from platforms.runners.registry import BACKGROUND

LOG = logging.getLogger(__name__)
CLOSING_SECONDS = 60.0
JOBS_AT_ONCE = 4
# A batch system may deliver a job's output only some time after its end.
LATE_OUTPUT_SECONDS = (0.0, 2.0, 10.0, 30.0, 120.0)
# They mean something only on the job's host.
LEFT_BEHIND = {"claim", "receipt", "owner", "job", "job-activity.log"}
SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([KMGT]?)(i?B)?\Z", re.IGNORECASE)


class Retrieval:
    def __init__(self, run: RunInfo) -> None:
        self._run = run
        self._tasks = Tasks()
        self._closing = asyncio.Event()
        self._slots: dict[JobHost, asyncio.Semaphore] = {}

    def fetch(self, host: JobHost, platform: Platform, end: Exited | Lost) -> None:
        if platform.config.retrieve_job_logs and not host.shares_files:
            self._tasks.start(self._fetch(host, platform, end))

    async def close(self) -> None:
        self._closing.set()
        await self._tasks.close(patience_seconds=CLOSING_SECONDS)

    async def _fetch(self, host: JobHost, platform: Platform, end: Exited | Lost) -> None:
        settings = platform.config
        expected = {"job.out", *settings.retrieve_job_log_expected_files}
        if isinstance(end, Lost) or end.exit_code:
            expected.add("job.err")
        slots = self._slots.setdefault(host, asyncio.Semaphore(JOBS_AT_ONCE))
        problem = ""
        may_be_late = platform.job_runner != BACKGROUND
        usual_delays = LATE_OUTPUT_SECONDS if may_be_late else (0.0,)
        for delay in settings.retrieve_job_logs_retry_delays or usual_delays:
            await pause(delay, unless=self._closing)
            try:
                largest = size_in_bytes(settings.retrieve_job_logs_max_size)
                async with slots:
                    sizes = await self._copy(host, end.job, largest)
            except (HostError, OSError, ValueError) as error:
                problem = str(error)
            else:
                missing = expected - sizes.keys()
                # A job that has run has written at least its heading.
                if may_be_late and isinstance(end, Exited) and not sizes.get("job.out"):
                    missing.add("job.out")
                if not missing:
                    return
                problem = f"{host.name} has no {', '.join(sorted(missing))}"
        LOG.warning("[%s] cannot retrieve the job's logs: %s", end.job, problem)

    async def _copy(self, host: JobHost, job: JobId, largest_bytes: float) -> Mapping[str, int]:
        """Returns the sizes of the files that the host has."""
        here = Path(self._run.run_dir, "log", "job", str(job))
        sizes = await host.log_sizes(job)
        here.mkdir(parents=True, exist_ok=True)
        if not os.path.lexists(here.parent / "NN"):
            link_latest(str(here))
        for name, size in sizes.items():
            if name in LEFT_BEHIND or size > largest_bytes:
                continue
            draft = here / f".{name}.part"
            with draft.open("wb") as file:
                async for chunk in host.read_log(job, name):
                    file.write(chunk)
            draft.replace(here / name)
        return sizes


def size_in_bytes(text: str | None) -> float:
    """As rsync reads sizes: `10M` and `10MiB` count in 1,024s, and `10MB` in 1,000s."""
    if not text:
        return math.inf
    found = SIZE.match(text.strip())
    if not found:
        raise ValueError(f'retrieve job logs max size is "{text}"; write it like 10M')
    base = 1000 if (found[3] or "").upper() == "B" else 1024
    return float(found[1]) * float(base ** " KMGT".index(found[2].upper() or " "))
