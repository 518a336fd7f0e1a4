"""A real Nomad agent, in a network namespace that has only loopback.

Left to itself, Nomad asks cloud metadata addresses, Consul and its makers' update service.
"""

import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

from tests.support.daemons import end, spawn
from tests.support.needs import require
from tests.support.netns import Namespace
from tests.support.waiting import wait_until

CONFIG = """\
disable_update_check = true
log_level = "warn"
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
client {
  network_interface = "lo"
  cpu_total_compute = 4000
  memory_total_mb = 4000
  meta { bigmem = "yes" }
  options = {
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}
"""


class NomadAgent:
    """Run its commands through `enter`, with `environment`."""

    def __enter__(self):
        self._nomad = require("nomad")
        with ExitStack() as cleanup:
            # Not under pytest's folder, whose names are too long for a socket.
            folder = Path(tempfile.mkdtemp(prefix="nomad-"))
            cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            self.enter = cleanup.enter_context(Namespace()).enter
            self.environment = {"PATH": os.environ["PATH"], "CHECKPOINT_DISABLE": "1"}
            (folder / "agent.hcl").write_text(CONFIG)
            command = [*self.enter, self._nomad, "agent", "-dev", f"-config={folder}/agent.hcl"]
            self._log = folder / "agent.log"
            environment = {**self.environment, "TMPDIR": str(folder)}
            self._agent = spawn(command, self._log, env=environment)
            cleanup.callback(end, self._agent)
            wait_until(self._is_ready, "Nomad's node")
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    def run(self, *arguments):
        command = [*self.enter, self._nomad, *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True).stdout

    def _is_ready(self):
        assert self._agent.poll() is None, self._log.read_text()
        return "ready" in self.run("node", "status")
