"""A datagram socket per scheduler: others ring it to wake that scheduler, or to see that it lives.

The kernel closes the socket however its process ends, so no process id can mislead.
"""

from __future__ import annotations

import hashlib
import os
import socket
from contextlib import suppress
from pathlib import Path

from platforms.proc import short_path


def _name(run: str) -> str:
    return hashlib.sha256(os.fsencode(run)).hexdigest()[:24] + ".bell"


def _new_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)


class Bell:
    def __init__(self, folder: Path, run: str) -> None:
        remove(folder, run)
        self._socket = _new_socket()
        try:
            with short_path(folder / _name(run)) as address:
                self._socket.bind(address)
        except OSError:
            self._socket.close()
            raise

    def fileno(self) -> int:
        return self._socket.fileno()

    def silence(self) -> bool:
        """Whether it had been rung."""
        rung = False
        with suppress(BlockingIOError):
            while self._socket.recv(1):
                rung = True
        return rung

    def close(self) -> None:
        self._socket.close()


def ring(folder: Path, run: str) -> None:
    # A full socket has been rung already, and a dead one has nobody to wake.
    quiet = suppress(BlockingIOError, ConnectionRefusedError, FileNotFoundError)
    with _new_socket() as caller, short_path(folder / _name(run)) as address, quiet:
        caller.sendto(b"!", address)


def is_alive(folder: Path, run: str) -> bool:
    with _new_socket() as caller, short_path(folder / _name(run)) as address:
        try:
            caller.connect(address)
        except (ConnectionRefusedError, FileNotFoundError):
            return False
    return True


def remove(folder: Path, run: str) -> None:
    (folder / _name(run)).unlink(missing_ok=True)
