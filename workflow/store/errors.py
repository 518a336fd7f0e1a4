"""What can be wrong with a run's database."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from workflow.base.errors import WeirError


class StoreError(WeirError):
    """The database cannot be read or written."""


class NeverStarted(StoreError):
    def __init__(self) -> None:
        super().__init__("the run has not been started\n  start it with `weir play`")


class Damaged(StoreError):
    def __init__(self, path: Path, problem: object) -> None:
        super().__init__(
            f"{path} is damaged ({problem}), and has been left as it is"
            "\n  `weir play --from-backup` sets it aside and carries on from the latest backup"
        )


def explain(path: Path, error: sqlite3.Error, doing: str) -> StoreError:
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return Damaged(path, error)
    return StoreError(f"cannot {doing} {path}: {error}")


@contextmanager
def decoding_rows(path: Path) -> Iterator[None]:
    """SQLite keeps no checksums, so its check passes a row whose text is garbled."""
    try:
        yield
    except (ValueError, LookupError, TypeError) as error:
        raise Damaged(path, f"a row cannot be read: {error!r}") from None
