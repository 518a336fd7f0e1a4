"""Read one commit of a database, whatever state its files and locks are in, and never write.

| The reader meets | It |
|---|---|
| a journal that a crash left, or a lock that a frozen scheduler holds | reads a private copy |
| a WAL that another machine may be writing | reads a private copy |
| a commit during its read, as the file system hides the locks or has none | reads again |
"""

import os
import sqlite3
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from platforms.files.filesystems import is_network_filesystem
from workflow.store import files, private_copy, schema
from workflow.store.errors import LOCK_FAILURES, NeverStarted, StoreError, explain, name_of

Result = TypeVar("Result")

# A lock held for longer is taken as a frozen scheduler's.
LOCK_SECONDS = 2.0
# For this long, trying again is cheaper than a copy.
IN_PLACE_SECONDS = 0.25
PATIENCE_SECONDS = 60.0
_PAUSE_SECONDS = 0.002
_NEEDS_A_COPY = ("SQLITE_BUSY", "SQLITE_READONLY", "SQLITE_CANTOPEN", *LOCK_FAILURES)


class _Overtaken(Exception):
    """A commit overlapped the read."""


def read_only_uri(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro"


def open_read_only(
    path: Path, timeout: float = PATIENCE_SECONDS, *, locks: bool = True
) -> sqlite3.Connection:
    uri = read_only_uri(path) + ("" if locks else "&nolock=1")
    connection = sqlite3.connect(
        uri, timeout=timeout, isolation_level=None, check_same_thread=False, uri=True
    )
    connection.execute("PRAGMA temp_store = MEMORY")
    return connection


class ReadOnlyDatabase:
    """Presents an older format as the current one. Raises NeverStarted if there is no file."""

    def __init__(self, path: Path, *, is_run_database: bool = True) -> None:
        self._name = path
        self.path = files.real(path)
        self._is_run_database = is_run_database
        try:
            # The writer's own process always sees its locks.
            self._beside_writer = files.is_written_here(os.stat(path))
        except (FileNotFoundError, NotADirectoryError):
            raise NeverStarted from None
        except OSError as error:
            raise StoreError(f"cannot read {path}: {error.strerror}") from None
        self._connection: sqlite3.Connection | None = None
        # A second connection, which is asked whether the file changed under the first.
        self._witness: sqlite3.Connection | None = None
        self._format = 0
        self._reading: sqlite3.Connection | None = None

    def close(self) -> None:
        for connection in filter(None, (self._connection, self._witness)):
            connection.close()
        self._connection = self._witness = None
        self._format = 0

    def select(self, query: str, *values: object) -> list[Any]:
        try:
            return self.read(lambda connection: connection.execute(query, values).fetchall())
        except (UnicodeEncodeError, OverflowError):
            # Nothing stored can equal a value that SQLite cannot hold.
            return []

    def read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        """All that `work` reads is of one commit. It may be called more than once."""
        if self._reading:
            return work(self._reading)
        try:
            return self._read(work)
        except sqlite3.Error as error:
            raise explain(self.path, error, "read") from None
        finally:
            self._reading = None

    def _read(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        if self._beside_writer:
            return self._read_in_place(work)
        began = time.monotonic()
        self._follow_link()
        copy = private_copy.existing(self.path)
        while not copy:
            in_place = self._connection is not None or not self._has_foreign_wal()
            try:
                if in_place:
                    return self._read_in_place(work)
            except sqlite3.Error as error:
                if not name_of(error).startswith(_NEEDS_A_COPY):
                    raise
            except _Overtaken:
                pass
            # Its cache may hold pages of a commit that was not complete.
            self.close()
            waited = time.monotonic() - began
            if waited > PATIENCE_SECONDS:
                raise StoreError(
                    f"cannot read {self.path}: it keeps changing, and this machine does not see"
                    " its scheduler's locks\n  repeat the command on the scheduler's host"
                )
            time.sleep(_PAUSE_SECONDS)
            self._follow_link()
            if waited > IN_PLACE_SECONDS or not in_place:
                copy = private_copy.make(self.path, upgrade=self._is_run_database)
        self._reading = copy
        return work(copy)

    def _follow_link(self) -> None:
        """A takeover moves the run to another file."""
        if (path := files.real(self._name)) != self.path:
            self.close()
            self.path = path

    def _has_foreign_wal(self) -> bool:
        """Even a read-only connection writes to a WAL's index, which only one machine can share."""
        return os.path.exists(f"{self.path}-wal") and is_network_filesystem(self.path)

    def _read_in_place(self, work: Callable[[sqlite3.Connection], Result]) -> Result:
        connection = self._connection or self._connect()
        before = self._version()
        connection.execute("BEGIN")
        try:
            # A scheduler may upgrade the database at any time.
            if self._is_run_database and self._format < schema.current_format():
                found = schema.format_of(connection, self.path)
                if found != self._format:
                    schema.present_as_current(connection, found)
                    self._format = found
            if self._witness:
                # With working locks, no commit can follow this read. One may have preceded it.
                connection.execute("PRAGMA data_version")
                self._require_version(before)
            self._reading = connection
            return work(connection)
        finally:
            try:
                # After an error too: pages of two commits look like damage.
                self._require_version(before)
            finally:
                if connection.in_transaction:
                    connection.execute("COMMIT")

    def _connect(self) -> sqlite3.Connection:
        if self._beside_writer:
            self._connection = open_read_only(self.path)
            return self._connection
        # SQLite never locks the journal, so opening it drops no lock.
        locks = files.has_locks(Path(f"{self.path}-journal"))
        self._connection = open_read_only(self.path, LOCK_SECONDS, locks=locks)
        if self._connection.execute("PRAGMA journal_mode").fetchone() != ("wal",):
            self._witness = open_read_only(self.path, LOCK_SECONDS, locks=locks)
        return self._connection

    def _version(self) -> int | None:
        """Raises SQLITE_READONLY_ROLLBACK during a commit whose lock cannot be seen."""
        return self._witness.execute("PRAGMA data_version").fetchone()[0] if self._witness else None

    def _require_version(self, expected: int | None) -> None:
        if self._version() != expected:
            raise _Overtaken
