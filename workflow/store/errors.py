"""What can be wrong with a run's database."""

import sqlite3
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.claim import NO_LOCKS_ADVICE

LOCK_FAILURES = ("SQLITE_IOERR_LOCK", "SQLITE_IOERR_RDLOCK")


class StoreError(WeirError):
    """The database cannot be read or written."""


class NeverStarted(StoreError):
    def __init__(self) -> None:
        super().__init__("the run has not been started\n  start it with `weir play`")


class Damaged(StoreError):
    def __init__(self, path: Path, problem: object) -> None:
        self.problem = problem
        super().__init__(
            f"{path} is damaged ({problem}), and has been left as it is"
            "\n  `weir play --from-backup` sets it aside and carries on from the latest backup"
        )


class NewerFormat(StoreError):
    def __init__(self, path: Path, found: int, known: int) -> None:
        super().__init__(
            f"{path} has format {found}, and this release of Weir reads up to {known}"
            "\n  it has been left as it is; use the newer release that wrote it"
        )


class DatabaseLost(StoreError):
    def __init__(self, path: Path | str, fate: str) -> None:
        super().__init__(
            f"{path} {fate} under the running scheduler"
            "\n  `weir play` carries on from what is there now; if it refuses, add --from-backup"
        )


def name_of(error: sqlite3.Error) -> str:
    """Such as `SQLITE_BUSY`. Empty for an error of Python's module itself."""
    return getattr(error, "sqlite_errorname", "")


def explain(path: Path, error: sqlite3.Error, doing: str) -> StoreError:
    name = name_of(error)
    if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return Damaged(path, error)
    if name in LOCK_FAILURES:
        return StoreError(f"cannot {doing} {path}: {NO_LOCKS_ADVICE}")
    return StoreError(f"cannot {doing} {path}: {error}")
