"""Proof that a scheduler has gone, and what became of it. Only its own host can give it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from platforms import proc
from workflow.base.errors import WeirError
from workflow.rundir.contact import Contact, this_host
from workflow.rundir.last_scheduler import read_last_scheduler
from workflow.rundir.paths import RunDir


def cause_of_death(run: RunDir, contact: Contact) -> str | None:
    """None while the process is there. Call it on the scheduler's own host."""
    if not contact.is_local:
        raise WeirError(f"{contact.host}: that name leads to {this_host()}")
    if not contact.is_stale:
        return None
    if contact.boot != proc.boot_id():
        return f"its host, {contact.host}, was restarted"
    cause = f"its scheduler (process {contact.pid} on {contact.host}) was killed or crashed"
    last = read_last_scheduler(run)
    if last and last.contact == contact and proc.memory_kills() > last.memory_kills:
        cause += "; that host ran out of memory while it ran"
    return cause


def ask_host(schedulers: Sequence[tuple[RunDir, Contact]]) -> list[str | None]:
    """`cause_of_death` for schedulers of one other host, in one login. Raises WeirError."""
    from workflow.revival.remote import call_on, wait_for
    from workflow.revival.run_hosts import usable_site

    site = usable_site()
    seconds = site.scheduler.run_hosts.process_check_timeout
    host, call = schedulers[0][1].host, partial(_causes, schedulers)
    answer = wait_for(call_on(site.platform("localhost"), host, call, seconds))
    if isinstance(answer, WeirError):
        raise answer
    return answer


def _causes(schedulers: Sequence[tuple[RunDir, Contact]]) -> list[str | None]:
    return [cause_of_death(*each) for each in schedulers]
