"""Whether the files that the writer has open are still the run's database.

A writer does not notice that its files were removed or replaced: its commits succeed, and are lost.
"""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from workflow.rundir.claim import fate_of
from workflow.store import files
from workflow.store.errors import DatabaseLost
from workflow.store.reading import open_read_only

LAST_SEQ = "SELECT coalesce(max(seq), 0) FROM events"


class Identity:
    """Make it once the writer has begun a transaction, so that a WAL exists.

    Close it after the process's last connection: closing a file drops SQLite's locks on it.
    """

    def __init__(self, path: Path, *, cached: bool) -> None:
        name, path = path, files.real(path)
        self._path = path
        self._cached = cached
        self._descriptor = os.open(path, os.O_RDONLY)
        # SQLite keeps these open, so their inode numbers cannot be used again.
        self._inodes = {str(path): os.fstat(self._descriptor)}
        self._inodes[str(name)] = self._inodes[str(path)]
        for side in (f"{path}-wal", f"{path}-shm"):
            with suppress(FileNotFoundError):
                self._inodes[side] = os.stat(side)
        self._header = b""
        self.note_commit()
        files.note_writer(self._inodes[str(path)], is_open=True)

    def note_commit(self) -> None:
        self._header = os.pread(self._descriptor, files.HEADER_BYTES, 0)

    def check(self, last_seq: int) -> None:
        """Raises DatabaseLost. Call it between commits."""
        for name, ours in self._inodes.items():
            try:
                if not os.path.samestat(os.stat(name), ours):
                    raise DatabaseLost(name, "was replaced")
            except OSError as error:
                raise DatabaseLost(name, fate_of(error)) from None
        if os.pread(self._descriptor, files.HEADER_BYTES, 0) != self._header:
            raise DatabaseLost(self._path, "was overwritten")
        if self._cached:
            self._check_on_server(last_seq)

    def close(self) -> None:
        files.note_writer(self._inodes[str(self._path)], is_open=False)
        os.close(self._descriptor)

    def _check_on_server(self, last_seq: int) -> None:
        """A cache can answer `stat`, but not `open`. A copy lacks the commits made since."""
        try:
            with closing(open_read_only(self._path)) as connection:
                [(found,)] = connection.execute(LAST_SEQ)
        except sqlite3.Error as error:
            raise DatabaseLost(self._path, f"was removed or replaced ({error})") from None
        if found != last_seq:
            raise DatabaseLost(self._path, "was replaced")
