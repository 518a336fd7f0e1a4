"""One scheduler per run: taking the claim, and checking that it still stands.

Locks on a network file system may not reach other machines, so the claim is the contact file, which
is created exclusively and holds a random token. It is replaced only on proof that its holder has
gone, or on a person's word, and only by the process that has created `contact.next`.

Removing or replacing the file revokes the claim: its holder checks before and after each commit.
"""

from __future__ import annotations

import errno
import fcntl
import os
from contextlib import ExitStack, suppress
from enum import Enum, auto
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir import symlinks
from workflow.rundir.contact import Contact, live_contact, own_contact, read_contact
from workflow.rundir.paths import RunDir

NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)
NO_LOCKS_ADVICE = (
    "its file system has no file locks, which SQLite needs"
    "\n  have it mounted with them (Lustre: flock or localflock; NFS: lockd running, or nolock),"
    "\n  or set WEIR_RUN_ROOT to a folder on another file system, and install the run there"
)
_NO_HARD_LINKS = (errno.EPERM, errno.ENOSYS, errno.EOPNOTSUPP)
_MOST_CONTACT_BYTES = 16_384
_TOKEN_KEY = b"WEIR_CLAIM="
# `contact.next` lasts a few system calls, unless its maker has died.
_ABANDONED_SECONDS = 30.0


class _Lock(Enum):
    HELD = auto()
    BUSY = auto()
    UNSUPPORTED = auto()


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
                    f"\n  if it or its host does not answer, use `weir play {run.id} --take-over`"
                )
        super().__init__(message)


class ClaimLost(WeirError):
    def __init__(self, run: RunDir, fate: str) -> None:
        what = run.contact if os.path.isdir(run.path) else run.path
        super().__init__(
            f"{what} {fate}, so this scheduler no longer has the run"
            f"\n  if the run is still there, `weir play {run.id}` carries on"
        )


def fate_of(error: OSError) -> str:
    """What became of a file, to follow its name in a message."""
    is_gone = error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ESTALE)
    return "was removed" if is_gone else f"cannot be read ({error.strerror})"


