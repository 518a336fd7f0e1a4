"""A database as files. Never open a live one here: closing it would drop SQLite's locks."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workflow.rundir.claim import NO_LOCKS

# The database comes last: a journal left beside another database would damage that one.
SUFFIXES = ("-wal", "-shm", "-journal", "")
HEADER_BYTES = 100

# File locks belong to a process, so this is kept for the process too.
_written_here: set[tuple[int, int]] = set()


def note_writer(database: os.stat_result, *, is_open: bool) -> None:
    (_written_here.add if is_open else _written_here.discard)((database.st_dev, database.st_ino))


def is_written_here(database: os.stat_result) -> bool:
    return (database.st_dev, database.st_ino) in _written_here


def has_locks(path: Path) -> bool:
    """False if the file system refuses to lock this file, which nobody else may be locking."""
    try:
        with path.open("rb") as file:
            fcntl.lockf(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in NO_LOCKS
    return True


def real(path: Path) -> Path:
    """The file itself, beside which its journal is. After a takeover, `.service/db` is a link."""
    try:
        return path.parent / os.readlink(path)
    except OSError:
        return path


def remove(path: Path) -> None:
    for suffix in SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty private file that takes the place of `path`, durably, if all goes well."""
    for left_over in path.parent.glob(f"{path.name}.draft*"):
        left_over.unlink(missing_ok=True)
    # A scheduler that has lost its run may still be writing a draft of its own.
    draft = path.with_name(f"{path.name}.draft-{os.urandom(4).hex()}")
    try:
        draft.touch(mode=0o600)
        yield draft
        sync(draft)
        for suffix in SUFFIXES[:-1]:
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        draft.replace(path)
        sync(path.parent)
    finally:
        remove(draft)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
