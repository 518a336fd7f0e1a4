"""Find Cylc's runs, and tell whether one has a scheduler. Nothing here writes."""

from __future__ import annotations

import os
from pathlib import Path
from typing import NamedTuple

from workflow.rundir.paths import LATEST_RUN, RunDir, run_numbers
from workflow.rundir.root_name import CYLC_RUN


class CylcContact(NamedTuple):
    host: str
    pid: str

    @property
    def is_stale(self) -> bool:
        """Whether the scheduler is known to be dead. One on another host never is."""
        if not (self.pid.isdecimal() and _is_this_machine(self.host)):
            return False
        try:
            return b"cylc" not in Path(f"/proc/{self.pid}/cmdline").read_bytes()
        except OSError:
            return True


def _is_this_machine(host: str) -> bool:
    """Two clusters that share a home folder may each have a `login1`."""
    own = os.uname().nodename
    if host in ("localhost", own, own.partition(".")[0]):
        return True
    import socket

    return host.startswith(f"{own}.") and host == socket.getfqdn()


def cylc_root() -> Path:
    return Path.home() / CYLC_RUN


def cylc_run(workflow_id: str) -> RunDir | None:
    """`flow` and `flow/runN` mean the latest of Cylc's, where `runN` may lead to one of Weir's."""
    name = workflow_id.removesuffix(f"/{LATEST_RUN}")
    numbered = (f"{name}/run{number}" for number in reversed(run_numbers(cylc_root() / name)))
    runs = (RunDir(each, cylc_root() / each) for each in (name, *numbered))
    return next((run for run in runs if run.made_by_cylc), None)


def cylc_contact(run: RunDir) -> CylcContact | None:
    """What the contact file says, stale or not. None if there is no such file."""
    try:
        text = run.contact.read_text(errors="replace")
    except (FileNotFoundError, NotADirectoryError):
        return None
    fields = dict(line.partition("=")[::2] for line in text.splitlines())
    return CylcContact(fields.get("CYLC_WORKFLOW_HOST", "?"), fields.get("CYLC_WORKFLOW_PID", "?"))
