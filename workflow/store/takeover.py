"""Leave an earlier scheduler, which may be frozen inside a commit, with files that nobody reads.

SQLite finds a journal by its database's name, so the copy gets a name that has never been used, and
`.service/db` becomes a link to it. Revoke the old claim first: no later commit is then acted on.
"""

import os
import shutil
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from workflow.store import files
from workflow.store.errors import StoreError
from workflow.store.private_copy import copy_unless_changed
from workflow.store.reading import PATIENCE_SECONDS

_PAUSE_SECONDS = 0.05


def move_to_new_file(path: Path, check_claim: Callable[[], object]) -> None:
    """SQLite recovers the copy when it is opened. A crash here leaves the old file in use."""
    # With its drafts gone, an earlier scheduler cannot put a backup or a link in place.
    for pattern in (".link-*", ".draft*", ".backup.draft*"):
        for draft in path.parent.glob(f"{path.name}{pattern}"):
            draft.unlink(missing_ok=True)
    suffix = os.urandom(6).hex()
    new, link = (path.with_name(f"{path.name}.{kind}-{suffix}") for kind in ("taken", "link"))
    earlier = list(path.parent.glob(f"{path.name}.taken-*"))
    try:
        if (old := files.real(path)).exists():
            new.touch(mode=0o600)
            _copy_at_rest(old, new)
            for part in path.parent.glob(f"{new.name}*"):
                files.sync(part)
        link.symlink_to(new.name)
        check_claim()
        link.replace(path)
    except BaseException:
        link.unlink(missing_ok=True)
        if files.real(path) != new:
            files.remove(new)
        raise
    files.sync(path.parent)
    for each in (*earlier, *(Path(f"{path}{side}") for side in files.SUFFIXES[:-1])):
        each.unlink(missing_ok=True)


def renew_mirror(path: Path) -> None:
    """`log/db` keeps its name, since scripts know it. One that cannot be copied is made anew."""
    try:
        with files.draft_of(path) as draft:
            _copy_at_rest(path, draft)
            shutil.copymode(path, draft)
            with closing(sqlite3.connect(draft)) as connection:
                # The first read recovers it.
                connection.execute("SELECT count(*) FROM sqlite_master").fetchall()
    except (OSError, sqlite3.Error, StoreError):
        files.remove(path)


def _copy_at_rest(path: Path, copy: Path) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not copy_unless_changed(path, copy):
        if time.monotonic() > deadline:
            raise StoreError(f"cannot take {path} over: its last scheduler keeps writing to it")
        time.sleep(_PAUSE_SECONDS)
