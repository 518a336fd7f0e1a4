"""The user's SSH settings for a host, as OpenSSH's own tools resolve them.

paramiko misreads both ssh_config (`Include`, `Match`) and known_hosts (wildcards, markers), so
`ssh -G` and `ssh-keygen -F` do the reading.
"""

from __future__ import annotations

import os
import pwd
import re
import shutil
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from platforms.transport.base import NeverConnected
from platforms.transport.local import run_briefly

CONNECT_TIMEOUT_SECONDS = 10
ALIVE_INTERVAL_SECONDS = 10
SSH_PORT = 22
OFF = ("", "no", "false", "none")
# Settings that only OpenSSH can honour. GSSAPIAuthentication is not among them, because
# distributions turn it on for everybody: Kerberos shows itself when keys are refused.
OPENSSH_ONLY = (
    "BindAddress",
    "BindInterface",
    "CertificateFile",
    "ControlPath",
    "DynamicForward",
    "ForwardAgent",
    "ForwardX11",
    "GSSAPIDelegateCredentials",
    "GSSAPIKeyExchange",
    "HostbasedAuthentication",
    "KnownHostsCommand",
    "LocalCommand",
    "LocalForward",
    "PKCS11Provider",
    "ProxyUseFdpass",
    "RemoteForward",
    "RevokedHostKeys",
    "SetEnv",
    "VerifyHostKeyDNS",
)


@dataclass(frozen=True, slots=True)
class KnownKey:
    # `@cert-authority`, `@revoked` or empty.
    marker: str
    kind: str
    base64: str
    file: str


@dataclass(frozen=True, slots=True)
class SshSettings:
    command: tuple[str, ...]
    host: str
    # By lower-case name; some settings have several values.
    values: Mapping[str, Sequence[str]]
    known_keys: tuple[KnownKey, ...] = ()

    def every(self, name: str) -> Sequence[str]:
        return self.values.get(name.lower(), ())

    def get(self, name: str) -> str:
        return next(iter(self.every(name)), "")

    def is_on(self, name: str) -> bool:
        return self.get(name) not in OFF

    def number(self, name: str, default: int) -> int:
        value = self.get(name)
        return (int(value) if value.isdecimal() else 0) or default

    @property
    def port(self) -> int:
        return self.number("Port", SSH_PORT)

    @property
    def connect_seconds(self) -> int:
        return self.number("ConnectTimeout", CONNECT_TIMEOUT_SECONDS)

    @property
    def alive_seconds(self) -> int:
        return self.number("ServerAliveInterval", ALIVE_INTERVAL_SECONDS)

    @property
    def silence_seconds(self) -> int:
        """For how long a host may say nothing before its link counts as broken."""
        return self.alive_seconds * (self.number("ServerAliveCountMax", 3) + 1)

    @property
    def known_as(self) -> str:
        """The host's name in known_hosts."""
        name = self.get("HostName")
        return self.get("HostKeyAlias") or (
            name if self.port == SSH_PORT else f"[{name}]:{self.port}"
        )

    @property
    def known_hosts_files(self) -> list[str]:
        # They come on one line, unquoted, so a space only separates before an absolute path.
        lines = (self.get("UserKnownHostsFile"), self.get("GlobalKnownHostsFile"))
        return [self.path(name) for line in lines for name in re.split(r" (?=[/~%])", line)]

    @property
    def proxy_command(self) -> list[str] | None:
        if self.is_on("ProxyCommand"):
            return ["/bin/sh", "-c", f"exec {self.expand(self.get('ProxyCommand'))}"]
        if not self.is_on("ProxyJump"):
            return None
        # As in OpenSSH, a second ssh makes the jump, under the jump host's own settings.
        earlier, _, last = self.expand(self.get("ProxyJump")).rpartition(",")
        return [
            self.command[0],
            *self._config_option(),
            *(["-J", earlier] if earlier else []),
            "-oBatchMode=yes",
            *["-W", f"[{self.get('HostName')}]:{self.port}"],
            last if last.startswith("ssh://") else f"ssh://{last}",
        ]

    def expand(self, text: str) -> str:
        """Fill in the tokens of ssh_config(5), which `ssh -G` leaves in most settings."""
        account = pwd.getpwuid(os.getuid())
        tokens = {
            "%": "%",
            "d": account.pw_dir,
            "h": self.get("HostName"),
            "i": str(account.pw_uid),
            "k": self.get("HostKeyAlias") or self.host,
            "L": socket.gethostname().partition(".")[0],
            "l": socket.gethostname(),
            "n": self.host,
            "p": str(self.port),
            "r": self.get("User"),
            "u": account.pw_name,
        }
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)

    def path(self, text: str) -> str:
        # OpenSSH takes the home folder from the account, never from $HOME.
        return os.path.expandvars(self.expand(re.sub("^~(?=/)", "%d", text)))

    def needs_openssh(self) -> bool:
        methods = self.get("PreferredAuthentications")
        learns_keys = self.get("StrictHostKeyChecking") in (*OFF, "accept-new")
        return (
            any(self.is_on(name) for name in OPENSSH_ONLY)
            or self.get("IdentityAgent") not in ("", "SSH_AUTH_SOCK")
            or self.get("AddressFamily") not in ("", "any")
            or self.get("PubkeyAuthentication") in ("false", "no")
            or (methods != "" and not methods.startswith("publickey"))
            or any(key.marker for key in self.known_keys)
            or (learns_keys and not self.known_keys)
        )

    def _config_option(self) -> list[str]:
        for index, word in enumerate(self.command):
            if word.startswith("-F"):
                return list(self.command[index : index + (2 if word == "-F" else 1)])
        return []


def is_wrapper(command: Sequence[str]) -> bool:
    """A site's own program may do anything, and need not understand OpenSSH's options."""
    if os.path.basename(command[0]) != "ssh":
        return True
    try:
        with open(shutil.which(command[0]) or command[0], "rb") as program:
            return program.read(2) == b"#!"
    except OSError:
        return False


async def resolve(command: Sequence[str], host: str) -> SshSettings:
    status, output, complaint = await run_briefly(host, [*command, "-G", host])
    values: dict[str, list[str]] = {}
    for line in output.splitlines():
        name, _, value = line.partition(" ")
        values.setdefault(name.lower(), []).append(value)
    if status != 0 or "hostname" not in values:
        raise NeverConnected(
            host,
            f"cannot read the SSH settings: {complaint or f'{command[0]} -G printed none'}",
            "correct the platform's `ssh command` or your SSH configuration",
        )
    settings = SshSettings(tuple(command), host, values)
    return replace(settings, known_keys=await _known_keys(settings))


async def _known_keys(settings: SshSettings) -> tuple[KnownKey, ...]:
    keys = []
    for path in filter(os.path.isfile, settings.known_hosts_files):
        search = ["ssh-keygen", "-F", settings.known_as, "-f", path]
        _, output, _ = await run_briefly(settings.host, search)
        for entry in re.finditer(r"^[ \t]*(?:(@\S+)\s+)?[^#\s]\S*\s+(\S+)\s+(\S+)", output, re.M):
            keys.append(KnownKey(entry[1] or "", entry[2], entry[3], path))
    return tuple(keys)
