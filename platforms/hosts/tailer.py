"""Stream the output of a site's `out tailer` or `err tailer`, which may never end."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator

from platforms.hosts.interface import HostError
from platforms.hosts.link import bash_command
from platforms.model import Platform
from platforms.shell import script
from platforms.transport.base import TransportError
from platforms.transport.connect import open_stream


async def stream_output(platform: Platform, host: str, code: str) -> AsyncGenerator[bytes, None]:
    """Raises HostError if the command fails. Closing the generator ends it."""
    marker = f"weir-{os.urandom(6).hex()}:".encode()
    command = bash_command(
        platform, host, script("tailer.sh"), "weir-tailer", marker.decode(), code
    )
    try:
        stream = await open_stream(platform, host, command)
        try:
            seen = b""
            while marker not in seen and (chunk := await stream.read()):
                seen = seen[-len(marker) :] + chunk
            yield seen.partition(marker)[2]
            while chunk := await stream.read():
                yield chunk
            if status := await stream.wait():
                said = stream.stderr_tail.splitlines() or [f"exit status {status}"]
                raise HostError(f"{host}: {said[-1]}")
        finally:
            await stream.close()
    except TransportError as error:
        raise HostError(str(error)) from error
