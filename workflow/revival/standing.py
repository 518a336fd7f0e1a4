"""Whether a run waits to be revived, by its own files. No other host is asked."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from msgspec.structs import replace

from workflow.base.states import Ending, Interruption
from workflow.rundir.claim import Claim
from workflow.rundir.contact import Contact, read_contact
from workflow.rundir.last_scheduler import LastScheduler, OwnRecord, read_last_scheduler
from workflow.rundir.paths import RunDir
from workflow.store.ending import StoredEnding, stored_ending
from workflow.store.errors import NeverStarted, StoreError


class Revival(StrEnum):
    # It has a scheduler, as far as this machine can tell.
    LIVE = "live"
    WAITING = "waiting"
    GIVEN_UP = "given-up"
    # It has never run, has completed or aborted, or was told to stop.
    NOT_WANTED = "not-wanted"


class Standing(NamedTuple):
    state: Revival
    # A clause, such as "its scheduler died".
    reason: str
    # Its scheduler ended without a shutdown.
    died: bool = False
    aborted: bool = False


def standing_of(run: RunDir) -> Standing:
    """Raises WeirError or OSError if the run's files cannot be read."""
    if run.made_by_cylc:
        return Standing(Revival.NOT_WANTED, "it was made by Cylc")
    if owner := run.private_to:
        return Standing(Revival.NOT_WANTED, f"it belongs to {owner}")
    contact = read_contact(run)
    if contact and not contact.is_stale:
        return Standing(Revival.LIVE, f"it is running, as process {contact.pid} on {contact.host}")
    return standing_after(run, contact, read_last_scheduler(run))


def standing_after(run: RunDir, contact: Contact | None, last: LastScheduler | None) -> Standing:
    """Of a run with no scheduler. `contact` is what the last one left behind."""
    standing = _by_ending(run, contact, last)
    if not last or standing.state is not Revival.WAITING:
        return standing
    if last.called_off:
        reason = f"{standing.reason}, and it was then asked to stop"
        return standing._replace(state=Revival.NOT_WANTED, reason=reason)
    if last.given_up:
        return standing._replace(state=Revival.GIVEN_UP, reason=last.given_up)
    return standing


def call_off(run: RunDir, death: tuple[Contact, str] | None = None) -> bool:
    """Keep a run from being revived until it is played. False if it was not waiting for that.

    `death` is a scheduler that its own host has shown to be gone, and the cause.
    """
    gone, cause = death or (None, "")
    standing = standing_after(run, gone, read_last_scheduler(run)) if gone else standing_of(run)
    if standing.state not in (Revival.WAITING, Revival.GIVEN_UP):
        return False
    with Claim(run, replacing=gone) as claim:
        # Release 0.1.0 kept no record.
        last = read_last_scheduler(run) or LastScheduler(
            contact=claim.previous or claim.contact, closed=not claim.previous
        )
        if last.contact == gone:
            # The proof would otherwise go with the contact file.
            last = replace(last, closed=True, death=cause)
        OwnRecord(claim, replace(last, called_off=True)).let_go()
    return True


def _by_ending(run: RunDir, contact: Contact | None, last: LastScheduler | None) -> Standing:
    if last and last.closed and last.ending:
        return _after_shutdown(*last.ending)
    try:
        stored = stored_ending(run.database)
    except NeverStarted:
        stored = StoredEnding(has_started=bool(last and run.public_database.exists()))
    except StoreError:
        # The start that follows says what is wrong with it.
        stored = StoredEnding(has_started=True)
    if not stored.has_started:
        return Standing(Revival.NOT_WANTED, "it has not been started")
    if stored.ending:
        return _after_shutdown(*stored.ending)
    if not (contact or last):
        # So release 0.1.0 left a run whose abort it could not commit.
        return Standing(Revival.NOT_WANTED, "nothing says how its scheduler ended")
    if stored.was_stopping:
        return Standing(Revival.NOT_WANTED, "it was asked to stop, and died first", died=True)
    if last and last.ending:
        return _after_shutdown(*last.ending)._replace(died=last.ending[0] is Ending.STOPPED)
    return Standing(Revival.WAITING, "its scheduler died", died=True)


def _after_shutdown(kind: Ending, reason: str) -> Standing:
    if kind is Ending.COMPLETED:
        return Standing(Revival.NOT_WANTED, "it is complete")
    if kind is Ending.STOPPED and reason in tuple(Interruption):
        return Standing(Revival.WAITING, reason)
    first_line = reason.partition("\n")[0]
    return Standing(Revival.NOT_WANTED, f"it {kind}: {first_line}", aborted=kind is Ending.ABORTED)
