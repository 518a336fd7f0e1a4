"""Two login nodes that share a home folder and reach each other over SSH.

The first is this machine. The second has a host name and a boot ID of its own, and shares process
IDs with it, so that a test can signal what runs there.
"""

import copy
import shlex
import socket
import uuid
from contextlib import ExitStack
from pathlib import Path

from tests.support.cli import TAG
from tests.support.needs import require, require_root
from tests.support.sshd import SshHost

FIRST, SECOND = socket.gethostname(), "login2"
_BECOME = f'hostname {SECOND} && mount --bind "$0" /proc/sys/kernel/random/boot_id && exec "$@"'


class LoginNodes(ExitStack):
    """`first` and `second` run commands there, as the `weir` fixture does."""

    def __init__(self, weir, folder):
        super().__init__()
        require_root()
        self._boot = weir.write(folder / "boot", f"{uuid.uuid4()}\n")
        become = [require("unshare"), "--uts", "--mount", "bash", "-c", _BECOME, self._boot]
        shared = {"home": weir.home, "environment": {TAG: weir.home}, "noisy": True}
        self.hosts = {
            name: self.enter_context(SshHost(folder / name, name=name, launcher=how, **shared))
            for name, how in ((FIRST, ()), (SECOND, become))
        }
        self.callback(weir.close)
        texts = (host.config.read_text() for host in self.hosts.values())
        # No other name may lead anywhere.
        config = weir.write(
            folder / "config", "".join(texts) + "Host *.invalid\nProxyCommand false\n"
        )
        self.ssh_command = shlex.join([require("ssh"), "-F", str(config), "-oBatchMode=yes"])
        self.enter_second = (require("nsenter"), f"-t{self.hosts[SECOND].pid}", "-u", "-m", "-w")
        self.first, self.second = weir, copy.copy(weir)
        self.second.command = (*self.enter_second, *weir.command)
        self.site()

    def site(self, run_hosts="", more=""):
        text = f"""
[scheduler]
[[run hosts]]
process check timeout = PT2M
{run_hosts}
[platforms]
[[localhost]]
ssh command = {self.ssh_command}
ssh transport = openssh
{more}
"""
        self.first.write("site.new", text).replace(self._site_file())

    def reboot_second(self):
        """It only gets a new boot ID; the test ends what ran there."""
        self._boot.write_text(f"{uuid.uuid4()}\n")

    def _site_file(self):
        path = Path(self.first.home, ".weir/global.cylc")
        path.parent.mkdir(exist_ok=True)
        return path
