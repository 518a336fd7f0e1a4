"""One machine at a time places jobs on a platform's nodes, since each has a ledger of its own.

Locks may not reach across a network file system; creating a link does, and is all or nothing.
Call these inside a ledger transaction, which orders the processes of one machine.
"""

from __future__ import annotations

import os
from collections.abc import Container
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote

from platforms.resources.errors import LedgerError
from platforms.resources.layout import LedgerPaths


def _path(layout: LedgerPaths, platform: str) -> Path:
    return layout.owners / f"{quote(platform, safe='')}.owner"


def _mark(layout: LedgerPaths, platform: str) -> Path:
    """While the platform is being handed over, it names the machine that takes it."""
    return _path(layout, platform).with_suffix(".next")


def _read(link: Path) -> str | None:
    try:
        return os.readlink(link)
    except FileNotFoundError:
        return None


def _refresh(layout: LedgerPaths) -> None:
    """Only the server can do this, and its reply makes an NFS client drop the folder's names."""
    with suppress(OSError):
        os.utime(layout.owners)


def owner(layout: LedgerPaths, platform: str) -> str | None:
    return _read(_path(layout, platform))


def all_owners(layout: LedgerPaths) -> set[str]:
    return set(filter(None, map(_read, layout.owners.glob("*.owner"))))


def is_taken(layout: LedgerPaths, platform: str) -> bool:
    """Whether another machine has it, or is taking it. No cache answers this."""
    _refresh(layout)
    # In this order, since the mark becomes the owner's link.
    machines = {_read(_mark(layout, platform)), owner(layout, platform)}
    return bool(machines - {None, layout.machine})


def begin_handover(layout: LedgerPaths, platform: str, giver: str, left: Container[str]) -> bool:
    """False if another machine came first. One that the run has `left` does not count."""
    mark = _mark(layout, platform)
    _refresh(layout)
    if (taker := _read(mark)) and taker in left:
        mark.unlink(missing_ok=True)
    with suppress(FileExistsError):
        os.symlink(layout.machine, mark)
    if owner(layout, platform) != giver:
        cancel_handover(layout, platform)
    return _read(mark) == layout.machine


def cancel_handover(layout: LedgerPaths, platform: str) -> None:
    if _read(mark := _mark(layout, platform)) == layout.machine:
        mark.unlink()


def finish_handover(layout: LedgerPaths, platform: str) -> None:
    if _read(mark := _mark(layout, platform)) == layout.machine:
        mark.replace(_path(layout, platform))


def claim(layout: LedgerPaths, platform: str) -> str | None:
    """Take the platform for this machine, or say why not."""
    path = _path(layout, platform)
    if taker := _read(_mark(layout, platform)):
        return (
            f"platform {platform} is moving to {taker}; "
            f"if that machine is gone for good, delete {_mark(layout, platform)}"
        )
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
        is_ours = platform not in in_use and owner(layout, platform) == layout.machine
        if is_ours and not is_taken(layout, platform):
            path.unlink()
