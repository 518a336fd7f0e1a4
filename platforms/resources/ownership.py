"""One machine at a time places jobs on a platform's nodes, since each has a ledger of its own.

Locks may not reach across a network file system; creating a link does, and is all or nothing.
Call these inside a ledger transaction, which orders the processes of one machine.
"""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import quote, unquote

from platforms.resources.errors import LedgerError
from platforms.resources.layout import LedgerPaths


def _path(layout: LedgerPaths, platform: str) -> Path:
    return layout.owners / f"{quote(platform, safe='')}.owner"


def owner(layout: LedgerPaths, platform: str) -> str | None:
    try:
        return os.readlink(_path(layout, platform))
    except FileNotFoundError:
        return None


def claim(layout: LedgerPaths, platform: str) -> str | None:
    """Take the platform for this machine, or say why not."""
    path = _path(layout, platform)
    for _ in range(3):
        if (machine := owner(layout, platform)) == layout.machine:
            return None
        if machine is not None:
            return (
                f"platform {platform} is in use from {machine}: run this there, "
                f"or, if that machine is gone for good, delete {path}"
            )
        layout.owners.mkdir(parents=True, exist_ok=True)
        try:
            os.symlink(layout.machine, path)
        except FileExistsError:
            continue
        return None
    raise LedgerError(f"cannot tell which machine uses platform {platform}: see {path}")


def release_all_but(layout: LedgerPaths, in_use: set[str]) -> None:
    for path in layout.owners.glob("*.owner"):
        platform = unquote(path.stem)
        if platform not in in_use and owner(layout, platform) == layout.machine:
            path.unlink()
