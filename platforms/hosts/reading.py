"""Read files of any size through an agent."""

from __future__ import annotations

from collections.abc import AsyncIterator

from platforms.hosts import replies
from platforms.hosts.interface import HostError
from platforms.hosts.link import Link

CHUNK_BYTES = 262_144


class NoSuchFile(HostError):
    pass


async def file_sizes(link: Link, folder: str) -> dict[str, int]:
    """The plain files of a folder."""
    return await link.call("list_files", [folder], replies.file_sizes, aside=True)


async def chunks(link: Link, file: str, offset: int = 0) -> AsyncIterator[bytes]:
    while True:
        size, chunk = await read_piece(link, file, offset)
        if size is None:
            raise NoSuchFile(f"{link.host} has no readable file {file}")
        yield chunk
        offset += len(chunk)
        if not chunk or offset >= size:
            return


async def read_piece(link: Link, file: str, offset: int) -> tuple[int | None, bytes]:
    words = [file, str(offset), str(CHUNK_BYTES)]
    return await link.call("read_piece", words, replies.piece, aside=True)
