"""One paramiko connection: the socket or proxy, the host's key, the user's keys, and liveness.

Everything here blocks, except `disconnect`, and is called from worker threads.
"""

from __future__ import annotations

import logging
import os
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, suppress
from fnmatch import fnmatchcase

import paramiko
from paramiko.ssh_exception import IncompatiblePeer

from platforms.transport import remedies
from platforms.transport.base import STDERR_TAIL_BYTES, NeverConnected
from platforms.transport.ssh_settings import SshSettings

LINK_ERRORS = (paramiko.SSHException, OSError, EOFError)
HANDSHAKE_SECONDS = 60

# paramiko logs a traceback for each lost link, which the errors here already describe.
logging.getLogger("paramiko").addHandler(logging.NullHandler())
logging.getLogger("paramiko").propagate = False


class NeedsOpenSsh(NeverConnected):
    """OpenSSH, which has more ways to log in, may yet succeed."""


class _TimedSocket(socket.socket):
    heard_at = 0.0
    # Until a session starts, sshd holds each small message back until its last is acknowledged.
    acknowledges_at_once = False

    def recv(self, size: int, flags: int = 0, /) -> bytes:
        data = super().recv(size, flags)
        self.heard_at = time.monotonic()
        if self.acknowledges_at_once:
            self.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
        return data


