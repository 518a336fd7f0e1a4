"""Stream the output of a site's `out tailer` or `err tailer`, which may never end."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator

from platforms.hosts.interface import HostError
from platforms.hosts.link import bash_command
from platforms.model import Platform
from platforms.transport.base import TransportError
from platforms.transport.connect import open_stream

# The marker ends the login profile's noise. The guard ends the command when the connection does,
# which the command would not notice until it next wrote.
_SUPERVISOR = """\
set +p; export -n SHELLOPTS BASHOPTS
printf %s "$1"
exec 3<&0 4>&2 2>/dev/null
set -m
(eval "$2") </dev/null 2>&4 &
work=$!
{ read -r -u 3; kill -- "-$work"; } >/dev/null 4>&- &
guard=$!
set +m
wait "$work"
status=$?
kill "$guard"
exit "$status"
"""


async def stream_output(platform: Platform, host: str, code: str) -> AsyncGenerator[bytes, None]:
    """Raises HostError if the command fails. Closing the generator ends it."""
    marker = f"weir-{os.urandom(6).hex()}:".encode()
    command = bash_command(platform, host, _SUPERVISOR, "weir-tailer", marker.decode(), code)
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
