"""`weir prune`: by the run's scheduler if it has one, and otherwise under the run's claim."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from workflow.base.commands import Prune
from workflow.client.job_hosts.remote import find_platform
from workflow.client.records import Pruning
from workflow.client.results import Result
from workflow.housekeeping.plan import Plan
from workflow.housekeeping.sweep import Sweep
from workflow.rundir.claim import Claim
from workflow.rundir.contact import live_contact
from workflow.rundir.last_scheduler import read_last_scheduler
from workflow.rundir.paths import RunDir
from workflow.store import backup
from workflow.store.reader import Reader
from workflow.store.restore import stopped_pool
from workflow.store.takeover import move_to_new_file


def prune(run: RunDir, before: str, dry_run: bool, send: Callable[[Prune], Result]) -> Pruning:
    if dry_run:
        return _sweep(run, before, run.database, bool, dry_run=True)
    if live_contact(run):
        result = send(Prune(before))
        return _record(result.data, result.request)
    # Refuses a run that has not started, or that a newer release has written.
    Reader(run.database).close()
    with Claim(run) as claim:
        if (last := read_last_scheduler(run)) and last.may_wake:
            move_to_new_file(run.database, claim.check)
        backup.recover_from_crash(run.database)
        backup.back_up(run.database, check_claim=claim.check)
        return _sweep(run, before, backup.backup_of(run.database), claim.check, dry_run=False)


def _sweep(
    run: RunDir, before: str, evidence: Path, check_claim: Callable[[], object], *, dry_run: bool
) -> Pruning:
    with stopped_pool(run) as pool:
        plan = Plan.by_request(pool.definition, *pool.finished_before(before))
        shared = pool.shared_work_folders()
    sweep = Sweep(run, plan, evidence, lambda: shared, check_claim, dry_run=dry_run)
    return _record(
        asyncio.run(sweep.everywhere(lambda name: find_platform(run, name))).view(), None
    )


def _record(view: Mapping[str, Any], request: str | None) -> Pruning:
    return Pruning(
        cycles=view["cycles"],
        files=view["files"],
        bytes=view["bytes"],
        points=tuple(view["points"]),
        problems=tuple(view["problems"]),
        notes=tuple(view["notes"]),
        request=request,
    )