class Login:
    def __init__(self, settings: SshSettings) -> None:
        self.settings = settings
        self.failure_reason = "the SSH connection was lost"
        self._disconnected = threading.Event()
        self._socket: _TimedSocket | None = None
        self._proxy: subprocess.Popen[bytes] | None = None
        self._transport: paramiko.Transport | None = None

    @property
    def alive(self) -> bool:
        connected = self._transport is not None and self._transport.is_active()
        return connected and not self._disconnected.is_set()

    def connect(self) -> None:
        """Raises NeverConnected."""
        with tempfile.TemporaryFile() as proxy_stderr:
            try:
                self._socket = self._open_socket(proxy_stderr.fileno())
                transport = self._transport = paramiko.Transport(self._socket)
                self._agree_on_keys(transport)
                self._authenticate(transport)
            except BaseException as error:
                self._dispose()
                # Python refuses a name such as `a..b` before it looks it up.
                if not isinstance(error, (*LINK_ERRORS, UnicodeError)):
                    raise
                proxy_stderr.seek(0)
                said = proxy_stderr.read(STDERR_TAIL_BYTES).decode(errors="replace")
                raise self._failure(error, " ".join(said.splitlines()[-3:])) from error
        threading.Thread(target=self._send_keepalives, args=(transport,), daemon=True).start()
        threading.Thread(target=self._watch, args=(transport, self._socket), daemon=True).start()

    def start(self, command: str) -> paramiko.Channel:
        """Raises one of LINK_ERRORS."""
        assert self._transport is not None and self._socket is not None
        channel = self._transport.open_session(timeout=HANDSHAKE_SECONDS)
        for name, value in os.environ.items():
            if any(fnmatchcase(name, pattern) for pattern in self.settings.every("SendEnv")):
                channel.set_environment_variable(name, os.fsencode(value))
        channel.exec_command(command)
        self._socket.acknowledges_at_once = False
        return channel

    def disconnect(self) -> None:
        """End the connection from any thread, which wakes every call that is blocked on it."""
        self._disconnected.set()
        if self._socket is not None:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _open_socket(self, proxy_stderr: int) -> _TimedSocket:
        settings = self.settings
        if proxy := settings.proxy_command:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                end = theirs.fileno()
                self._proxy = subprocess.Popen(
                    proxy, stdin=end, stdout=end, stderr=proxy_stderr, start_new_session=True
                )
                return _TimedSocket(fileno=ours.detach())
        address = (settings.get("HostName"), settings.port)
        with socket.create_connection(address, settings.connect_seconds) as direct:
            # Without it each small message waits 40 ms for an acknowledgement.
            direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            limit_ms = settings.silence_seconds * 1000
            direct.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, limit_ms)
            link = _TimedSocket(fileno=direct.detach())
        link.acknowledges_at_once = True
        return link

    def _agree_on_keys(self, transport: paramiko.Transport) -> None:
        settings = self.settings
        offer = transport.get_security_options()
        offer.ciphers = self._allowed("Ciphers", offer.ciphers)
        offer.digests = self._allowed("MACs", offer.digests)
        offer.kex = self._allowed("KexAlgorithms", offer.kex)
        # A host has several keys: ask for one of a kind that is on record.
        known = {key.kind for key in settings.known_keys if not key.marker}
        offer.key_types = sorted(
            self._allowed("HostKeyAlgorithms", offer.key_types),
            key=lambda kind: ("ssh-rsa" if kind.startswith("rsa-") else kind) not in known,
        )
        transport.use_compression(settings.is_on("Compression"))
        transport.banner_timeout = settings.connect_seconds
        transport.handshake_timeout = transport.auth_timeout = HANDSHAKE_SECONDS
        transport.start_client(timeout=HANDSHAKE_SECONDS)
        self._check_host_key(transport.get_remote_server_key())

    def _allowed(self, setting: str, supported: Iterable[str]) -> list[str]:
        return [name for name in self.settings.get(setting).split(",") if name in supported]

    def _check_host_key(self, key: paramiko.PKey) -> None:
        settings, host = self.settings, self.settings.host
        markers = {
            known.marker for known in settings.known_keys if known.base64 == key.get_base64()
        }
        subject = f"its host key ({key.get_name()} {key.fingerprint})"
        if "@revoked" in markers:
            raise NeverConnected(host, f"{subject} is revoked", "tell the host's administrators")
        if "" in markers:
            return
        if files := [known.file for known in settings.known_keys if not known.marker]:
            # OpenSSH too is content with a changed key only under this setting.
            strict = settings.is_on("StrictHostKeyChecking")
            refusal = NeverConnected if strict else NeedsOpenSsh
            remedy = remedies.changed_key(settings.known_as, files[0])
            raise refusal(host, f"{subject} has changed", remedy)
        remedy = remedies.unknown_key(settings.command, host)
        if any(known.marker == "@cert-authority" for known in settings.known_keys):
            remedy = "host certificates need `ssh transport = openssh`"
        raise NeverConnected(host, f"{subject} is unknown", remedy)

    def _authenticate(self, transport: paramiko.Transport) -> None:
        settings = self.settings
        user = settings.get("User")
        with closing(self._user_keys()) as keys:
            for refused_before, key in enumerate(keys):
                with suppress(*LINK_ERRORS):
                    transport.auth_publickey(user, key)
                if transport.is_authenticated():
                    return
                # paramiko reports a lost link as a refusal. A server also hangs up after several.
                if not transport.is_active():
                    if not refused_before:
                        raise EOFError("the connection ended during the login")
                    break
        raise NeedsOpenSsh(
            settings.host,
            f"the login was refused for {user}",
            remedies.refused_login(settings.command, settings.host),
        )

    def _user_keys(self) -> Generator[paramiko.PKey, None, None]:
        """In OpenSSH's order: named keys in the agent, the agent's others, then key files."""
        paths = [self.settings.path(name) for name in self.settings.every("IdentityFile")]
        named = set(_public_key_words(paths))
        offered = set()
        with suppress(*LINK_ERRORS), closing(paramiko.Agent()) as agent:
            for held in sorted(agent.get_keys(), key=lambda key: key.get_base64() not in named):
                if held.get_base64() in named or not self.settings.is_on("IdentitiesOnly"):
                    offered.add(held.get_base64())
                    yield held
        for path in paths:
            try:
                key = paramiko.PKey.from_path(path)
            except Exception:
                # Missing, locked by a passphrase, or on a token: the errors are of many types.
                continue
            if key.get_base64() not in offered:
                yield key

    def _failure(self, error: BaseException, proxy_said: str) -> NeverConnected:
        settings = self.settings
        kind = NeedsOpenSsh if isinstance(error, IncompatiblePeer) else NeverConnected
        cause = proxy_said or str(error) or "the connection was closed"
        return kind(
            settings.host,
            f"cannot connect to {settings.get('HostName')} port {settings.port} ({cause})",
            remedies.try_by_hand(settings.command, settings.host),
        )

    def _send_keepalives(self, transport: paramiko.Transport) -> None:
        """paramiko's own keepalive asks for no answer, so it cannot find a silent host."""
        with suppress(*LINK_ERRORS):
            while not self._disconnected.wait(self.settings.alive_seconds):
                transport.global_request("keepalive@openssh.com", wait=True)

    def _watch(self, transport: paramiko.Transport, link: _TimedSocket) -> None:
        # Rounds are counted, not time, so that a pause of this process is not the host's silence.
        interval, silent, heard_at = self.settings.alive_seconds, 0, link.heard_at
        while not self._disconnected.wait(interval) and transport.is_active():
            silent = silent + interval if link.heard_at == heard_at else 0
            heard_at = link.heard_at
            if silent >= self.settings.silence_seconds:
                self.failure_reason = f"the host has not answered for {silent} s"
                break
        self._dispose()

    def _dispose(self) -> None:
        self.disconnect()
        if self._transport is not None:
            self._transport.close()
        if self._socket is not None:
            self._socket.close()
        if self._proxy is not None:
            self._proxy.kill()
            self._proxy.wait()


def _public_key_words(paths: list[str]) -> Iterator[str]:
    for path in paths:
        public = path if path.endswith(".pub") else f"{path}.pub"
        with suppress(OSError), open(public, errors="replace") as file:
            yield from file.read().split()
