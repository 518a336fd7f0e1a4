"""Read a Cylc run on one install target, and copy its folders into the run that follows it.

The host does the copying, so no data crosses the connection. All of it raises HostError.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from platforms.hosts import replies
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link, OperationFailed
from platforms.hosts.reading import NoSuchFile, chunks
from platforms.model import JobId

# An interruption loses at most this much, or one file. A larger folder is copied in parts.
BATCH_BYTES = 256 * 1024 * 1024
BATCH_ENTRIES = 500
PROGRESS_SECONDS = 1.0
# Any of these may be on a disk of its own, so each is copied by itself.
_PARTS = ("log/job", "share", "share/cycle", "work")


class Entry(NamedTuple):
    bytes: int
    is_folder: bool
    name: str


class Part(NamedTuple):
    name: str
    # Where it really is.
    path: str
    entries: Sequence[Entry]

    @property
    def bytes(self) -> int:
        return sum(entry.bytes for entry in self.entries)


class CylcFolder:
    def __init__(self, link: Link, path: str) -> None:
        self.path = path
        self._link = link

    async def locate(self, name: str = "") -> str | None:
        """Where the folder, or one inside it, really is. None if there is none."""
        path = f"{self.path}/{name}".rstrip("/")
        (found,) = await self._link.call("locate", [path], replies.names, aside=True)
        return found or None

    async def parts(self, with_data: bool) -> list[Part]:
        names = _PARTS if with_data else _PARTS[:1]
        paths = {name: path for name in names if (path := await self.locate(name))}
        found = []
        for name, path in paths.items():
            entries = await measure(self._link, path)
            own = [each for each in entries if f"{name}/{each.name}" not in paths]
            found.append(Part(name, path, own))
        return found

    async def job_status(self, job: JobId) -> bytes | None:
        file = f"{self.path}/log/job/{job}/job.status"
        try:
            return b"".join([chunk async for chunk in chunks(self._link, file)])
        except NoSuchFile:
            return None

    async def is_running(self, job: JobId, pid: str) -> bool:
        """Of a background job, on this very host."""
        words = [pid, f"/log/job/{job}/job"]
        return pid.isdecimal() and bool(await self._link.call("is_running", words, replies.names))


class Copier:
    """`places` maps folders of the old run to the new, for links. `advance` is given bytes."""

    def __init__(
        self, link: Link, places: Mapping[str, str], advance: Callable[[int], object]
    ) -> None:
        self._link = link
        self._places = list(chain(*sorted(places.items(), key=lambda pair: -len(pair[0]))))
        self._advance = advance

    async def copy(self, part: Part, run_dir: str) -> None:
        """What an earlier attempt has copied is passed over."""
        to = f"{run_dir}/{part.name}"
        await self._link.call("begin_folder", [to, to], replies.names, aside=True)
        await self._copy_entries(part, part.path, to, part.entries)

    async def _copy_entries(self, part: Part, old: str, new: str, entries: Sequence[Entry]) -> None:
        large = [each for each in entries if each.is_folder and each.bytes > BATCH_BYTES]
        for batch in _batches([each for each in entries if each not in large]):
            await self._copy_batch(part, old, new, batch)
        for folder in large:
            original, path = f"{old}/{folder.name}", f"{new}/{folder.name}"
            partial, inside = f"{path}.weir-part", []
            if not await self._link.call(
                "begin_folder", [path, partial], replies.names, aside=True
            ):
                inside = await measure(self._link, original)
                await self._copy_entries(part, original, partial, inside)
                words = [original, path, partial]
                await self._link.call("end_folder", words, replies.nothing, aside=True)
            self._advance(folder.bytes - sum(each.bytes for each in inside))

    async def _copy_batch(self, part: Part, old: str, new: str, batch: Sequence[Entry]) -> None:
        draft, total = f".weir-draft-{os.urandom(4).hex()}", sum(each.bytes for each in batch)
        words = [part.path, old, new, draft, str(len(self._places)), *self._places]
        words += [each.name for each in batch]
        call = self._link.call("copy", words, replies.nothing, aside=True, timed=False)
        copying, shown = asyncio.ensure_future(call), 0
        try:
            # Only one large file takes long enough to need watching.
            while (
                total > BATCH_BYTES and (await asyncio.wait([copying], timeout=PROGRESS_SECONDS))[1]
            ):
                with suppress(OperationFailed):
                    copied = sum(each.bytes for each in await measure(self._link, f"{new}/{draft}"))
                    self._advance(max(copied - shown, 0))
                    shown = max(copied, shown)
            await copying
        finally:
            copying.cancel()
        self._advance(total - shown)


async def require_room(link: Link, parts: Sequence[Part], run_dir: str) -> None:
    """A copy that filled a disk would stop every other run that writes to it."""
    disks: dict[int, tuple[int, list[Part]]] = {}
    for part in parts:
        (facts,) = await link.call("room", [f"{run_dir}/{part.name}"], replies.names, aside=True)
        device, free_blocks, block_bytes, blocks = map(int, facts.split())
        # Some file systems report no size at all.
        if blocks:
            disks.setdefault(device, (free_blocks * block_bytes, []))[1].append(part)
    for free, on_disk in disks.values():
        if sum(part.bytes for part in on_disk) <= free:
            continue
        # Holes and hard links take no room, and an earlier attempt has taken some already.
        needed = 0
        for part in on_disk:
            needed += await _disk_usage(link, part, part.path)
            needed -= await _disk_usage(link, part, f"{run_dir}/{part.name}")
        if needed > free:
            names = ", ".join(part.name for part in on_disk)
            raise HostError(
                f"{link.host} has too little room for {names} of {run_dir}:"
                f" {needed:,} bytes are left to copy, and {free:,} are free"
            )


async def _disk_usage(link: Link, part: Part, folder: str) -> int:
    words = [folder, "cycle" if part.name == "share" else ""]
    (size,) = await link.call("disk_usage", words, replies.names, aside=True, timed=False)
    return int(size or 0)


async def measure(link: Link, folder: str) -> list[Entry]:
    return await link.call("measure", [folder], _entries, aside=True, timed=False)


def _entries(fields: replies.Fields) -> list[Entry]:
    words = replies.names(fields)
    triples = zip(words[::3], words[1::3], words[2::3], strict=True)
    return [Entry(int(size), kind == "folder", name) for size, kind, name in triples]


def _batches(entries: Sequence[Entry]) -> Iterator[list[Entry]]:
    batch: list[Entry] = []
    size = 0
    for entry in entries:
        if batch and (size + entry.bytes > BATCH_BYTES or len(batch) == BATCH_ENTRIES):
            yield batch
            batch, size = [], 0
        batch.append(entry)
        size += entry.bytes
    if batch:
        yield batch
