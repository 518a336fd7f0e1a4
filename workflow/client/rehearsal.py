"""`--dry-run`: a command carried out on a copy of the pool, which is then thrown away."""

from __future__ import annotations

import time
from dataclasses import replace

from workflow.base.commands import Command
from workflow.client.results import CommandFailed, NoMatch, Result
from workflow.rundir.paths import RunDir
from workflow.store.restore import stopped_pool


def rehearse(run: RunDir, command: Command) -> Result:
    """The copy is read from the database, so the run need not be live, and no scheduler waits."""
    with stopped_pool(run) as pool:
        reply = pool.rehearse(command, time.time())
    result = Result(
        request=None,
        changed=reply.changed,
        unchanged=dict(reply.unchanged),
        unmatched=dict(reply.unmatched),
        notes=reply.notes,
        data={**reply.data, "dry_run": True},
    )
    if reply.error:
        raise CommandFailed(replace(result, error=reply.error))
    if reply.unmatched:
        raise NoMatch(result)
    return result
