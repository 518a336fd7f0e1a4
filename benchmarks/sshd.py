"""A real sshd on loopback, as a job host with a home folder of its own."""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.engines import Engine
from benchmarks.timing import Failure, until

PLATFORM = "far"


def find_sshd() -> str | None:
    return shutil.which("sshd", path=f"{os.environ.get('PATH', os.defpath)}:/usr/sbin")


@contextmanager
def job_host(engine: Engine) -> Iterator[int]:
    """Give the engine the platform `far`. Yields the server's process ID."""
    sshd = find_sshd()
    if sshd is None:
        raise Failure("sshd is not installed")
    folder = Path(tempfile.mkdtemp(prefix="far", dir=engine.home))
    home, log = folder / "home", folder / "log"
    home.mkdir()
    if engine.profile:
        (home / ".bash_profile").write_text(engine.profile)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    _write_settings(folder, port)
    engine.set_site(
        f"[platforms]\n[[{PLATFORM}]]\nhosts = {PLATFORM}\n"
        f"ssh command = ssh -F {folder}/ssh_config -oBatchMode=yes\n"
    )
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    log.touch()
    with subprocess.Popen([sshd, "-D", "-f", folder / "sshd_config", "-E", log]) as server:
        try:
            until(lambda: "listening" in log.read_text() or server.poll() is not None, "sshd")
            if server.poll() is not None:
                raise Failure(f"sshd did not start: {log.read_text()}")
            yield server.pid
        finally:
            server.terminate()
            engine.set_site("")


def _write_settings(folder: Path, port: int) -> None:
    for key in ("host_key", "id"):
        subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", folder / key], check=True)
    host_key = (folder / "host_key.pub").read_text()
    (folder / "known_hosts").write_text(f"[127.0.0.1]:{port} {host_key}")
    (folder / "ssh_config").write_text(
        f"""Host {PLATFORM}
        HostName 127.0.0.1
        Port {port}
        IdentityFile {folder}/id
        IdentitiesOnly yes
        UserKnownHostsFile {folder}/known_hosts
        GlobalKnownHostsFile /dev/null
        """
    )
    (folder / "sshd_config").write_text(
        f"""ListenAddress 127.0.0.1:{port}
        HostKey {folder}/host_key
        AuthorizedKeysFile {folder}/id.pub
        PidFile none
        UsePAM no
        StrictModes no
        PasswordAuthentication no
        KbdInteractiveAuthentication no
        PermitUserRC no
        SetEnv HOME={folder}/home
        ForceCommand cd && eval "$SSH_ORIGINAL_COMMAND"
        """
    )
