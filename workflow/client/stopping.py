"""A stop, for a run that may be between schedulers. It must not come back, or start, unstopped."""

from __future__ import annotations

import math
import time
from collections.abc import Callable

from workflow.client.errors import NotRunning, TimedOut
from workflow.client.results import Result
from workflow.revival.proof import ask_host
from workflow.revival.standing import call_off
from workflow.rundir.claim import AlreadyRunning
from workflow.rundir.contact import Contact, live_contact
from workflow.rundir.paths import RunDir

_LOOK_SECONDS = 0.05
# Each look is a login.
_LOOK_ELSEWHERE_SECONDS = 1.0


def stop_unheard(run: RunDir, send: Callable[[], Result], timeout: float | None) -> Result:
    """After `send` has found nobody listening. Raises NotRunning if the run has no scheduler."""
    deadline = time.monotonic() + (math.inf if timeout is None else timeout)
    while holder := _call_off_unless_held(run):
        if time.monotonic() >= deadline:
            raise TimedOut(
                f"process {holder.pid} on {holder.host} has {run.id} and takes no commands, so"
                " nothing was sent\n  it may be starting, pruning or importing the run;"
                " repeat the command once it has done that"
            )
        time.sleep(_LOOK_SECONDS if holder.is_local else _LOOK_ELSEWHERE_SECONDS)
        try:
            return send()
        except NotRunning:
            continue
    raise NotRunning(run)


def _call_off_unless_held(run: RunDir) -> Contact | None:
    """The process that has the run, if one does. Raises NotRunning once it is called off."""
    holder, cause = live_contact(run), None
    if holder and (holder.is_local or not (cause := ask_host([(run, holder)])[0])):
        return holder
    try:
        if call_off(run, (holder, cause) if holder and cause else None):
            raise NotRunning(run, called_off=True)
    except AlreadyRunning as error:
        if error.contact is None:
            raise
    # It may have been revived meanwhile.
    return found if (found := live_contact(run)) != holder else None
