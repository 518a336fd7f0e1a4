"""Draw progress from a thread, a few times a second, so that the scheduler never waits for it."""

from __future__ import annotations

import threading
import time
from typing import Protocol

from workflow.base.errors import WeirError
from workflow.base.queries import WhyQuery
from workflow.base.why_text import reason_lines
from workflow.cli.progress.tally import Snapshot, Tally
from workflow.client.connection import Connection
from workflow.rundir.paths import RunDir

FRAME_SECONDS = 0.2
_ANSWER_SECONDS = 2.0


class Display(Protocol):
    # How many active jobs it lists.
    active_jobs: int
    # How long nothing must happen before it is told why.
    patience_seconds: float

    def show(self, snapshot: Snapshot, waits: list[str]) -> None: ...

    def close(self) -> None: ...


class Reporter:
    """Shows the tally for the length of a `with` block."""

    def __init__(self, run: RunDir, tally: Tally, display: Display) -> None:
        self._run = run
        self._tally = tally
        self._display = display
        self._ended = threading.Event()
        self._thread = threading.Thread(target=self._report, daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *_: object) -> None:
        self._ended.set()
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
            elif waits is None and is_quiet and not snapshot.counts["running"]:
                waits = self._ask_why()
            display.show(snapshot, waits or [])
        display.show(self._tally.take(0), [])

    def _ask_why(self) -> list[str] | None:
        # Through the socket, because the pool belongs to the scheduler's thread.
        try:
            with Connection(self._run, _ANSWER_SECONDS) as connection:
                return list(reason_lines(connection.query(WhyQuery())))
        except WeirError:
            return None
