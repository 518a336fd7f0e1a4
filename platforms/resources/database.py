"""The ledger's file: its format, how it is opened, and requests as rows."""

from __future__ import annotations

import errno
import fcntl
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from platforms.files.filesystems import is_network_filesystem
from platforms.model import Alloc, Grant, NodeShare, Resources
from platforms.resources.errors import LedgerError
from platforms.resources.placement.requests import ResourceRequest

FORMAT = 1
LOCK_WAIT_SECONDS = 30

# A commit that is synced also puts all earlier ones on the disk.
_FULL = "synchronous = FULL", f"busy_timeout = {LOCK_WAIT_SECONDS}000", "wal_autocheckpoint = 1000"
# Only with WAL, where a power cut may undo the last commits but damages nothing.
_QUICK = "synchronous = NORMAL", "busy_timeout = 0", "wal_autocheckpoint = 0"

_SCHEMA = f"""
BEGIN IMMEDIATE;
-- Rises when inventories, drains or stops change.
CREATE TABLE epoch (number INTEGER NOT NULL);
INSERT INTO epoch VALUES (0);
CREATE TABLE inventories (platform TEXT PRIMARY KEY, body TEXT NOT NULL, read_at REAL NOT NULL);
CREATE TABLE drains (node TEXT PRIMARY KEY, reason TEXT NOT NULL, deadline REAL);
CREATE TABLE stops (platform TEXT, part TEXT, PRIMARY KEY (platform, part));
CREATE TABLE runs (run TEXT PRIMARY KEY, run_dir TEXT NOT NULL, connected INTEGER NOT NULL);
-- A request waits while `granted` is null.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, alloc TEXT NOT NULL,
    granted TEXT, granted_at REAL NOT NULL DEFAULT 0, job TEXT
);
-- Grants that were taken back before they had a job, until their run has heard of it.
CREATE TABLE revoked (run TEXT, ticket TEXT, PRIMARY KEY (run, ticket));
-- Lets each process bring its copy in memory up to date at the cost of what changed.
CREATE TABLE journal (seq INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL);
CREATE TRIGGER added AFTER INSERT ON requests BEGIN INSERT INTO journal (id) VALUES (new.id); END;
CREATE TRIGGER edited AFTER UPDATE ON requests BEGIN INSERT INTO journal (id) VALUES (new.id); END;
CREATE TRIGGER ended AFTER DELETE ON requests BEGIN INSERT INTO journal (id) VALUES (old.id); END;
PRAGMA user_version = {FORMAT};
COMMIT;
"""


class DamageError(Exception):
    """The file is not a sound ledger. The message says what is wrong with it."""


def connect(path: Path | None) -> sqlite3.Connection:
    """Open or create the ledger at `path`, or a private one in memory."""
    if path is None:
        connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.executescript(_SCHEMA)
        return connection
    if not path.exists():
        _create(path)
    # A scheduler uses it from two threads, one at a time.
    connection = sqlite3.connect(
        path, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
    )
    try:
        check_format(connection, path)
        (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise DamageError(verdict.splitlines()[-1])
        set_quick(connection, False)
    except BaseException:
        connection.close()
        raise
    return connection


def has_wal(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA journal_mode").fetchone() == ("wal",))


def set_quick(connection: sqlite3.Connection, quick: bool) -> None:
    """A quick transaction waits for neither the lock nor the disk."""
    for setting in _QUICK if quick else _FULL:
        connection.execute(f"PRAGMA {setting}")


def check_format(connection: sqlite3.Connection, path: Path) -> None:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > FORMAT:
        raise LedgerError(
            f"the resource ledger {path} has format {version}, and this version of Weir reads "
            f"format {FORMAT}: upgrade Weir"
        )
    if version < FORMAT:
        raise DamageError("it has no format version")


def lacks_locks(error: Exception) -> bool:
    """As Lustre's `noflock` does, or NFS with no lock service."""
    if isinstance(error, OSError):
        return error.errno in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
    codes = sqlite3.SQLITE_IOERR_LOCK, sqlite3.SQLITE_IOERR_RDLOCK
    return getattr(error, "sqlite_errorcode", 0) in codes


def is_damage(error: Exception) -> bool:
    """Whether the file's contents are at fault, and not the disk or a lock."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    contents = sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_ERROR
    return isinstance(error, DamageError) or code in contents


@contextmanager
def decoding() -> Iterator[None]:
    """SQLite's own check does not look inside a row."""
    try:
        yield
    except (ValueError, TypeError, AttributeError) as error:
        raise DamageError(f"a row cannot be read: {error}") from error


def _create(path: Path) -> None:
    """The file appears whole or not at all, so an empty one is damaged, never new."""
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    draft = path.with_suffix(".new")
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if path.exists():
            return
        # SQLite would replay an earlier file's log into the new one.
        for name in (draft, path):
            for suffix in ("-wal", "-shm", "-journal"):
                Path(f"{name}{suffix}").unlink(missing_ok=True)
        draft.unlink(missing_ok=True)
        with closing(sqlite3.connect(draft, isolation_level=None)) as connection:
            connection.executescript(_SCHEMA)
            if not is_network_filesystem(path):
                connection.execute("PRAGMA journal_mode = WAL")
        draft.rename(path)


def encode_alloc(alloc: Alloc) -> str:
    r = alloc.resources
    resources = r.nodes, r.cores, r.gpus, r.memory_bytes, r.exclusive, r.requires, r.partition
    order = alloc.priority, alloc.cycle_order, alloc.time_limit_seconds
    return json.dumps([alloc.ticket, alloc.task, alloc.platform, resources, *order])


def encode_grant(grant: Grant) -> str:
    shares = [(s.node, s.address, s.cores, s.gpus, s.memory_bytes) for s in grant.shares]
    return json.dumps([shares, grant.prolog, grant.epilog])


def decode_request(row: tuple[int, str, str, str | None, float, str | None]) -> ResourceRequest:
    number, run, alloc_text, grant_text, granted_at, job = row
    ticket, task, platform, amounts, *order = json.loads(alloc_text)
    nodes, cores, gpus, memory, exclusive, requires, partition = amounts
    resources = Resources(nodes, cores, gpus, memory, exclusive, tuple(requires), partition)
    grant = None
    if grant_text:
        rows, prolog, epilog = json.loads(grant_text)
        shares = tuple(NodeShare(n, a, tuple(c), tuple(g), m) for n, a, c, g, m in rows)
        grant = Grant(ticket, platform, shares, prolog, epilog)
    alloc = Alloc(ticket, task, platform, resources, *order)
    return ResourceRequest(number, run, alloc, grant, granted_at, job)
