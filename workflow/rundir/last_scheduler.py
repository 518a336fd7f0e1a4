"""`.service/last-scheduler`: which process last opened the database to write, and how it ended.

Unlike the contact file it outlasts its scheduler, and `clean` or `scan --ping` leave it alone.
"""

from __future__ import annotations

import json
import os
from contextlib import suppress

import msgspec

from workflow.base.errors import WeirError
from workflow.base.states import Ending
from workflow.rundir.claim import Claim
from workflow.rundir.contact import Contact
from workflow.rundir.paths import RunDir

FORMAT = 1
# The file is padded and then rewritten in place, so that a full disk cannot hide an ending.
_BYTES = 4096
_MOST_REASON_CHARACTERS = 250


class LastScheduler(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    contact: Contact
    # The kind and reason of its ending, from the moment that it began to stop.
    ending: tuple[Ending, str] | None = None
    # It has closed the database for good.
    closed: bool = False
    # The cause of an earlier death, if this scheduler did not get as far as logging it.
    death: str = ""
    # When the run was last revived, since a person played it.
    revivals: tuple[float, ...] = ()
    # Why `revive` has given the run up.
    given_up: str = ""
    # `weir stop` came after it had gone.
    called_off: bool = False
    earlier_hosts: tuple[str, ...] = ()
    # The kernel's count of processes ended for lack of memory, as this one started.
    memory_kills: int = 0
    # Flags of `play` that a revival repeats.
    abort_on_failure: bool = False
    verbosity: int = 0

    @property
    def may_wake(self) -> bool:
        """As far as this machine can tell, it may be frozen with the database open."""
        return not (self.closed or self.contact.is_stale)


class _Versioned(msgspec.Struct):
    format: int


def read_last_scheduler(run: RunDir) -> LastScheduler | None:
    """None if there is no readable record, as after release 0.1.0."""
    try:
        fields = json.loads(run.last_scheduler.read_bytes())
        found = msgspec.convert(fields, _Versioned).format
        if found <= FORMAT:
            return msgspec.convert(fields, LastScheduler)
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError):
        return None
    raise WeirError(
        f"{run.last_scheduler} has format {found}, and this release of Weir reads up to {FORMAT}"
        "\n  it has been left as it is; use the newer release that wrote it"
    )


class OwnRecord:
    """This scheduler's record. A successor makes a new file, which this one cannot write."""

    def __init__(self, claim: Claim, record: LastScheduler) -> None:
        self.record = record
        self._size = _BYTES
        self._is_ending = False
        path = claim.run.last_scheduler
        # A scheduler that froze after the check below then has nothing to rename.
        for left_over in path.parent.glob(f"{path.name}.draft-*"):
            left_over.unlink(missing_ok=True)
        draft = path.with_name(f"{path.name}.draft-{os.urandom(4).hex()}")
        self._descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        try:
            self._write()
            claim.check()
            draft.replace(path)
        except BaseException:
            os.close(self._descriptor)
            draft.unlink(missing_ok=True)
            raise

    def note_ending(self, kind: Ending, reason: str) -> None:
        self._is_ending = True
        self._change(ending=(kind, reason.partition("\n")[0][:_MOST_REASON_CHARACTERS]))

    def note_start(self) -> None:
        """The first step is committed, and with it any death that it found."""
        self._change(ending=self.record.ending if self._is_ending else None, death="")

    def close(self) -> None:
        self._change(closed=True)
        self.let_go()

    def let_go(self) -> None:
        with suppress(OSError):
            os.close(self._descriptor)

    def _change(self, **fields: object) -> None:
        self.record = msgspec.structs.replace(self.record, **fields)
        # The next start then goes by the database, and by whether this process has gone.
        with suppress(OSError):
            self._write()

    def _write(self) -> None:
        text = json.dumps(msgspec.to_builtins(self.record)).encode().ljust(self._size)
        self._size = len(text)
        os.pwrite(self._descriptor, text, 0)
        os.fsync(self._descriptor)
