"""A recovered copy of a database that cannot be read in place without writing to it.

A crash, or a writer frozen in a commit, leaves uncommitted pages in the database, and their old
contents in its journal. Only the scheduler may put those back, so a reader copies both files and
lets SQLite recover the copy.

Never use this in the writer's process: closing a file drops the process's SQLite locks on it.
"""

import os
import shutil
import sqlite3
import tempfile
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from workflow.store import files, schema
from workflow.store.errors import StoreError

# Each file's header holds a counter or a random number that changes with a transaction, or as a WAL
# begins again. The database is read on both sides, so that a commit cannot slip between the reads.
_HEADERS = ("", "-journal", "-wal", "")


class _Copy(NamedTuple):
    connection: sqlite3.Connection
    headers: list[bytes]
    sizes: list[int]


# Commands open a Reader for each look, and a large database is too costly to copy for each.
_copies: dict[Path, _Copy] = {}


def existing(path: Path) -> sqlite3.Connection | None:
    """This process's copy, if the files have not changed since it was made. Do not close it."""
    copy = _copies.get(path)
    if copy and (copy.headers, copy.sizes) == (_headers(path), _sizes(path)):
        return copy.connection
    _copies.pop(path, None)
    return None


def make(path: Path, *, upgrade: bool = True) -> sqlite3.Connection | None:
    """None if the files changed while they were copied. Do not close the connection."""
    headers, sizes = _headers(path), _sizes(path)
    try:
        with tempfile.TemporaryDirectory(prefix="weir-") as folder:
            copy = Path(folder, "db")
            copy_files(path, copy)
            if _headers(path) != headers:
                return None
            # The connection outlives the file's name, so nothing is left behind.
            connection = _recover(copy, path, upgrade)
    except OSError as error:
        raise StoreError(
            f"cannot make a private copy of {path} to read: {error}"
            "\n  set TMPDIR to a folder with room for it"
        ) from None
    _copies[path] = _Copy(connection, headers, sizes)
    return connection


def copy_files(path: Path, copy: Path) -> None:
    """The database comes first: every page that changed in it by then is in the journal."""
    shutil.copyfile(path, copy)
    for suffix in ("-journal", "-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")


def copy_unless_changed(path: Path, copy: Path) -> bool:
    """False if the files changed meanwhile, and the copy must be made again."""
    for suffix in files.SUFFIXES[:-1]:
        Path(f"{copy}{suffix}").unlink(missing_ok=True)
    before = _headers(path), _sizes(path)
    copy_files(path, copy)
    return (_headers(path), _sizes(path)) == before


def _recover(copy: Path, original: Path, upgrade: bool) -> sqlite3.Connection:
    # Nobody else has the copy, and the temporary folder may have no locks either.
    uri = f"{copy.as_uri()}?vfs=unix-none"
    with closing(sqlite3.connect(uri, isolation_level=None, uri=True)) as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA synchronous = OFF")
        # The first read recovers it, and this leaves all of it in the one file.
        connection.execute("PRAGMA journal_mode = OFF")
        if upgrade:
            schema.migrate(connection, schema.format_of(connection, original))
    uri = f"{copy.as_uri()}?immutable=1"
    return sqlite3.connect(uri, isolation_level=None, check_same_thread=False, uri=True)


def _headers(path: Path) -> list[bytes]:
    return [_header(f"{path}{suffix}") for suffix in _HEADERS]


def _header(name: str) -> bytes:
    try:
        with open(name, "rb", buffering=0) as file:
            return file.read(files.HEADER_BYTES)
    except FileNotFoundError:
        return b""


def _sizes(path: Path) -> list[int]:
    """A WAL grows with each commit while its header stays the same."""
    names = (f"{path}{suffix}" for suffix in _HEADERS)
    return [os.path.getsize(name) if os.path.exists(name) else 0 for name in names]
