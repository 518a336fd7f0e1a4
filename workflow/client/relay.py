"""Reach a scheduler on another login node, by running this module there over SSH.

The far end reads the socket's path from its input, prints a marker, and then copies bytes both
ways. Whatever the login prints before the marker is skipped.
"""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import socket
import subprocess
import sys
import tempfile
import threading

from workflow.client.errors import Disconnected, NotRunning
from workflow.protocol import address
from workflow.rundir.contact import Contact
from workflow.rundir.paths import RunDir

_MARKER = b"\nweir-relay:"
_CONNECTED, _NO_SCHEDULER = b"+", b"-"


def open_relay(run: RunDir, contact: Contact, timeout: float | None) -> socket.socket:
    """A socket whose other end is the input and output of `ssh`, which ends when it is closed."""
    near, far = socket.socketpair()
    near.settimeout(timeout)
    with far, tempfile.TemporaryFile() as complaints:
        try:
            end = far.fileno()
            ssh = subprocess.Popen(_command(contact.host), stdin=end, stdout=end, stderr=complaints)
            far.close()
            threading.Thread(target=ssh.wait, daemon=True).start()
            try:
                near.sendall(json.dumps(contact.socket).encode() + b"\n", socket.MSG_NOSIGNAL)
                verdict = _read_verdict(near)
            except BaseException:
                ssh.terminate()
                raise
        except (OSError, EOFError) as error:
            near.close()
            complaints.seek(0)
            said = complaints.read(4000).decode(errors="replace").strip() or str(error)
            raise Disconnected(
                f"{run.id} runs on {contact.host}, which cannot be reached over SSH: {said}"
            ) from None
    if verdict != _CONNECTED:
        near.close()
        raise NotRunning(run)
    return near


def _command(host: str) -> list[str]:
    from workflow.definition.site import load_site

    if host.startswith("-"):
        raise OSError("that is no host name")
    ssh = shlex.split(load_site().platform("localhost").config.ssh_command)
    return [*ssh, host, shlex.join([sys.executable, "-P", "-m", __name__])]


def _read_verdict(link: socket.socket) -> bytes:
    # Nothing follows the verdict until a request is sent, so this cannot read too far.
    seen = b""
    while not (verdict := seen.partition(_MARKER)[2]):
        if not (chunk := link.recv(4096)):
            raise EOFError("the login ended early")
        seen = seen[-len(_MARKER) :] + chunk
    return verdict


def _serve() -> None:
    source, sink = open(0, "rb"), open(1, "wb")  # noqa: SIM115
    link = socket.socket(socket.AF_UNIX)
    try:
        address.connect(link, json.loads(source.readline()))
    except OSError:
        os.write(1, _MARKER + _NO_SCHEDULER)
        return
    os.write(1, _MARKER + _CONNECTED)

    def forward_requests() -> None:
        with contextlib.suppress(OSError):
            for line in source:
                link.sendall(line)
        os._exit(0)

    threading.Thread(target=forward_requests, daemon=True).start()
    with contextlib.suppress(OSError):
        while chunk := link.recv(1 << 18):
            sink.write(chunk)
            sink.flush()
    # The other thread holds the input's lock, on which a normal exit would wait.
    os._exit(0)


if __name__ == "__main__":
    _serve()
