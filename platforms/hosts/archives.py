"""Find a job's file in its cycle's archive on a host, so that any part of it can be read."""

from __future__ import annotations

import io
import re
import tarfile
from typing import NamedTuple

from platforms.hosts import replies
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link
from platforms.hosts.pruning import ARCHIVE_SUFFIX, JOB_LOGS
from platforms.hosts.reading import read_piece

_LISTED = re.compile(r"^block (\d+): (.+)$", re.MULTILINE)


class Member(NamedTuple):
    archive: str
    start: int
    size: int


async def archived_names(link: Link, run_dir: str, folder: str) -> set[str]:
    """Paths are relative to the run, as in `log/job/1/a/01`."""
    _, inner, blocks = await _list(link, run_dir, folder)
    return {name.removeprefix(f"{inner}/") for name in blocks if name.rpartition("/")[0] == inner}


async def find_member(link: Link, run_dir: str, path: str) -> Member | None:
    archive, inner, blocks = await _list(link, run_dir, path)
    if inner not in blocks:
        return None
    offset = blocks[inner] * tarfile.BLOCKSIZE
    _, piece = await read_piece(link, archive, offset)
    try:
        with tarfile.open(fileobj=io.BytesIO(piece), mode="r:") as part:
            found = next(iter(part))
    except (tarfile.TarError, StopIteration):
        raise HostError(f"{link.host}: {archive} is damaged") from None
    return Member(archive, offset + found.offset_data, found.size) if found.isfile() else None


async def _list(link: Link, run_dir: str, path: str) -> tuple[str, str, dict[str, int]]:
    """Of a file that was archived twice, the later counts."""
    inner = path.removeprefix(f"{JOB_LOGS}/")
    archive = f"{run_dir}/{JOB_LOGS}/{inner.partition('/')[0]}{ARCHIVE_SUFFIX}"
    listing = await link.call("list_archive", [archive, inner], replies.names, aside=True)
    return archive, inner, {name: int(block) for block, name in _LISTED.findall("".join(listing))}
