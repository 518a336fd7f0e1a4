"""A log of any size, a piece at a time, wherever it is. All of it blocks."""

from __future__ import annotations

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.client.job_hosts.job_logs import job_file, job_with_logs, only_in_logs
from workflow.client.live.records import Subject
from workflow.rundir.logs import JOB_FILES, LocalFile
from workflow.rundir.paths import RunDir

if TYPE_CHECKING:
    from workflow.client.job_hosts.remote_file import RemoteFile

PIECE_BYTES = 65_536
MOST_MATCHES = 200
# One call of `search` reads about this much, and says where to go on.
SEARCH_BYTES = 256 * 1024 * 1024
_LONGEST_LINE = 1024 * 1024
_EXCERPT_BYTES = 150


@dataclass(frozen=True)
class Piece:
    """`start` and `end` count bytes. Those that are not UTF-8 are escapes in `text`."""

    start: int
    end: int
    text: str

    @classmethod
    def of(cls, start: int, data: bytes) -> Piece:
        return cls(start, start + len(data), data.decode(errors="backslashreplace"))


@dataclass(frozen=True)
class Matches:
    # The lines, or the part of a long one around its match.
    lines: list[Piece]
    # The `start` of the next search; None at the end of the file.
    next: int | None


class Log:
    """A job's file or, for anything but a task or a job, the scheduler's log."""

    def __init__(self, run: RunDir, subject: Subject, name: str) -> None:
        self._file = _find(run, subject, name)
        self.host = self._file.host

    def size(self) -> int:
        return self._file.size()

    def read(self) -> Iterator[bytes]:
        return self._file.read()

    def follow(self, start: int) -> Iterator[bytes]:
        """For ever, with b"" whenever it has caught up."""
        return self._file.follow(start=start)

    def piece_before(self, end: int | None) -> Piece:
        """By default, the end of the file. It starts with a whole line, if it has one."""
        size = self.size()
        end = size if end is None else min(end, size)
        start = max(end - PIECE_BYTES, 0)
        data = self._bytes(start, end - start)
        skipped = data.find(b"\n", 0, -1) + 1 if start else 0
        return Piece.of(start + skipped, data[skipped:])

    def piece_from(self, start: int) -> Piece:
        """It ends with a whole line, if it has one."""
        data = self._bytes(start, PIECE_BYTES)
        if len(data) == PIECE_BYTES:
            data = data[: data.rfind(b"\n") + 1 or None]
        return Piece.of(start, data)

    def search(self, text: str, start: int) -> Matches:
        """The lines that have the text. The case of ASCII letters does not matter."""
        wanted, found, at = text.encode(errors="replace").lower(), list[Piece](), start
        with closing(self._blocks(start, len(wanted) - 1)) as blocks:
            for block, length in blocks:
                lower, position = block.lower(), 0
                while 0 <= (hit := lower.find(wanted, position)) < length:
                    begin = max(block.rfind(b"\n", 0, hit) + 1, hit - _EXCERPT_BYTES)
                    position = block.find(b"\n", hit) + 1 or len(block)
                    end = min(position, hit + len(wanted) + _EXCERPT_BYTES)
                    found.append(Piece.of(at + begin, block[begin:end]))
                    if len(found) == MOST_MATCHES:
                        return Matches(found, at + position)
                at += length
                if at - start >= SEARCH_BYTES:
                    return Matches(found, at)
        return Matches(found, None)

    def _blocks(self, start: int, overlap: int) -> Generator[tuple[bytes, int], None, None]:
        """Whole lines, and their length. The parts of a very long line overlap."""
        rest = b""
        for chunk in self._file.read(start):
            rest += chunk
            if length := rest.rfind(b"\n", -len(chunk)) + 1:
                yield rest[:length], length
            elif len(rest) > _LONGEST_LINE:
                yield rest, (length := len(rest) - overlap)
            rest = rest[length:]
        yield rest, len(rest)

    def _bytes(self, start: int, count: int) -> bytes:
        data = b""
        for chunk in self._file.read(start):
            data += chunk
            if len(data) >= count:
                break
        return data[:count]


def _find(run: RunDir, subject: Subject, name: str) -> LocalFile | RemoteFile:
    if not subject.task:
        return only_in_logs(run, LocalFile(run.scheduler_log))
    if name not in JOB_FILES.values():
        raise WeirError(f'"{name}" is not a log of a job; use {", ".join(JOB_FILES.values())}')
    job = job_with_logs(run, subject.cycle, subject.task, subject.submit)
    return only_in_logs(run, job_file(run, job, name))
