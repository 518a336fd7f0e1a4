"""A real sshd as a job host, with its own home folder and no Python on its PATH.

    with SshHost(tmp_path / "far", noisy=True, shell="tcsh") as host:
        site = f"[[far]]\\nhosts = {host.name}\\nssh command = {host.ssh_command}"
        host.link.cut()  # also cut_after, refuse, partition and heal: see Relay
        assert host.logins == 1

With `namespace=Namespace(cable=True)` the host lives there, and `link` is that namespace.
"""

import getpass
import os
import shlex
import subprocess
from pathlib import Path

from platforms.model import Platform
from tests.support.daemons import end, free_ports, spawn
from tests.support.needs import require
from tests.support.relay import Relay
from tests.support.waiting import wait_until

# Braces, digits, bytes that are not UTF-8, and no final newline.
NOISE = r"""/usr/bin/printf 'Welcome {"quota": 97}\n12345\n\377\376 no newline'"""


def make_key(path, kind="ed25519", passphrase=""):
    """Return the public key as `kind base64`."""
    command = [require("ssh-keygen"), "-q", "-t", kind, "-N", passphrase, "-f", str(path)]
    subprocess.run(command, check=True)
    return " ".join(Path(f"{path}.pub").read_text().split()[:2])


class SshHost:
    def __init__(
        self,
        folder,
        *,
        name="far",
        shell="bash",
        noisy=False,
        home=None,
        environment=None,
        server_options=(),
        namespace=None,
        launcher=(),
    ):
        """Hosts that are given the same `home` share their files. `launcher` starts sshd."""
        self._launcher = launcher
        self._sshd = require("sshd")
        self._shell = require(shell)
        self._noisy = noisy
        self._environment = environment or {}
        self._server_options = server_options
        self._namespace = namespace
        self.name = name
        self.folder = Path(folder)
        self.home = Path(home or self.folder / "home")
        self.config = self.folder / "ssh_config"
        self.known_hosts = self.folder / "known_hosts"
        self.identity = self.folder / "id"
        self.authorized_keys = self.folder / "authorized_keys"
        self.log = self.folder / "sshd.log"
        self.address = namespace.address if namespace else "127.0.0.1"
        self.ssh_command = shlex.join([require("ssh"), "-F", str(self.config), "-oBatchMode=yes"])

    def __enter__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self._furnish_home()
        self.host_key = make_key(self.folder / "host_key")
        self.authorized_keys.write_text(make_key(self.identity) + "\n")
        # Another test may take a port between its being chosen and bound.
        port = wait_until(self._try_to_listen, "a port for sshd")
        self.link = self._namespace or Relay(port)
        self.port = port if self._namespace else self.link.port
        self.known_as = f"[{self.address}]:{self.port}"
        self.known_hosts.write_text(f"{self.known_as} {self.host_key}\n")
        self.configure()
        return self

    def __exit__(self, *_):
        if not self._namespace:
            self.link.close()
        end(self._server)

    @property
    def pid(self):
        return self._server.pid

    @property
    def logins(self):
        return self.log.read_text().count("Accepted publickey")

    def configure(self, *options):
        """Write the client's settings. `options` are lines that override the usual ones."""
        lines = [
            f"Host {self.name}",
            *options,
            f"HostName {self.address}",
            f"Port {self.port}",
            f"User {getpass.getuser()}",
            f'IdentityFile "{self.identity}"',
            "IdentitiesOnly yes",
            f'UserKnownHostsFile "{self.known_hosts}"',
            "GlobalKnownHostsFile /dev/null",
            "ConnectTimeout 60",
        ]
        self.config.write_text("\n".join(lines) + "\n")

    def platform(self, transport="auto", job_runner="background", **settings):
        """Underscores in the names of `settings` stand for spaces."""
        settings = {
            "minimum_query_interval": 0.0,
            "ssh_command": self.ssh_command,
            "ssh_transport": transport,
            **settings,
        }
        spelt = {name.replace("_", " "): value for name, value in settings.items()}
        return Platform(self.name, (self.name,), self.name, job_runner, spelt)

    def _furnish_home(self):
        programs = self.folder / "bin"
        programs.mkdir()
        for name in os.listdir("/usr/bin"):
            if not name.startswith(("python", "pypy")):
                (programs / name).symlink_to(f"/usr/bin/{name}")
        self.home.mkdir(parents=True, exist_ok=True)
        noise = f"{NOISE}\n" if self._noisy else ""
        # /etc/profile has put the usual PATH back by then.
        profile = f"export PATH={shlex.quote(str(programs))}\n{noise}"
        (self.home / ".bash_profile").write_text(profile)
        (self.home / ".bashrc").write_text(noise)
        (self.home / ".tcshrc").write_text(noise)
        self._environment = {"HOME": self.home, "PATH": programs, **self._environment}

    def _try_to_listen(self):
        (port,) = free_ports(1)
        variables = " ".join(f'"{name}={value}"' for name, value in self._environment.items())
        lines = [
            *self._server_options,
            f"ListenAddress {self.address}:{port}",
            f'HostKey "{self.folder}/host_key"',
            f'AuthorizedKeysFile "{self.authorized_keys}"',
            "PidFile none",
            "UsePAM no",
            "StrictModes no",
            "PasswordAuthentication no",
            "KbdInteractiveAuthentication no",
            "PermitUserRC no",
            f"SetEnv {variables}",
            # The account decides the shell and the working directory, so both are put right here.
            f'ForceCommand cd && exec {self._shell} -c "$SSH_ORIGINAL_COMMAND"',
        ]
        config = self.folder / "sshd_config"
        config.write_text("\n".join(lines) + "\n")
        if os.geteuid() == 0:
            os.makedirs("/run/sshd", exist_ok=True)
        enter = self._namespace.enter if self._namespace else self._launcher
        self.log.write_text("")
        self._server = spawn([*enter, self._sshd, "-D", "-e", "-f", config], self.log)
        wait_until(
            lambda: "listening" in self.log.read_text() or self._server.poll() is not None, "sshd"
        )
        if self._server.poll() is None:
            return port
        assert "already in use" in self.log.read_text(), self.log.read_text()
        return None