class Claim:
    """This process's hold on a run, until `release` or the end of a `with` block.

    Take it after any fork. The run must have its private folder. `cached` says whether the file
    system may answer from a cache. The claim of `replacing` is revoked, as is one that is known to
    be stale. With `breaks_lock`, a process that has the lock and no contact file is passed over;
    one of release 0.1.0 would not notice. Raises AlreadyRunning.
    """

    def __init__(
        self,
        run: RunDir,
        socket: str | None = None,
        *,
        cached: bool = True,
        replacing: Contact | None = None,
        breaks_lock: bool = False,
    ) -> None:
        # Before opening the lock: closing any descriptor of it would drop this process's own hold.
        previous = read_contact(run)
        if previous and previous != replacing and not previous.is_stale:
            raise AlreadyRunning(run, previous)
        self.run = run
        # Each commit and each job checks it, and joining a path costs more than the check.
        self._contact_file = run.contact
        self.contact = own_contact(socket or str(run.socket))
        # The claim that this one has replaced, and whether its holder would notice that.
        self.previous = previous
        self.previous_checks_claim = True
        self._token = _TOKEN_KEY + f"{os.urandom(16).hex()}\n".encode()
        # Kept open on a local disk, so that a check needs no free descriptor.
        self._descriptor: int | None = None
        with ExitStack() as stack:
            lock = _lock(run.lock, stack)
            self.has_lock = lock is not _Lock.UNSUPPORTED
            # With a stale contact file, a busy lock may mean a scheduler whose ID is hidden here.
            may_break = previous == replacing if previous else breaks_lock
            if lock is _Lock.BUSY and not may_break:
                raise AlreadyRunning(run, live_contact(run))
            self._publish()
            stack.callback(self._withdraw)
            if lock is _Lock.BUSY:
                # Its holder has no claim, and may be frozen.
                run.lock.unlink(missing_ok=True)
                _lock(run.lock, stack)
            if cached:
                self._refresh_names()
            else:
                self._descriptor = os.open(run.contact, os.O_RDONLY)
                stack.callback(self._close_descriptor)
            self._held = stack.pop_all()

    def check(self) -> None:
        """Raises ClaimLost. Any thread may call it."""
        try:
            text = self._read_contact()
        except OSError as error:
            raise ClaimLost(self.run, fate_of(error)) from None
        if self._token not in text:
            raise ClaimLost(self.run, "was replaced")

    def holds(self) -> bool:
        try:
            self.check()
        except ClaimLost:
            return False
        return True

    def restore_folders(self) -> None:
        """Put back standard folders that were removed, but never a run that was."""
        self.check()
        make_folders(self.run)

    def release(self) -> None:
        self._held.close()

    def __enter__(self) -> Claim:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()

    def _close_descriptor(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    def _withdraw(self) -> None:
        if self.holds():
            self.run.contact.unlink(missing_ok=True)

    def _refresh_names(self) -> None:
        """A cached "no such file" would pass a run that another machine started for a new one."""
        self.check()
        for suffix in ("", "-journal", "-wal", ".backup"):
            # A folder cannot be linked, but FUSE first asks the server whether the name is free.
            with suppress(OSError):
                os.link(self.run.service, f"{self.run.database}{suffix}")

    def _read_contact(self) -> bytes:
        if self._descriptor is None:
            # Only the server can do this, and its reply makes an NFS client drop the names that it
            # has cached for the folder. Opening the file then goes to the server too.
            with suppress(OSError):
                os.utime(self.run.service)
        elif os.path.samestat(os.stat(self._contact_file), os.fstat(self._descriptor)):
            return os.pread(self._descriptor, _MOST_CONTACT_BYTES, 0)
        return self._contact_file.read_bytes()

    def _publish(self) -> None:
        """Create the file whole and exclusively. The server decides a link, whatever is cached."""
        run, contact = self.run, self.contact
        draft = run.service / f"contact.{contact.host}.{contact.pid}"
        try:
            with open(draft, "wb") as file:
                file.write(contact.to_bytes(run) + self._token)
                file.flush()
                os.fsync(file.fileno())
            if self.previous:
                self._replace(str(draft), self.previous)
            elif not self._link(str(draft), run.contact):
                raise AlreadyRunning(run, read_contact(run))
        finally:
            draft.unlink(missing_ok=True)

    def _replace(self, draft: str, previous: Contact) -> None:
        """Of all who saw `previous`, one succeeds. The run is never without a contact file."""
        run = self.run
        turn = run.service / "contact.next"
        with suppress(FileNotFoundError):
            if abs(os.stat(draft).st_mtime - turn.stat().st_mtime) > _ABANDONED_SECONDS:
                turn.unlink()
        if not self._link(draft, turn):
            raise AlreadyRunning(run, None)
        try:
            text = self._read_contact()
            if read_contact(run) == previous:
                self.previous_checks_claim = _TOKEN_KEY in text
                turn.replace(run.contact)
        except FileNotFoundError:
            # Its holder has let go since.
            self._link(draft, run.contact)
        finally:
            if self._is_ours(turn):
                turn.unlink(missing_ok=True)
        if not self.holds():
            raise AlreadyRunning(run, live_contact(run))

    def _is_ours(self, path: Path) -> bool:
        try:
            return self._token in path.read_bytes()
        except OSError:
            return False

    def _link(self, draft: str, name: Path) -> bool:
        """False if the name is taken."""
        run = self.run
        try:
            os.link(draft, name)
        except OSError as error:
            # NFS can repeat a link whose reply was lost, and then reports our own file.
            with suppress(OSError):
                os.utime(run.service)
            if self._is_ours(name):
                return True
            # Some FUSE servers have no error of their own for a name that is taken.
            if error.errno == errno.EEXIST or (error.errno == errno.EPERM and _can_link(draft)):
                return False
            if error.errno not in _NO_HARD_LINKS:
                raise
            raise WeirError(
                f"the file system of {run.path} has no hard links, by which Weir keeps a run to"
                " one scheduler\n  set WEIR_RUN_ROOT to a folder on another, and install it there"
            ) from None
        return True


def checks_its_claim(run: RunDir) -> bool:
    """False if the run's scheduler is of release 0.1.0."""
    try:
        return _TOKEN_KEY in run.contact.read_bytes()
    except FileNotFoundError:
        return True


def make_folders(run: RunDir) -> None:
    """The run's standard folders, each on the disk that it was installed on."""
    symlinks.restore(run)
    run.create()


def _lock(path: Path, stack: ExitStack) -> _Lock:
    """Release 0.1.0 replaces a stale contact file under this lock alone."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    stack.callback(os.close, descriptor)
    # Unlike flock, this lock is not passed to forked children, which may outlive the scheduler.
    try:
        fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno in (errno.EACCES, errno.EAGAIN):
            return _Lock.BUSY
        if error.errno not in NO_LOCKS:
            raise
        return _Lock.UNSUPPORTED
    return _Lock.HELD


def _can_link(path: str) -> bool:
    try:
        os.link(path, f"{path}.link")
    except OSError:
        return False
    os.unlink(f"{path}.link")
    return True
