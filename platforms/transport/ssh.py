"""Start a command over SSH: choose the transport, pace the login, and get past the login shell.

The login shell may be tcsh or fish and may print anything, so it is only ever given one fixed
line. That starts bash, which says that it is ready and then reads the real command from its
input. Until the mark arrives the command cannot have started: every failure is NeverConnected.
"""

from __future__ import annotations

import asyncio
import os
import shlex
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from platforms.model import Platform
from platforms.settings import PlatformSettings
from platforms.transport import openssh, remedies
from platforms.transport.base import Broken, NeverConnected, Stream
from platforms.transport.ssh_settings import SshSettings, is_wrapper, resolve

if TYPE_CHECKING:
    from platforms.transport.paramiko_stream import SharedLogin

# The mark is in two halves, so that a shell that echoes its commands does not print it.
# Over SSH, any bash at a lower SHLVL would read .bashrc again, and take on its traps and options.
LAUNCHER = (
    "exec bash --norc -c "
    """'printf %s @weir -ready@; SHLVL=2; read -r -d "" c && eval "exec $c"'"""
)
READY = b"@weir-ready@"
NOISE_KEPT_BYTES = 300
START_SECONDS = 120
# By default sshd starts to drop connections when 10 are waiting to log in.
LOGINS_AT_ONCE = 6

Route = tuple[tuple[str, ...], str]


@dataclass(slots=True)
class _Connections:
    """What the streams of one event loop share."""

    logins: dict[Route, SharedLogin] = field(default_factory=dict)
    needing_openssh: set[Route] = field(default_factory=set)
    # By the first server on the way, so that a dead one delays no other.
    login_slots: dict[str, asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(LOGINS_AT_ONCE))
    )


_by_loop: WeakKeyDictionary[asyncio.AbstractEventLoop, _Connections] = WeakKeyDictionary()


async def open_ssh_stream(platform: Platform, host: str, command: Sequence[str]) -> Stream:
    ssh = _ssh_command(platform, host)
    choice = platform.config.ssh_transport
    shared = _by_loop.setdefault(asyncio.get_running_loop(), _Connections())
    try:
        settings = None
        if choice == "paramiko" or not is_wrapper(ssh):
            async with asyncio.timeout(START_SECONDS):
                settings = await resolve(ssh, host)
        async with (
            shared.login_slots[_first_server(host, settings)],
            asyncio.timeout(START_SECONDS),
        ):
            stream = await _open(shared, ssh, host, settings, choice)
            try:
                await _launch(stream, command, ssh, settings.known_as if settings else host)
            except BaseException:
                await stream.close()
                raise
            return stream
    except TimeoutError:
        problem = f"no shell had started after {START_SECONDS} s"
        raise NeverConnected(host, problem, remedies.try_by_hand(ssh, host)) from None


def _ssh_command(platform: Platform, host: str) -> tuple[str, ...]:
    if not host or host.startswith("-") or not host.isprintable():
        raise NeverConnected(repr(host), "not a host name", "correct the platform's `hosts`")
    try:
        return tuple(
            shlex.split(platform.config.ssh_command.strip() or PlatformSettings().ssh_command)
        )
    except ValueError as error:
        raise NeverConnected(
            host, f"cannot read `ssh command`: {error}", f'correct it in platform "{platform.name}"'
        ) from None


def _first_server(host: str, settings: SshSettings | None) -> str:
    if settings is None:
        return host
    jump = settings.get("ProxyJump").partition(",")[0]
    return jump or f"{settings.get('HostName')}:{settings.port}"


async def _open(
    shared: _Connections,
    ssh: tuple[str, ...],
    host: str,
    settings: SshSettings | None,
    choice: str,
) -> Stream:
    if settings is None:
        return await openssh.OpenSshStream.start(host, [*ssh, host, LAUNCHER])
    route = (ssh, host)
    suits_paramiko = not (settings.needs_openssh() or route in shared.needing_openssh)
    if choice == "paramiko" or (choice == "auto" and suits_paramiko):
        # The import takes 150 ms, which the loop cannot spare.
        await asyncio.to_thread(import_module, "platforms.transport.paramiko_stream")
        from platforms.transport.paramiko_login import NeedsOpenSsh
        from platforms.transport.paramiko_stream import SharedLogin

        try:
            return await shared.logins.setdefault(route, SharedLogin()).open(settings, LAUNCHER)
        except NeedsOpenSsh:
            if choice == "paramiko":
                raise
            shared.needing_openssh.add(route)
    options = openssh.unattended_options(settings)
    return await openssh.OpenSshStream.start(host, [*ssh, *options, host, LAUNCHER])


async def _launch(
    stream: Stream, command: Sequence[str], ssh: Sequence[str], known_as: str
) -> None:
    noise = b""
    problem = "the login ended before bash started"
    try:
        while data := await stream.read():
            if READY in noise + data:
                await stream.write(os.fsencode(shlex.join(command)) + b"\0")
                return
            noise = (noise + data)[-NOISE_KEPT_BYTES:]
        await stream.wait()
    except Broken:
        problem = "cannot log in"
    said = stream.stderr_tail or noise.decode(errors="replace").strip()
    if diagnosis := openssh.diagnose(ssh, stream.host, known_as, said):
        raise NeverConnected(stream.host, *diagnosis)
    last_words = " ".join(said.splitlines()[-3:])
    problem += f" ({last_words})" if last_words else ""
    raise NeverConnected(stream.host, problem, remedies.try_by_hand(ssh, stream.host))
