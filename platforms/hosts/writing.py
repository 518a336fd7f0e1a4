"""Write files of any size through an agent."""

from __future__ import annotations

from secrets import token_hex

from platforms.hosts import replies
from platforms.hosts.link import Link

# The agent reads a piece with bash alone, and does nothing else meanwhile.
CHUNK_BYTES = 65_536


async def write_file(path: str, text: str, link: Link) -> None:
    """The file appears whole or not at all. A request of a cut link has a draft of its own."""
    data, draft = text.encode(), f"{path}.{token_hex(4)}"
    for start in range(0, len(data) or 1, CHUNK_BYTES):
        end = start + CHUNK_BYTES
        words = [draft, data[start:end].decode(errors="surrogateescape")]
        if end >= len(data):
            words += [path, str(len(data))]
        await link.call("write_piece", words, replies.nothing)
