"""Open a stream to a host by whichever transport serves it."""

from __future__ import annotations

import socket
from collections.abc import Sequence

from platforms.model import Platform
from platforms.transport.base import Stream
from platforms.transport.local import ProcessStream


def is_local(host: str) -> bool:
    """Only names count: an address such as 127.0.0.1 may stand for a forwarded port."""
    own_name = socket.gethostname()
    return host in ("localhost", "localhost.localdomain", own_name, own_name.partition(".")[0])


async def open_stream(platform: Platform, host: str, command: Sequence[str]) -> Stream:
    """Start `command`, whose words arrive unchanged whatever the login shell is.

    Raises NeverConnected.
    """
    if is_local(host):
        return await ProcessStream.start(host, command)
    from platforms.transport.ssh import open_ssh_stream

    return await open_ssh_stream(platform, host, command)
