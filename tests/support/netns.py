"""A network namespace of a test's own: loopback only, or joined to this one by a cable.

with Namespace(cable=True) as far:
    subprocess.Popen([*far.enter, "server", far.address])
    far.partition()
    far.heal()
"""

import ipaddress
import os
import secrets
import signal
import subprocess
from contextlib import suppress

from tests.support.needs import require, require_root

# Set aside for tests of network equipment, so it is in nobody's way.
CABLE_ADDRESSES = ipaddress.ip_network("198.18.0.0/15")
DROP_EVERYTHING = """
table inet partition {
    chain arriving { type filter hook input priority 0; iifname != "lo" drop; }
    chain leaving { type filter hook output priority 0; oifname != "lo" drop; }
}
"""


class Namespace:
    def __init__(self, cable=False):
        require_root()
        self._ip = require("ip")
        self._cable = cable
        self.name = f"weir{secrets.token_hex(4)}"
        self.enter = [self._ip, "netns", "exec", self.name]
        self.address = "127.0.0.1"

    def __enter__(self):
        self._run(self._ip, "netns", "add", self.name)
        try:
            self.run(self._ip, "link", "set", "lo", "up")
            if self._cable:
                self._lay_cable()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for pid in self._run(self._ip, "netns", "pids", self.name).split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        if self._cable:
            subprocess.run([self._ip, "link", "delete", self.name], capture_output=True)
        self._run(self._ip, "netns", "delete", self.name)

    def run(self, *command, **options):
        return self._run(*self.enter, *command, **options)

    def add_address(self):
        """Some servers resolve no name while 127.0.0.1 is the only address."""
        self.address = str(CABLE_ADDRESSES[1])
        self.run(self._ip, "address", "add", f"{self.address}/32", "dev", "lo")

    def listens_on(self, port):
        return bool(self.run(require("ss"), "-Hltn", f"sport = :{port}"))

    def partition(self):
        """Drop every packet, telling neither end."""
        self.run(require("nft"), "-f", "-", input=DROP_EVERYTHING)

    def heal(self):
        self.run(require("nft"), "flush", "ruleset")

    def _lay_cable(self):
        ip, name = self._ip, self.name
        near = CABLE_ADDRESSES[4 * secrets.randbelow(CABLE_ADDRESSES.num_addresses // 4) + 1]
        self.address = str(near + 1)
        self._run(ip, "link", "add", name, "type", "veth", "peer", "name", "cable", "netns", name)
        self._run(ip, "address", "add", f"{near}/30", "dev", name)
        self._run(ip, "link", "set", name, "up")
        self.run(ip, "address", "add", f"{self.address}/30", "dev", "cable")
        self.run(ip, "link", "set", "cable", "up")

    @staticmethod
    def _run(*command, **options):
        done = subprocess.run(command, capture_output=True, text=True, **options)
        assert done.returncode == 0, f"{command}: {done.stderr}"
        return done.stdout
