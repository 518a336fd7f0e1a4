"""The contact file, which says where a run's scheduler is."""

from __future__ import annotations

import os
import pwd
from typing import NamedTuple

from platforms import proc
from workflow import CYLC_VERSION
from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir

# In the order of Contact's fields. The first two are Cylc's, for scripts that read them.
_KEYS = ("CYLC_WORKFLOW_HOST", "CYLC_WORKFLOW_PID", "WEIR_STARTED", "WEIR_BOOT", "WEIR_SOCKET")


class Contact(NamedTuple):
    host: str
    pid: int
    # In clock ticks since boot: tells the scheduler from a later process with its id.
    started: str
    boot: str
    # A path or, after `@`, a name in Linux's abstract namespace.
    socket: str

    @property
    def is_local(self) -> bool:
        return self.host == this_host()

    @property
    def is_stale(self) -> bool:
        """Whether the scheduler is known to be dead. One on another host never is."""
        if not self.is_local:
            return False
        return self.boot != proc.boot_id() or process_start(self.pid) != self.started

    def to_bytes(self, run: RunDir) -> bytes:
        lines = [f"{key}={value}\n" for key, value in zip(_KEYS, self, strict=True)]
        lines += [f"CYLC_VERSION={CYLC_VERSION}\n", f"CYLC_WORKFLOW_OWNER={this_user()}\n"]
        return os.fsencode(f"CYLC_WORKFLOW_ID={run.id}\n" + "".join(lines))


def own_contact(socket: str) -> Contact:
    pid = os.getpid()
    return Contact(this_host(), pid, process_start(pid) or "", proc.boot_id(), socket)


def read_contact(run: RunDir) -> Contact | None:
    """What the contact file says, stale or not. None if there is no such file."""
    try:
        text = os.fsdecode(run.contact.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
    except PermissionError:
        run.refuse_if_private()
        raise
    fields = dict(line.partition("=")[::2] for line in text.split("\n"))
    try:
        host, pid, started, boot, socket = (fields[key] for key in _KEYS)
        return Contact(host, int(pid), started, boot, socket)
    except (KeyError, ValueError):
        run.refuse_if_made_by_cylc()
        raise WeirError(
            f"{run.contact} is damaged\n  delete it if no scheduler is running {run.id}"
        ) from None


def live_contact(run: RunDir) -> Contact | None:
    """The run's scheduler, unless there is none or it is known to be dead."""
    contact = read_contact(run)
    return None if contact is None or contact.is_stale else contact


def this_host() -> str:
    return os.uname().nodename


def this_user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def process_start(pid: int) -> str | None:
    """When a process started. None if it has ended, even if its parent has not yet noticed."""
    found = proc.stat(pid)
    return found.start_ticks if found and found.alive else None
