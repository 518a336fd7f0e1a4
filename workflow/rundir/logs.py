"""Find a run's log files, and read or follow those on this machine."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO

from workflow.base.errors import WeirError
from workflow.rundir.locate import natural_order
from workflow.rundir.paths import RunDir

JOB_FILES = {
    "j": "job",
    "o": "job.out",
    "e": "job.err",
    "a": "job-activity.log",
    "s": "job.status",
    "x": "job.xtrace",
}
# Globs below `log/`. Where there are several matches, they are rotations of one log.
WORKFLOW_FILES = {
    "s": "scheduler/*.log",
    "c": "config/*-*-*.cylc",
    "p": "config/flow-processed.cylc",
    "i": "install/*install.log",
    "v": "version/vcs.json",
}
_CHUNK_BYTES = 65_536
_FOLLOW_SECONDS = 0.1


def checked_name(name: str) -> str:
    if os.path.normpath(name).partition("/")[0] in ("", ".", ".."):
        raise WeirError(f'"{name}" is not a file in the log folder; --mode=list-dir lists them')
    return name


def workflow_log(run: RunDir, name: str | None = None, rotation: int | None = None) -> Path:
    """A file below `log/`, by its letter or path. Rotation 0 is the latest, 1 the one before."""
    name = name or "s"
    if name == "s" and not rotation and run.scheduler_log.exists():
        return run.scheduler_log
    if name not in WORKFLOW_FILES:
        if rotation:
            raise WeirError(f"--rotation needs one of the letters {', '.join(WORKFLOW_FILES)}")
        return run.log / checked_name(name)
    logs = sorted(run.log.glob(WORKFLOW_FILES[name]), key=lambda path: natural_order(path.name))
    if not logs:
        raise WeirError(f"{run.id} has no log/{WORKFLOW_FILES[name]} yet")
    if not -len(logs) <= (rotation or 0) < len(logs):
        raise WeirError(f"there is no rotation {rotation}: the oldest is {len(logs) - 1}")
    return logs[::-1][rotation or 0]


def workflow_log_names(run: RunDir) -> list[str]:
    """The files below `log/` that are not jobs'."""
    folders = [folder for folder in run.log.glob("*") if folder != run.job_logs]
    files = [file for folder in folders for file in folder.glob("*") if not file.is_symlink()]
    return sorted((str(file.relative_to(run.log)) for file in files), key=natural_order)


class LocalFile:
    """A log on this machine, which need not exist yet."""

    host = "localhost"

    def __init__(self, path: Path) -> None:
        self.path = path

    def location(self) -> str:
        """The path; for the scheduler's `log`, that of the file it stands for."""
        return str(self.path.parent / self.path.readlink() if self.path.is_symlink() else self.path)

    def neighbours(self) -> list[str]:
        return sorted(os.listdir(self.path.parent))

    def size(self) -> int:
        with self._open() as file:
            return file.seek(0, os.SEEK_END)

    def read(self, start: int = 0) -> Iterator[bytes]:
        with self._open() as file:
            if start:
                # A file system refuses to seek past the largest file that it can hold.
                file.seek(min(start, file.seek(0, os.SEEK_END)))
            while chunk := file.read(_CHUNK_BYTES):
                yield chunk

    def follow(self, last_lines: int | None = None, start: int = 0) -> Iterator[bytes]:
        return follow(self.path, last_lines, start)

    def end(self, lines: int, most_bytes: int) -> bytes:
        with self._open() as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(_start_of_last_lines(file, lines, max(size - most_bytes, 0)))
            return file.read(most_bytes)

    def _open(self) -> AbstractContextManager[IO[bytes]]:
        try:
            return self.path.open("rb")
        except FileNotFoundError:
            raise WeirError(f"no such file: {self.path}") from None


def follow(path: Path, last_lines: int | None = None, start: int = 0) -> Iterator[bytes]:
    """Yield a file's bytes for ever, through rotation and truncation; b"" while there are none."""
    while True:
        try:
            file = path.open("rb", buffering=0)
        except FileNotFoundError:
            yield b""
            time.sleep(_FOLLOW_SECONDS)
            continue
        with file:
            if last_lines is not None or start:
                file.seek(start if last_lines is None else _start_of_last_lines(file, last_lines))
                last_lines, start = None, 0
            while True:
                # Before reading: what was written up to a rotation must still come out.
                replaced = _is_replaced(path, file)
                chunk = file.read(_CHUNK_BYTES)
                if replaced and not chunk:
                    break
                yield chunk
                if not chunk:
                    time.sleep(_FOLLOW_SECONDS)


def follow_finished(file: IO[bytes], last_lines: int | None, start: int) -> Iterator[bytes]:
    """The same for a file that will never change."""
    file.seek(start if last_lines is None else _start_of_last_lines(file, last_lines))
    while True:
        yield (chunk := file.read(_CHUNK_BYTES))
        if not chunk:
            time.sleep(_FOLLOW_SECONDS)


def _is_replaced(path: Path, file: IO[bytes]) -> bool:
    try:
        # Opened, because only that makes a network file system look again.
        with path.open("rb") as again:
            status = os.fstat(again.fileno())
    except FileNotFoundError:
        return False
    return not os.path.samestat(status, os.fstat(file.fileno())) or status.st_size < file.tell()


def _start_of_last_lines(file: IO[bytes], count: int, earliest: int = 0) -> int:
    """Nothing before `earliest` is read."""
    size = file.seek(0, os.SEEK_END)
    if count == 0:
        return size
    # A newline at the very end starts no line.
    end = size - 1
    while end > earliest:
        start = file.seek(max(earliest, end - _CHUNK_BYTES))
        block = file.read(end - start)
        position = len(block)
        while (position := block.rfind(b"\n", 0, position)) >= 0:
            count -= 1
            if count == 0:
                return start + position + 1
        end = start
    return earliest
