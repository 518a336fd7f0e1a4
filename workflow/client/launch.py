"""Start, restart or resume a run in the background: what `weir play` does, as a function."""

from __future__ import annotations

import time
from contextlib import suppress
from dataclasses import replace

from workflow.base.commands import Resume
from workflow.base.errors import WeirError
from workflow.base.states import RunState
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS, Connection, open_socket
from workflow.client.errors import Disconnected, NotRunning
from workflow.protocol.launch import Playing, PlayOptions, PlayOutcome, Predecessor
from workflow.protocol.wire import Refusal
from workflow.revival.proof import ask_host
from workflow.revival.starting import start
from workflow.rundir.claim import AlreadyRunning, checks_its_claim
from workflow.rundir.contact import Contact, live_contact, this_host
from workflow.rundir.paths import RunDir

TAKE_OVER_SECONDS = 10.0


def play(run: RunDir, options: PlayOptions | None = None, user: str = "") -> Playing:
    """Return once the scheduler has made its first commit and takes commands.

    Whatever keeps it from starting is raised here, as a WeirError.
    """
    options = with_predecessor(run, options or PlayOptions())
    return resume(run, options, user) or start(run, options)


def with_predecessor(run: RunDir, options: PlayOptions) -> PlayOptions:
    """Name the scheduler to take the run from: on proof from its host, or with `take_over`."""
    if (contact := live_contact(run)) is None:
        return options
    if not contact.is_local:
        with suppress(WeirError):
            if cause := ask_host([(run, contact)])[0]:
                return replace(options, predecessor=Predecessor(contact, cause, is_gone=True))
    if options.take_over and not _answers(run, options.timeout_seconds or TAKE_OVER_SECONDS):
        return replace(options, predecessor=_on_a_persons_word(run, contact))
    return options


def _answers(run: RunDir, seconds: float) -> bool:
    try:
        with suppress(Refusal), Connection(run, seconds) as connection:
            connection.ping()
    except (NotRunning, Disconnected):
        return False
    return True


def _on_a_persons_word(run: RunDir, contact: Contact) -> Predecessor:
    who = f"process {contact.pid} on {contact.host}"
    if contact.is_local and not checks_its_claim(run):
        raise WeirError(
            f"{run.id} is run by release 0.1.0, which would carry on if it woke"
            f"\n  end {who} with `kill -KILL {contact.pid}`, and play the run again"
        )
    cause = f"its scheduler ({who}) did not answer, and the run was taken over from {this_host()}"
    return Predecessor(contact, cause, is_gone=False)


def resume(run: RunDir, options: PlayOptions, user: str = "") -> Playing | None:
    """Resume the run if it is live and paused. None if it has no scheduler."""
    while contact := live_contact(run):
        if options.predecessor and options.predecessor.contact == contact:
            break
        if options.from_backup:
            raise AlreadyRunning(run, contact)
        try:
            with Connection(run, options.timeout_seconds or DEFAULT_TIMEOUT_SECONDS) as connection:
                condition = connection.ping()["condition"]
                if condition == RunState.PAUSED and not options.paused:
                    reply = connection.command(Resume(), user)
                    if reply["error"]:
                        raise WeirError(f"cannot resume {run.id}: {reply['error']}")
                    request = reply["request"]
                    return Playing(PlayOutcome.RESUMED, contact.host, contact.pid, request=request)
        except (NotRunning, Disconnected):
            if not contact.is_local:
                raise AlreadyRunning(run, contact) from None
            # It holds the run but is not listening: about to be, or about to exit.
            if _gone_soon(run):
                continue
            raise AlreadyRunning(run, contact) from None
        if condition == RunState.STOPPING:
            raise WeirError(f"{run.id} is stopping; play it again once it has stopped")
        return Playing(PlayOutcome.RUNNING, contact.host, contact.pid)
    return None


def _gone_soon(run: RunDir, patience_seconds: float = 10.0) -> bool:
    deadline = time.monotonic() + patience_seconds
    while live_contact(run) and not _is_listening(run) and time.monotonic() < deadline:
        time.sleep(0.05)
    return live_contact(run) is None


def _is_listening(run: RunDir) -> bool:
    try:
        open_socket(run, timeout=1.0).close()
    except NotRunning:
        return False
    except Disconnected:
        pass
    return True
