"""Listening: on a port, or on a Unix socket that only the owner can reach."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import logging
import os
import signal
import socket
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import uvicorn

from workflow.base.errors import WeirError
from workflow.web import limits
from workflow.web.app import make_app

DEFAULT_PORT = 8710
# With no port given, as on a login node where colleagues have servers of their own.
_PORTS_TRIED = 50
_PARTING_SECONDS = 3


@contextmanager
def listening_on_port(address: str, port: int | None) -> Iterator[socket.socket]:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    ports = range(DEFAULT_PORT, DEFAULT_PORT + _PORTS_TRIED) if port is None else [port]
    for number in ports:
        try:
            listener = socket.create_server((address, number), family=family)
            break
        except (OSError, TypeError) as error:
            code = getattr(error, "errno", None)
            if code != errno.EADDRINUSE or number == ports[-1]:
                cause = os.strerror(code) if code and code > 0 else "there is no such address"
                hint = "\n  --port 0 takes a free one" if code == errno.EADDRINUSE else ""
                raise WeirError(
                    f"cannot listen on {address}, port {number}: {cause}{hint}"
                ) from None
    with listener:
        # asyncio sets this only on sockets that it has made itself.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


@contextmanager
def listening_on_file(path: Path) -> Iterator[socket.socket]:
    with socket.socket(socket.AF_UNIX) as listener:
        try:
            _remove_if_stale(path)
            listener.bind(str(path))
        except OSError as error:
            raise WeirError(f"cannot listen on {path}: {error.strerror or error}") from None
        try:
            # Nobody can connect before `listen`.
            path.chmod(0o600)
            listener.listen()
            yield listener
        finally:
            path.unlink(missing_ok=True)


def _remove_if_stale(path: Path) -> None:
    with suppress(FileNotFoundError), socket.socket(socket.AF_UNIX) as probe:
        if (
            stat.S_ISSOCK(path.lstat().st_mode)
            and probe.connect_ex(str(path)) == errno.ECONNREFUSED
        ):
            path.unlink()


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def serve(
    listener: socket.socket,
    base_path: str,
    names: Collection[str],
    proxies: Collection[str],
    tell: Callable[[str], None],
) -> None:
    """Until a signal. `names` are what the machine may be called, besides the usual."""
    _log_to(tell)
    host = socket.gethostname()
    config = uvicorn.Config(
        make_app(base_path, {"localhost", host, host.partition(".")[0], *names}, proxies),
        loop="asyncio",
        ws="websockets-sansio",
        ws_max_size=limits.MESSAGE_BYTES,
        # Only rows that have changed are sent, and each socket's compressor takes much memory.
        ws_per_message_deflate=False,
        # uvicorn refuses the connection that makes this many.
        limit_concurrency=limits.CONNECTIONS + 1,
        timeout_graceful_shutdown=_PARTING_SECONDS,
        # A download's ticket is in its path.
        access_log=False,
        log_config=None,
        proxy_headers=False,
        server_header=False,
    )
    # uvicorn raises the signal again once it has stopped, which would skip the caller's tidying.
    signal.signal(signal.SIGTERM, lambda *_: None)
    uvicorn.Server(config).run([listener])


def _log_to(tell: Callable[[str], None]) -> None:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            # A request that is still waiting when the server stops is no fault.
            if record.exc_info and record.exc_info[0] is asyncio.CancelledError:
                return
            with suppress(OSError):
                tell(self.format(record))

    logging.basicConfig(handlers=[Handler()], format="%(asctime)s %(message)s", force=True)
    logging.getLogger(__package__).setLevel(logging.INFO)
    # At lower levels it remarks on every client that misbehaves.
    logging.getLogger("uvicorn").setLevel(logging.ERROR)
