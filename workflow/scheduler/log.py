"""What the scheduler's log says: a line for each event, and whatever is given to `logging`.

A step's events go to the file as one record, since a record costs as much as a simulated task.
"""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from typing import TextIO

from workflow.base.contexts import FinishContext
from workflow.base.escapes import ESCAPES
from workflow.base.events import EventName
from workflow.base.states import JobState
from workflow.definition.site import Site
from workflow.pool.model.rows import Changes
from workflow.scheduler.log_file import LogFile

_ROUTINE_EVENTS = frozenset({EventName.SPAWN, EventName.DEPEND, EventName.PREPARE, EventName.CLEAN})
_WARNING_EVENTS = frozenset(
    {
        EventName.EXCEPTION,
        EventName.RETRY,
        EventName.DIED,
        EventName.STALL,
        EventName.UNREACHABLE,
        EventName.XTRIGGER_FAILED,
    }
)
# As the `extra` of a record that is only for the file.
NOT_ECHOED = {"is_echoed": False}
_OWN_LOGGERS = ("workflow", "platforms", "cylc")
# Users' text must not pass for a line of the log either.
_ESCAPES = ESCAPES | {ord("\n"): "\n    "}


def as_text(text: str) -> str:
    return text if text.isprintable() else text.translate(_ESCAPES)


class SchedulerLog(logging.Handler):
    def __init__(self, file: LogFile, verbosity: int, echo: TextIO | None) -> None:
        super().__init__()
        self._file = file
        self._verbosity = verbosity
        self._echo = echo
        self._utc = False
        self._stamped = (0, "")

    def configure(self, site: Site, utc: bool) -> None:
        settings = site.scheduler.logging
        self._file.maxBytes = settings.maximum_size_in_bytes
        self._file.backupCount = settings.rolling_archive_length
        self._utc = utc

    def begin(self, workflow_id: str) -> None:
        """Sites' report scripts find the run's ID in this line, so each file starts with it."""

        def heading() -> str:
            return f"{self._stamp(time.time())} INFO - Workflow: {workflow_id}\n"

        self._write([heading().rstrip()], logging.INFO)
        self._file.heading = heading

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Take over the logging module's output, and close the file afterwards."""
        for name in _OWN_LOGGERS:
            logging.getLogger(name).setLevel(logging.DEBUG if self._verbosity > 0 else logging.INFO)
        logging.root.addHandler(self)
        try:
            with closing(self._file):
                yield
        finally:
            logging.root.removeHandler(self)

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{self._stamp(record.created)} {record.levelname} - {as_text(self.format(record))}"
        self._write([line], record.levelno, getattr(record, "is_echoed", True))

    def record_events(self, changes: Changes) -> None:
        hidden = () if self._verbosity > 0 else _ROUTINE_EVENTS
        lines = []
        when, stamp = 0.0, ""
        for _, timestamp, name, task, submit, request, context in changes.events:
            if name in hidden and not request:
                continue
            if timestamp != when:
                when, stamp = timestamp, self._stamp(timestamp)
            subject = f"[{task}/{submit:02d}] " if submit else f"[{task}] " if task else ""
            failed = name == EventName.FINISH and context and _is_failure(context)
            level = "WARNING" if failed or name in _WARNING_EVENTS else "INFO"
            line = f"{stamp} {level} - {subject}{name}"
            if context:
                line = f"{line} {as_text(context)}"
            lines.append(f"{line} (request {request})" if request else line)
        if lines:
            self._write(lines, logging.INFO)

    def _stamp(self, when: float) -> str:
        second = int(when)
        if self._stamped[0] != second:
            moment = time.gmtime(second) if self._utc else time.localtime(second)
            zone = time.strftime("%z", moment)
            zone = "Z" if zone == "+0000" else f"{zone[:3]}:{zone[3:]}"
            self._stamped = (second, time.strftime("%Y-%m-%dT%H:%M:%S", moment) + zone)
        return self._stamped[1]

    def _write(self, lines: list[str], level: int, is_echoed: bool = True) -> None:
        self._file.handle(logging.makeLogRecord({"msg": "\n".join(lines), "levelno": level}))
        # Whoever started the scheduler is told why it ended, and need not read that twice.
        if not (self._echo and is_echoed) or level >= logging.CRITICAL:
            return
        if self._verbosity < 0:
            lines = [line for line in lines if line.split(" ", 2)[1] != "INFO"]
        try:
            self._echo.write("".join(f"{line}\n" for line in lines))
            self._echo.flush()
        except (OSError, ValueError):
            # The terminal has gone, which is no reason to end the run.
            self._echo = None


@lru_cache(maxsize=64)
def _is_failure(context: str) -> bool:
    """Most jobs finish with the very same context."""
    finish: FinishContext = json.loads(context)
    return finish["state"] in (JobState.FAILED, JobState.SUBMIT_FAILED)
