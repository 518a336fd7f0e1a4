"""Draw progress from a thread, a few times a second, so that the scheduler never waits for it."""

from __future__ import annotations

import threading
import time
from typing import Protocol

from workflow.base.states import JobState
from workflow.cli.progress.outlook import Outlook
from workflow.client import Estimate, Run
from workflow.client.live.progress import Snapshot, Tally, waiting_lines

FRAME_SECONDS = 0.2


class Display(Protocol):
    # How many active jobs it lists.
    active_jobs: int
    # How long nothing must happen before it is told why.
    patience_seconds: float
    # How often it is given a new estimate, at most.
    estimate_seconds: float

    def show(self, snapshot: Snapshot, waits: list[str], outlook: Estimate | None) -> None: ...

    def close(self) -> None: ...


class Reporter:
    """Shows the tally for the length of a `with` block."""

    def __init__(self, run: Run, tally: Tally, display: Display) -> None:
        self._run = run
        self._tally = tally
        self._display = display
        self._outlook = Outlook(run, display.estimate_seconds)
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()
        self._outlook.start()

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        self._outlook.close()
        try:
            self._thread.join()
        finally:
            self._display.close()

    def _report(self) -> None:
        display = self._display
        commits, quiet_since = 0, time.monotonic()
        waits: list[str] | None = None
        while not self._ended.wait(FRAME_SECONDS):
            snapshot = self._tally.take(display.active_jobs)
            if snapshot.commits != commits:
                commits, quiet_since, waits = snapshot.commits, time.monotonic(), None
            is_quiet = time.monotonic() - quiet_since >= display.patience_seconds
            if snapshot.stall:
                waits = list(snapshot.stall)
            elif waits is None and is_quiet and not snapshot.counts[JobState.RUNNING]:
                waits = waiting_lines(self._run)
            display.show(snapshot, waits or [], self._outlook.latest)
        display.show(self._tally.take(0), [], None)
