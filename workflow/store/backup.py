"""The backup of a run's database, and going back to it.

A copy replaces the backup only once it has passed SQLite's check, so damage never spreads to it.
Going back is safe because each job's folder says whether it has run: a job that the backup does
not know is adopted when its turn comes, and its script does not start again.
"""

import os
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from platforms.wording import utc_text
from workflow.store import files, schema
from workflow.store.errors import Damaged, NewerFormat, StoreError, explain
from workflow.store.reader import Reader
from workflow.store.reading import open_read_only

_INSTRUCTIONS_BETWEEN_LOOKS = 100_000


def backup_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.backup")


def back_up(
    path: Path, cancelled: Callable[[], bool] = bool, check_claim: Callable[[], object] = bool
) -> None:
    """Raises Damaged if the database is, and StoreError or OSError for any other failure."""
    try:
        with files.draft_of(backup_of(path)) as draft:
            _copy_checked(path, draft, cancelled)
            # The copy may have taken minutes.
            check_claim()
    except sqlite3.Error as error:
        raise explain(path, error, "back up") from None


def recover(path: Path) -> str:
    """Set the database aside and put the backup in its place. Returns what was done."""
    backup = backup_of(path)
    if not backup.exists():
        raise StoreError(f"there is no backup at {backup}")
    _refuse_if_newer(path)
    aside = path.with_name(f"{path.name}.set-aside-{time.time_ns()}")
    kept, path = "", files.real(path)
    try:
        with files.draft_of(path) as draft:
            _copy_checked(backup, draft, bool)
            for suffix in reversed(files.SUFFIXES):
                if os.path.exists(f"{path}{suffix}"):
                    os.rename(f"{path}{suffix}", f"{aside}{suffix}")
                    kept = f"; the database that it replaces is now {aside}"
    except (sqlite3.Error, Damaged) as error:
        problem = str(error).partition("\n")[0]
        raise StoreError(f"cannot use the backup: {problem}") from None
    made = utc_text(backup.stat().st_mtime)
    return f"went back to the backup of {made}, so repeat any command given since then{kept}"


def _refuse_if_newer(path: Path) -> None:
    try:
        Reader(path).close()
    except NewerFormat:
        raise
    except StoreError:
        return


def _copy_checked(path: Path, draft: Path, cancelled: Callable[[], bool]) -> None:
    with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
        copy.execute("PRAGMA synchronous = OFF")
        with closing(open_read_only(path)) as source:
            schema.format_of(source, path)
            # In one step: a copy in several would begin again after every commit.
            source.backup(copy)
        # The copy inherits WAL, and must be one file that opens on any file system.
        copy.execute("PRAGMA journal_mode = DELETE")
        copy.set_progress_handler(cancelled, _INSTRUCTIONS_BETWEEN_LOOKS)
        schema.require_intact(copy, path)


def recover_from_crash(path: Path) -> None:
    """Roll back what a dead scheduler left half committed. Only the claim's holder may."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as database:
            schema.format_of(database, path)
    except sqlite3.Error as error:
        raise explain(path, error, "open") from None
