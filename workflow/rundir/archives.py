"""A job's log on this machine, in its folder or, once that is pruned, in its cycle's archive."""

from __future__ import annotations

import errno
import os
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from platforms.files.jobfiles import refresh
from workflow.base.errors import WeirError
from workflow.rundir.logs import LocalFile, follow_finished
from workflow.rundir.paths import RunDir

_GONE = (errno.ENOENT, errno.ENOTDIR, errno.ESTALE)

# The index of the archive that was read last: a UI asks for one file after another.
_last_index: tuple[object, Mapping[str, tarfile.TarInfo]] = (None, {})


class JobLog(LocalFile):
    """A file is removed only once its archive is in place, so the folder is tried first."""

    def __init__(self, run: RunDir, path: Path) -> None:
        super().__init__(path)
        inner = Path(os.path.normpath(path.relative_to(run.job_logs)))
        self._member = str(inner)
        self._archive = run.job_archive(inner.parts[0])

    def exists(self) -> bool:
        return self.path.exists() or self._is_archived()

    def location(self) -> str:
        """For an archived file, as in `log/job/1.tar/1/a/01/job.out`."""
        is_archived = not self.path.exists() and self._is_archived()
        return str(self._archive / self._member) if is_archived else super().location()

    def neighbours(self) -> list[str]:
        folder = os.path.dirname(self._member)
        with self._opened_archive() as (_, index):
            names = {os.path.basename(name) for name in index if os.path.dirname(name) == folder}
        if not names:
            return super().neighbours()
        with suppress(FileNotFoundError):
            names.update(super().neighbours())
        return sorted(names)

    def follow(self, last_lines: int | None = None, start: int = 0) -> Iterator[bytes]:
        if self.path.exists() or not self._is_archived():
            yield from super().follow(last_lines, start)
        with self._open() as file:
            yield from follow_finished(file, last_lines, start)

    def _is_archived(self) -> bool:
        with self._opened_archive() as (_, index):
            return self._member in index

    @contextmanager
    def _open(self) -> Iterator[IO[bytes]]:
        with ExitStack() as stack:
            file = _open_if_there(self.path)
            if file is None:
                archive, index = stack.enter_context(self._opened_archive())
                if archive and self._member in index:
                    file = archive.extractfile(index[self._member])
            if file is None:
                raise WeirError(f"no such file: {self.path}")
            yield stack.enter_context(file)

    @contextmanager
    def _opened_archive(
        self,
    ) -> Iterator[tuple[tarfile.TarFile | None, Mapping[str, tarfile.TarInfo]]]:
        global _last_index
        if not self._archive.exists():
            refresh(str(self._archive))
        if (file := _open_if_there(self._archive)) is None:
            yield None, {}
            return
        try:
            with file, tarfile.open(fileobj=file, mode="r:") as archive:
                facts, (known, index) = os.fstat(file.fileno()), _last_index
                version = (self._archive, facts.st_ino, facts.st_size, facts.st_mtime_ns)
                if known != version:
                    # Of a file that was archived twice, the later counts.
                    index = {member.name: member for member in archive if member.isfile()}
                    _last_index = version, index
                yield archive, index
        except tarfile.TarError as error:
            raise WeirError(f"{self._archive} is damaged: {error}") from None


def _open_if_there(path: Path) -> IO[bytes] | None:
    try:
        return path.open("rb")
    except OSError as error:
        if error.errno not in _GONE:
            raise
        return None
