"""Stop the scheduler when the site files condemn its host. `daemon` then restarts it elsewhere."""

from __future__ import annotations

import asyncio
import logging
import os
import random
import time

from workflow.base.errors import WeirError
from workflow.base.site_files import site_files
from workflow.base.states import Interruption
from workflow.definition.site import site_from_text
from workflow.revival.run_hosts import HERE, Sentence, sentence
from workflow.scheduler.lifetime.stopping import Stopper

log = logging.getLogger(__name__)

LOOK_SECONDS = 5.0
# An include file or a template can change what the site files say, and leave them as they are.
READ_SECONDS = 600.0
RETRY_SECONDS = 60.0
_PATIENCE_SECONDS = 300.0

SiteStamp = list[tuple[int, int, int]]


def site_stamp() -> SiteStamp:
    """Changes when a site file does."""
    stamp = []
    for path in site_files():
        try:
            facts = os.stat(path)
        except OSError:
            continue
        stamp.append((facts.st_ino, facts.st_size, facts.st_mtime_ns))
    return stamp


async def leave_when_condemned(stopper: Stopper, stamp: SiteStamp, *, can_move: bool) -> None:
    """`stamp` is from before the scheduler's host was chosen."""
    due, said = time.monotonic() + READ_SECONDS, ""
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        before, stamp = stamp, await asyncio.to_thread(site_stamp)
        if not stamp or (stamp == before and time.monotonic() < due):
            continue
        due, problem = time.monotonic() + READ_SECONDS, ""
        match await _read_sentence():
            case Sentence(is_forced=True):
                return stopper.stop("its host is condemned with `!`")
            case Sentence() if not can_move:
                return stopper.fail("its host is condemned, and in the foreground it cannot move")
            case Sentence(obstacle="", most_delay_seconds=most):
                delay = random.uniform(0, abs(most))
                log.warning("this host is condemned; the run moves in %.0f s", delay)
                await asyncio.sleep(delay)
                return stopper.stop(Interruption.CONDEMNED)
            case Sentence(obstacle=obstacle):
                problem = f"this host is condemned, and the run stays, since {obstacle}"
                due = time.monotonic() + RETRY_SECONDS
            case WeirError() as error:
                problem = f"cannot tell whether this host is condemned: {error}"
        if problem and problem != said:
            log.warning("%s", problem)
        said = problem


async def _read_sentence() -> Sentence | WeirError | None:
    """In a child process, since a site file may be a template."""
    from workflow.revival.remote import call_on

    login = site_from_text("").platform("localhost")
    return await call_on(login, HERE, sentence, _PATIENCE_SECONDS)
