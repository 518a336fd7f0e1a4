"""Run the real `weir` command in a throwaway home folder and run root."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

from tests.support.waiting import wait_until
from workflow.rundir.contact import live_contact
from workflow.rundir.locate import find_run

# Every process that a test starts inherits this variable, so teardown can tell its own.
TAG = "TEST_SANDBOX"
# The first would hide a missing flush, and the second have every command compile its modules.
NOT_AS_USERS_HAVE_IT = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")


class Weir:
    """`weir("scan")` runs the command and requires exit status 0, or that given as `status`."""

    command = (sys.executable, "-m", "workflow")

    def __init__(self, folder):
        self.home = folder / "home"
        self.home.mkdir(parents=True, exist_ok=True)
        self.root = self.home / "weir-run"
        self.env = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("CYLC_", "WEIR_", "ROSE_")) and name not in NOT_AS_USERS_HAVE_IT
        }
        self.env |= {"HOME": str(self.home), "TZ": "UTC", TAG: str(self.home)}
        self.env["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), self.env["PATH"]])
        self._children = []

    def __call__(self, *arguments, status=0, input="", env=None, cwd=None, timeout=150):
        """Return the CompletedProcess. `status=None` accepts any exit status."""
        result = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.env | (env or {}),
            cwd=cwd or self.home,
            input=input,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
        said = f"weir {arguments} exited {result.returncode}\n{result.stdout}{result.stderr}"
        assert "Traceback (most recent call last)" not in result.stderr, said
        assert status is None or result.returncode == status, said
        return result

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def spawn(self, *arguments, env=None, **options):
        """Start a command without waiting for it, and return its Popen."""
        defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        child = subprocess.Popen(
            [*self.command, *map(str, arguments)],
            env=self.env | (env or {}),
            **(defaults | {"cwd": self.home, "start_new_session": True} | options),
        )
        self._children.append(child)
        return child

    def write(self, path, text):
        """Write dedented text to a path, which may be relative to the home folder."""
        path = self.home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def source(self, definition, name="flow", files=None):
        """Write, or rewrite, the source `~/cylc-src/<name>`, and return its folder."""
        folder = self.write(f"cylc-src/{name}/flow.cylc", definition).parent
        for relative, text in (files or {}).items():
            self.write(folder / relative, text)
        return folder

    def site(self, text):
        return self.write(".weir/global.cylc", text)

    def install(self, definition, name="flow", files=None):
        """Install a definition under the ID `name`, and return its RunDir."""
        source = self.source(definition, name, files)
        self("install", source, "--workflow-name", name, "--no-run-name")
        return self.run_dir(name)

    def start(self, definition, *play_arguments, name="flow", files=None):
        """Install a definition, play it in the background, and return its RunDir."""
        run = self.install(definition, name, files)
        self("play", name, *play_arguments)
        return run

    def run_dir(self, name="flow"):
        """The RunDir of an installed ID. The fixture gives this process the same home folder."""
        return find_run(name)

    def scheduler_pid(self, name="flow"):
        """None if the run has no live scheduler."""
        contact = live_contact(self.run_dir(name))
        return contact and contact.pid

    def wait_stopped(self, name="flow"):
        wait_until(lambda: not self.scheduler_pid(name), f"{name} to stop")

    def crash(self, name="flow"):
        """SIGKILL the scheduler, and wait until it is gone."""
        os.kill(self.scheduler_pid(name), signal.SIGKILL)
        self.wait_stopped(name)

    wait_until = staticmethod(wait_until)

    def close(self):
        """End the schedulers and jobs that this test started."""
        wait_until(lambda: not self._kill_own_processes(), "this test's processes to end")
        for child in self._children:
            with child:
                child.kill()

    def _kill_own_processes(self):
        tag = os.fsencode(f"{TAG}={self.home}")
        killed = []
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if tag in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                    os.kill(int(pid), signal.SIGKILL)
                    killed.append(pid)
        return killed
