"""A note that the database passed its check as a scheduler let go of it.

While the note fits the files, nothing has written to them since, so a long run can restart without
reading its whole history. After a crash, a copy or an edit, it does not fit.
"""

import os
from contextlib import suppress
from pathlib import Path

from workflow.store.files import SUFFIXES, real


def seal(path: Path) -> None:
    """Call it once the writer is closed. Without the note, the next start is only slower."""
    with suppress(OSError):
        _note_of(path).write_bytes(_fingerprint(path))


def is_sealed(path: Path) -> bool:
    try:
        return _note_of(path).read_bytes() == _fingerprint(path)
    except OSError:
        return False


def _note_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.checked")


def _fingerprint(path: Path) -> bytes:
    lines = []
    for suffix in SUFFIXES:
        with suppress(FileNotFoundError):
            facts = os.stat(f"{real(path)}{suffix}")
            # A mere reader writes to `-shm`, and may leave an empty `-wal`.
            if facts.st_size and suffix != "-shm":
                lines.append(f"db{suffix} {facts.st_ino} {facts.st_size} {facts.st_ctime_ns}\n")
    return "".join(lines).encode()
