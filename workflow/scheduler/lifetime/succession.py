"""Between taking the claim and opening the database: what became of the last scheduler.

Unless it is known to have closed the database or to have gone, this one works on a copy. A revival
is decided here too, under the claim, so that two machines never both count or make one.
"""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from platforms import proc
from workflow.base.errors import WeirError
from workflow.base.states import Interruption
from workflow.protocol.launch import PlayOptions, Predecessor
from workflow.revival.proof import cause_of_death
from workflow.revival.standing import Revival, standing_after
from workflow.revival.starting import NotRevived
from workflow.rundir.claim import Claim
from workflow.rundir.contact import Contact, read_contact
from workflow.rundir.last_scheduler import LastScheduler, OwnRecord, read_last_scheduler
from workflow.rundir.paths import RunDir
from workflow.store.ending import stored_ending
from workflow.store.errors import StoreError
from workflow.store.takeover import move_to_new_file, renew_mirror

MOST_REVIVALS = 5
REVIVALS_SECONDS = 3600.0


class Succession(NamedTuple):
    own: OwnRecord
    # With the flags that a revival repeats.
    options: PlayOptions
    warnings: list[str]


def needs_own_socket(run: RunDir, predecessor: Predecessor | None) -> bool:
    """Whether an earlier scheduler may yet wake, and remove the socket of the usual name."""
    if run.database.is_symlink() or (predecessor and not predecessor.is_gone):
        return True
    return not _has_let_go(read_last_scheduler(run), predecessor)


def succeed(claim: Claim, options: PlayOptions) -> Succession:
    """Raises NotRevived. The record says whether there is a death to log, or a run to give up."""
    run, known = claim.run, options.predecessor
    last = read_last_scheduler(run)
    standing = standing_after(run, claim.previous, last)
    if options.revival and standing.state is not Revival.WAITING:
        raise NotRevived(standing.reason)
    gone = last.contact if last else claim.previous
    death = _cause(run, gone, last, known) if gone and standing.died else ""
    if _may_have_a_writer(claim, last, known):
        move_to_new_file(run.database, claim.check)
        renew_mirror(run.public_database)
    if options.revival and last:
        options = replace(options, abort_on_failure=last.abort_on_failure, verbosity=last.verbosity)
    cause = death or standing.reason
    revivals, given_up = _count_revival(run, last, cause) if options.revival else ((), "")
    hosts = {*(last.earlier_hosts if last else ()), *([gone.host] if gone else ())}
    record = LastScheduler(
        contact=claim.contact,
        ending=last.ending if last and not standing.died else None,
        death=death,
        revivals=revivals,
        given_up=given_up,
        earlier_hosts=tuple(sorted(hosts - {claim.contact.host})),
        memory_kills=proc.memory_kills(),
        abort_on_failure=options.abort_on_failure,
        verbosity=options.verbosity,
    )
    return Succession(OwnRecord(claim, record), options, _warnings(claim, known))


def host_of(run_dir: str) -> str | None:
    """For `Tenure`. In doubt a run counts as being anywhere, which the empty name stands for."""
    try:
        contact = read_contact(RunDir("", Path(run_dir)))
    except (WeirError, OSError):
        return ""
    return contact.host if contact else None


def _is_gone(contact: Contact, known: Predecessor | None) -> bool:
    return contact.is_stale or bool(known and known.is_gone and known.contact == contact)


def _has_let_go(last: LastScheduler | None, known: Predecessor | None) -> bool:
    return last is None or not last.may_wake or _is_gone(last.contact, known)


def _may_have_a_writer(claim: Claim, last: LastScheduler | None, known: Predecessor | None) -> bool:
    if claim.previous and not _is_gone(claim.previous, known):
        return True
    if last or claim.previous:
        return not _has_let_go(last, known)
    # Release 0.1.0 kept no record, and its contact file may have been deleted.
    with suppress(StoreError):
        stored = stored_ending(claim.run.database)
        return stored.has_started and not stored.ending
    return False


def _cause(
    run: RunDir, contact: Contact, last: LastScheduler | None, known: Predecessor | None
) -> str:
    if last and last.closed and last.death:
        return last.death
    if known and known.contact == contact:
        cause = known.cause
    else:
        unseen = f"its scheduler (process {contact.pid} on {contact.host}) lost its contact file"
        cause = (contact.is_local and cause_of_death(run, contact)) or unseen
    return f"{cause}, while it was stopping: {last.ending[1]}" if last and last.ending else cause


def _count_revival(
    run: RunDir, last: LastScheduler | None, cause: str
) -> tuple[tuple[float, ...], str]:
    """The recent revivals with this one, and why the run is given up, if it is."""
    now = time.time()
    earlier = last.revivals if last else ()
    recent = tuple(each for each in earlier if abs(now - each) < REVIVALS_SECONDS)
    if cause == Interruption.CONDEMNED:
        return recent, ""
    if len(recent) < MOST_REVIVALS:
        return (*recent, now), ""
    return recent, (
        f"gave up after {len(recent)} revivals within an hour; the last time, {cause};"
        f" mend the cause, then `weir play {run.id}`"
    )


def _warnings(claim: Claim, known: Predecessor | None) -> list[str]:
    if not known or known.is_gone or claim.previous != known.contact:
        return []
    who = f"process {known.contact.pid} on {known.contact.host}"
    if claim.previous_checks_claim:
        return [f"took the run over from {who}, which will exit if it wakes"]
    return [f"took the run over from {who}; it is of release 0.1.0, and must not be left to wake"]
