"""A database as files. Never open a live one here: closing it would drop SQLite's locks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The database comes last: a journal left beside another database would damage that one.
SUFFIXES = ("-wal", "-shm", "-journal", "")


def remove(path: Path) -> None:
    for suffix in SUFFIXES:
        Path(f"{path}{suffix}").unlink(missing_ok=True)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """An empty private file that takes the place of `path`, durably, if all goes well."""
    draft = path.with_name(f"{path.name}.draft")
    remove(draft)
    try:
        draft.touch(mode=0o600)
        yield draft
        _sync(draft)
        for suffix in SUFFIXES[:-1]:
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        draft.replace(path)
        _sync(path.parent)
    finally:
        remove(draft)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
