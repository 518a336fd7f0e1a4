"""A platform's tally, in a file that the runs of one machine share. Losing it loses no job."""

from __future__ import annotations

import fcntl
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

import msgspec

from platforms.doubt import Doubt
from platforms.resources.layout import LedgerPaths
from platforms.submit.limits.tally import Tally

FORMAT = 1


def tally_path(run_root: Path, platform: str) -> Path:
    return LedgerPaths(run_root).folder / f"{quote(platform, safe='')}.submitted"


@contextmanager
def editing(path: Path) -> Iterator[Tally]:
    """Raises BlockingIOError while another run has the file, and Doubt if it cannot be used."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            tally = _parse(file.read(), path)
            yield tally
            file.seek(0)
            file.write(json.dumps([FORMAT, tally.count, tally.sent, tally.runs]).encode())
            file.truncate()
    except BlockingIOError:
        raise
    except OSError as error:
        raise Doubt(
            f"`max submitted jobs` needs to lock and write {path}: {error.strerror}"
        ) from error


def discard(path: Path) -> None:
    """A run that is frozen with the lock is left with a file that nobody reads."""
    with suppress(OSError):
        path.unlink()


def _parse(data: bytes, path: Path) -> Tally:
    try:
        version, *parts = json.loads(data)
        if version > FORMAT:
            raise Doubt(f"{path} has format {version}, and this release reads {FORMAT}")
        count, sent, runs = parts
        return msgspec.convert({"count": count, "sent": sent, "runs": runs}, Tally)
    except (ValueError, TypeError, RecursionError):
        # It is new, or a write was cut short. The next count and the runs' next words refill it.
        return Tally()
