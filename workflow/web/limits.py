"""The server's limits, which docs/limits.md states, and how it refuses."""

from __future__ import annotations

import time

from workflow.base.errors import WeirError

BODY_BYTES = 1024 * 1024
BODY_SECONDS = 30
MESSAGE_BYTES = 256 * 1024
CONNECTIONS = 900
SOCKETS = 200
# Those that have yet to give a token, and how long each may take.
WAITING_SOCKETS = 64
TOKEN_SECONDS = 10
WATCHES_PER_SOCKET = 16
ROWS_PER_WINDOW = 300
GRID_COLUMNS = 120
OPEN_RUNS = 64
PAGE_ITEMS = 10_000
TASKS_PER_COMMAND = 10_000
SEARCH_CHARACTERS = 1000
DOWNLOADS = 16
TICKET_SECONDS = 30
# A second, and in one burst.
REQUEST_RATE = 100, 500
COMMAND_RATE = 20, 200
MESSAGE_RATE = 100, 500


class Refused(WeirError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Rate:
    """A token bucket."""

    def __init__(self, what: str, per_second: int, burst: int) -> None:
        self._limit = f"at most {per_second} {what} a second are taken, or {burst} in one burst"
        self._per_second = per_second
        self._burst = burst
        self._left = float(burst)
        self._at = time.monotonic()

    def spend(self) -> None:
        now = time.monotonic()
        self._left = min(self._left + (now - self._at) * self._per_second, self._burst)
        self._at = now
        if self._left < 1:
            raise Refused(429, self._limit)
        self._left -= 1
