"""Follow a run's event log. It reads the database, so a scheduler's restart is nothing to it."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path

from workflow.pool.records import EventRow
from workflow.store.errors import NeverStarted
from workflow.store.reader import Reader

POLL_SECONDS = 0.1


class EventFeed:
    """Gives each matching event after `since` once. The run need not have started yet."""

    def __init__(
        self,
        path: Path,
        since: int = 0,
        *,
        task: str | None = None,
        request: str | None = None,
        name: str | None = None,
    ) -> None:
        self.seq = since
        self._path = path
        self._filters = {"task": task, "request": request, "name": name}

    def poll(self) -> Iterator[EventRow]:
        """What has been committed since the last call; it never waits for more."""
        try:
            # Opened afresh: a network file system shows new data only then.
            reader = Reader(self._path)
        except NeverStarted:
            return
        with reader:
            last = reader.last_seq()
            for event in reader.events(self.seq, until=last, **self._filters):
                self.seq = event.seq
                yield event
            self.seq = max(self.seq, last)

    def follow(self, timeout: float | None = None) -> Iterator[EventRow]:
        """Events as they come, for ever or until the timeout."""
        deadline = None if timeout is None else time.monotonic() + timeout
        while True:
            yield from self.poll()
            if deadline is not None and time.monotonic() >= deadline:
                return
            time.sleep(POLL_SECONDS)
