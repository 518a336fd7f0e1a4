"""The scheduler's log: `log/scheduler/NN-start-NN.log`, with `log` a link to the latest file.

A step's events are one write, past the logging module, whose cost a line is that of a whole
simulated task. If the file cannot be written, `on_failure` is called, once.
"""

from __future__ import annotations

import logging
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

from workflow.base.escapes import ESCAPES
from workflow.definition.site import Site
from workflow.pool.model.rows import Changes
from workflow.rundir.paths import RunDir

_NAME = re.compile(r"(\d+)-(?:re)?start-(\d+)\.log")
_ROUTINE_EVENTS = frozenset({"spawn", "depend", "prepare", "clean"})
_WARNING_EVENTS = frozenset({"exception", "retry", "stall"})
_OWN_LOGGERS = ("workflow", "platforms", "cylc")
# Users' text must not pass for a line of the log either.
_ESCAPES = ESCAPES | {ord("\n"): "\n    "}


def as_text(text: str) -> str:
    return text if text.isprintable() else text.translate(_ESCAPES)


class SchedulerLog(logging.Handler):
    def __init__(self, run: RunDir, restart: bool, verbosity: int, echo: TextIO | None) -> None:
        super().__init__()
        self.on_failure: Callable[[str], None] = lambda _: None
        self._run = run
        self._kind = "restart" if restart else "start"
        self._verbosity = verbosity
        self._echo = echo
        self._most_bytes, self._most_files, self._utc = 1_000_000, 15, False
        self._stamped = (0, "")
        self._start_number = max((start for _, start, _ in self._files()), default=0) + 1
        self._bytes = 0
        self._file: int | None = self._open_next()

    def configure(self, site: Site, utc: bool) -> None:
        settings = site.settings["scheduler"]["logging"]
        self._most_bytes = settings["maximum size in bytes"]
        self._most_files = settings["rolling archive length"]
        self._utc = utc

    @contextmanager
    def capturing(self) -> Iterator[None]:
        """Take over the logging module's output, and close the file afterwards."""
        for name in _OWN_LOGGERS:
            logging.getLogger(name).setLevel(logging.DEBUG if self._verbosity > 0 else logging.INFO)
        logging.root.addHandler(self)
        try:
            yield
        finally:
            logging.root.removeHandler(self)
            self._close_file()

    def emit(self, record: logging.LogRecord) -> None:
        line = f"{self._stamp(record.created)} {record.levelname} - {as_text(self.format(record))}"
        # Whoever started the scheduler is told why it ended, and need not read that twice.
        self._write([line], record.levelno < logging.CRITICAL)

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
            failed = name == "finish" and context and 'failed"' in context
            level = "WARNING" if failed or name in _WARNING_EVENTS else "INFO"
            line = f"{stamp} {level} - {subject}{name}"
            if context:
                line = f"{line} {as_text(context)}"
            lines.append(f"{line} (request {request})" if request else line)
        if lines:
            # Other threads log too.
            self.acquire()
            try:
                self._write(lines)
            finally:
                self.release()

    def _stamp(self, when: float) -> str:
        second = int(when)
        if self._stamped[0] != second:
            moment = time.gmtime(second) if self._utc else time.localtime(second)
            zone = time.strftime("%z", moment)
            zone = "Z" if zone == "+0000" else f"{zone[:3]}:{zone[3:]}"
            self._stamped = (second, time.strftime("%Y-%m-%dT%H:%M:%S", moment) + zone)
        return self._stamped[1]

    def _write(self, lines: list[str], echo: bool = True) -> None:
        text = "\n".join(lines) + "\n"
        self._append(text.encode(errors="backslashreplace"))
        if self._echo and echo:
            if self._verbosity < 0:
                text = "".join(f"{line}\n" for line in lines if line.split(" ", 2)[1] != "INFO")
            try:
                self._echo.write(text)
                self._echo.flush()
            except (OSError, ValueError):
                # The terminal has gone, which is no reason to end the run.
                self._echo = None

    def _append(self, data: bytes) -> None:
        if self._file is None:
            return
        try:
            if self._bytes and 0 < self._most_bytes < self._bytes + len(data):
                self._close_file()
                self._file = self._open_next()
            self._bytes += len(data)
            while data:
                data = data[os.write(self._file, data) :]
        except OSError as error:
            self._close_file()
            self.on_failure(f"cannot write the log in {self._run.scheduler_logs}: {error.strerror}")

    def _files(self) -> list[tuple[int, int, str]]:
        matches = map(_NAME.fullmatch, os.listdir(self._run.scheduler_logs))
        return sorted((int(match[1]), int(match[2]), match[0]) for match in matches if match)

    def _open_next(self) -> int:
        folder, files = self._run.scheduler_logs, self._files()
        number = files[-1][0] + 1 if files else 1
        name = f"{number:02d}-{self._kind}-{self._start_number:02d}.log"
        # At a start the site's limit is not known yet, so files go at the next rotation.
        if self._bytes and self._most_files > 0:
            for _, _, old in files[: -self._most_files]:
                (folder / old).unlink(missing_ok=True)
        descriptor = os.open(folder / name, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
        link = folder / ".log"
        link.unlink(missing_ok=True)
        link.symlink_to(name)
        link.replace(self._run.scheduler_log)
        self._bytes = 0
        return descriptor

    def _close_file(self) -> None:
        if self._file is not None:
            with suppress(OSError):
                os.close(self._file)
        self._file = None
