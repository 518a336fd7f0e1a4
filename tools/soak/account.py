"""The scheduler's own account, taken down as the run goes on because housekeeping removes it."""

import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from workflow.client import Job, Run
from workflow.rundir.paths import RunDir

# A finished cycle stays in the history for at least 12 s.
LOOK_SECONDS = 2
_ENDS = ("succeeded", "failed", "submit-failed")


class Account:
    def __init__(self, run: RunDir, logs: Path) -> None:
        self.jobs: dict[str, Job] = {}
        self._run = run
        self._logs = logs
        self._changed: list[str] = []
        logs.mkdir()

    @contextmanager
    def following(self) -> Iterator[None]:
        done = threading.Event()

        def follow() -> None:
            while not done.wait(LOOK_SECONDS):
                self._look()
            self._look()

        with ThreadPoolExecutor(1) as thread:
            following = thread.submit(follow)
            try:
                yield
            finally:
                done.set()
            following.result()

    def faults(self) -> Iterator[str]:
        yield from self._changed
        for log in sorted(self._logs.iterdir()):
            if "Traceback (most recent call last)" in log.read_text(errors="replace"):
                yield f"a scheduler logged a traceback in {log}"

    def _look(self) -> None:
        for job in Run(self._run).jobs():
            was = self.jobs.get(job.id, job).state
            if was in _ENDS and was != job.state:
                self._changed.append(f"{job.id} was on record as {was}, and then as {job.state}")
            self.jobs[job.id] = job
        for log in (self._run.log / "scheduler").glob("*.log"):
            with suppress(FileExistsError, FileNotFoundError):
                os.link(log, self._logs / log.name)
