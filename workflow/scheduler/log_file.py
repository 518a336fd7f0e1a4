"""The files of the scheduler log, named as in Cylc: `NN-start-NN.log`, with `log` the latest."""

from __future__ import annotations

import logging
import os
import re
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from logging.handlers import RotatingFileHandler

from workflow.base.errors import WeirError
from workflow.rundir.claim import Claim

_NAME = re.compile(r"(\d+)-(?:re)?start-(\d+)\.log")
# How often routine lines look whether their file is still there.
_LOOK_SECONDS = 1.0


class LogFile(RotatingFileHandler):
    """A file that is removed is followed by a new one. `on_failure` hears of a write that fails."""

    def __init__(self, claim: Claim, restart: bool) -> None:
        self.on_failure: Callable[[str], None] = lambda _: None
        # The first line of each later file.
        self.heading: Callable[[], str] = lambda: ""
        self._claim = claim
        self._folder = claim.run.scheduler_logs
        start = max((start for _, start, _ in self._files()), default=0) + 1
        self._suffix = f"-{'restart' if restart else 'start'}-{start:02d}.log"
        self._looked_at = time.monotonic()
        self._has_failed = False
        super().__init__(self._next_file(), encoding="utf-8", errors="backslashreplace")

    def emit(self, record: logging.LogRecord) -> None:
        if not self._has_failed:
            super().emit(record)

    def shouldRollover(self, record: logging.LogRecord) -> bool:
        now = time.monotonic()
        if record.levelno > logging.INFO or now > self._looked_at + _LOOK_SECONDS:
            self._looked_at = now
            if not os.path.exists(self.baseFilename):
                return True
        size = self.stream.tell() if self.stream else 0
        return size > 0 and 0 < self.maxBytes < size + len(self.format(record)) + 1

    def doRollover(self) -> None:
        try:
            self._claim.restore_folders()
        except WeirError:
            # The folder may now be another run's. Keep to the file that is open.
            return
        if self.stream:
            self.stream.close()
        if self.backupCount > 0:
            for _, _, old in self._files()[: -self.backupCount]:
                (self._folder / old).unlink(missing_ok=True)
        self.baseFilename = self._next_file()
        self.stream = self._open()
        self.stream.write(self.heading())

    def handleError(self, record: logging.LogRecord) -> None:
        error = sys.exception()
        if isinstance(error, OSError):
            self._has_failed = True
            self.on_failure(f"cannot write the log in {self._folder}: {error.strerror}")
        else:
            super().handleError(record)

    def close(self) -> None:
        # After a failed write the buffer still holds its text, and closing tries it again.
        with suppress(OSError):
            super().close()

    def _files(self) -> list[tuple[int, int, str]]:
        matches = map(_NAME.fullmatch, os.listdir(self._folder))
        return sorted((int(match[1]), int(match[2]), match[0]) for match in matches if match)

    def _next_file(self) -> str:
        number = max((number for number, _, _ in self._files()), default=0) + 1
        path, link = self._folder / f"{number:02d}{self._suffix}", self._folder / ".log"
        path.touch()
        link.unlink(missing_ok=True)
        link.symlink_to(path.name)
        link.replace(self._claim.run.scheduler_log)
        return str(path)
