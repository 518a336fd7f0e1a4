"""The address of a control socket: a path or, after `@`, a name in Linux's abstract namespace."""

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import contextmanager

from platforms.proc import short_path

_CREDENTIALS = struct.Struct("iII")


def is_abstract(address: str | os.PathLike[str]) -> bool:
    return os.fspath(address).startswith("@")


@contextmanager
def short_address(address: str | os.PathLike[str]) -> Iterator[str]:
    """A name for a socket that fits the kernel's 107 bytes, however long its path."""
    if is_abstract(address):
        yield f"\0{os.fspath(address)[1:]}"
        return
    with short_path(address) as path:
        yield path


def connect(link: socket.socket, address: str) -> None:
    with short_address(address) as short:
        link.connect(short)
    # Once a scheduler has gone, any user may take its abstract name.
    if is_abstract(address) and not is_own_user(link):
        raise ConnectionRefusedError


def is_own_user(link: socket.socket) -> bool:
    """Whether the process at the other end is this user's."""
    credentials = link.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return bool(_CREDENTIALS.unpack(credentials)[1] == os.geteuid())
