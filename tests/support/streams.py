"""Short ways to use a transport's streams."""

import asyncio
from contextlib import asynccontextmanager

from platforms.transport.connect import open_stream


@asynccontextmanager
async def opened(platform, *command):
    stream = await open_stream(platform, platform.hosts[0], command)
    try:
        yield stream
    finally:
        await stream.close()


async def read_all(stream):
    pieces = []
    while data := await stream.read():
        pieces.append(data)
    return b"".join(pieces)


async def echoes(stream):
    """Whether a stream to `cat` gives back what it is sent."""
    await stream.write(b"ping")
    return await stream.read() == b"ping"


def served_by(platform):
    """Log in, check that the stream works, and name its transport."""

    async def log_in():
        async with opened(platform, "cat") as stream:
            assert await echoes(stream)
            return stream.transport

    return asyncio.run(log_in())
