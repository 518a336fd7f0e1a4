"""One scheduler per run, and how clients find it.

A kernel lock settles races on one machine. Locks on a network file system may hold no further,
so the scheduler also creates the contact file exclusively. Only the machine named in that file
can tell that its scheduler has died, so only that machine ever replaces it.
"""

from __future__ import annotations

import errno
import fcntl
import os
from pathlib import Path
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir

# In the order of Contact's fields. The first two are Cylc's, for scripts that read them.
_KEYS = ("CYLC_WORKFLOW_HOST", "CYLC_WORKFLOW_PID", "WEIR_STARTED", "WEIR_BOOT", "WEIR_SOCKET")


class AlreadyRunning(WeirError):
    """Another scheduler has the run. `contact` is None if it cannot be read yet."""

    def __init__(self, run: RunDir, contact: Contact | None) -> None:
        self.contact = contact
        if contact is None:
            message = f"{run.id} is being started or cleaned by another process; try again shortly"
        else:
            message = f"{run.id} is already running, as process {contact.pid} on {contact.host}"
            if not contact.is_local:
                message += (
                    f"\n  if that scheduler has died, repeat this command on {contact.host};"
                    f"\n  if that host is gone for good, delete {run.contact}"
                )
        super().__init__(message)


class Contact(NamedTuple):
    host: str
    pid: int
    # In clock ticks since boot: tells the scheduler from a later process with its id.
    started: str
    boot: str
    socket: str

    @property
    def is_local(self) -> bool:
        return self.host == this_host()

    @property
    def is_stale(self) -> bool:
        """Whether the scheduler is known to be dead. One on another host never is."""
        if not self.is_local:
            return False
        return self.boot != _boot_id() or process_start(self.pid) != self.started


class Ownership:
    """This process's hold on a run, until `release` or the end of a `with` block."""

    def __init__(self, run: RunDir, contact: Contact, lock: int) -> None:
        self.run = run
        self.contact = contact
        self._lock: int | None = lock

    def release(self) -> None:
        if self._lock is None:
            return
        try:
            if read_contact(self.run) == self.contact:
                self.run.contact.unlink()
        finally:
            os.close(self._lock)
            self._lock = None

    def __enter__(self) -> Ownership:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()


def acquire(run: RunDir, socket: str | Path | None = None) -> Ownership:
    """Take the run for this process (so after any fork), or raise AlreadyRunning."""
    run.create()
    return lock_run(run, socket)


def lock_run(run: RunDir, socket: str | Path | None = None) -> Ownership:
    """`acquire`, for a run that has its private folder, without making any other."""
    # Before opening the lock: closing any descriptor of it would drop this process's own hold.
    if holder := live_contact(run):
        raise AlreadyRunning(run, holder)
    pid = os.getpid()
    mine = Contact(
        this_host(), pid, process_start(pid) or "", _boot_id(), str(socket or run.socket)
    )
    lock = os.open(run.lock, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        _lock(run, lock)
        if (previous := read_contact(run)) and previous.is_stale:
            run.contact.unlink()
        _publish(run, mine)
    except BaseException:
        os.close(lock)
        raise
    return Ownership(run, mine, lock)


def read_contact(run: RunDir) -> Contact | None:
    """What the contact file says, stale or not. None if there is no such file."""
    try:
        text = os.fsdecode(run.contact.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return None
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


def process_start(pid: int) -> str | None:
    """When a process started. None if it has ended, even if its parent has not yet noticed."""
    try:
        status = Path(f"/proc/{pid}/stat").read_bytes()
    except (FileNotFoundError, ProcessLookupError):
        return None
    # The command's name, in brackets, may itself hold spaces and brackets.
    fields = status.rpartition(b")")[2].split()
    return None if not fields or fields[0] in (b"Z", b"X") else fields[19].decode()


def _boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def _lock(run: RunDir, descriptor: int) -> None:
    # Unlike flock, this lock is not passed to forked children, which may outlive the scheduler.
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            raise AlreadyRunning(run, live_contact(run)) from None
        # Some cluster file systems are mounted without locks; the contact file still guards.
        if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
            raise


def _publish(run: RunDir, contact: Contact) -> None:
    """Create the file whole and exclusively. The server decides a link, whatever is cached here."""
    lines = [f"{key}={value}\n" for key, value in zip(_KEYS, contact, strict=True)]
    draft = run.service / f"contact.{contact.host}.{contact.pid}"
    try:
        with open(draft, "wb") as file:
            file.write(os.fsencode(f"CYLC_WORKFLOW_ID={run.id}\n" + "".join(lines)))
            file.flush()
            os.fsync(file.fileno())
        os.link(draft, run.contact)
    except FileExistsError:
        # NFS can repeat a link whose reply was lost, and then reports our own file.
        if draft.stat().st_nlink != 2:
            raise AlreadyRunning(run, read_contact(run)) from None
    finally:
        draft.unlink(missing_ok=True)
