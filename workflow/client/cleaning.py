"""Delete a stopped run, here and on its job hosts, after a look at what it still has going."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from platforms.allocations.views import read_records
from platforms.doubt import Doubt
from platforms.resources.admin import free_run, occupants, other_owner
from platforms.wording import first_few
from workflow.base.errors import WeirError
from workflow.client.job_hosts.remote import clean_remote
from workflow.rundir import clean
from workflow.rundir.paths import RunDir, run_root
from workflow.store import history


def clean_run(
    run: RunDir,
    patterns: Sequence[str],
    *,
    here: bool,
    on_hosts: bool,
    force: bool,
    timeout: float,
    tell: Callable[[str], None],
    warn: Callable[[str], None],
) -> None:
    """With `patterns`, only what those globs match. `timeout` is for each job host."""
    with clean.hold_stopped(run):
        left = allocations_left(run)
        if not force:
            refuse_if_occupied(run)
            refuse_if_allocated(run, left)
        elif left:
            warn(f"{run.id} may still have allocations, which this does not end: {first_few(left)}")
        if jobs := unfinished_jobs(run):
            warn(f"{run.id} stopped with active jobs, which this does not kill: {first_few(jobs)}")
        if on_hosts and not clean.is_foreign_link(run):
            clean_remote(run, patterns, timeout, tell)
        if here:
            _clean_here(run, patterns, tell)


def _clean_here(run: RunDir, patterns: Sequence[str], tell: Callable[[str], None]) -> None:
    if patterns:
        removed = clean.remove_matches(run, patterns)
        for path in removed:
            tell(f"removed {path}")
        if not removed:
            tell(f"nothing in {run.id} matches {', '.join(patterns)}")
    # Without its database a run can never free its own grants.
    if not patterns or not run.database.exists():
        free_run(run_root(), run.id)
    if not patterns:
        clean.remove_run(run)
        tell(f"removed {run.path}")


def refuse_if_occupied(run: RunDir) -> None:
    """Even part of a run: a job whose files are gone is taken for lost, and its grant is freed."""
    platforms: list[str] = []
    # A damaged database is a good reason to clean.
    with suppress(WeirError):
        platforms = history.platforms_with_grants(run)
    if machine := other_owner(run_root(), platforms):
        raise WeirError(f"{run.id} holds cores or GPUs in the ledger of {machine}: clean it there")
    if jobs := occupants(run_root(), run.path, run.id):
        raise WeirError(
            f"{run.id} has jobs that may still be using their cores or GPUs: {first_few(jobs)}\n"
            f"  to end them and run their epilogs: weir play --pause {run.id}"
            f" && weir stop --kill {run.id}\n"
            "  if you know that they have ended, add --force"
        )


def refuse_if_allocated(run: RunDir, left: Sequence[str]) -> None:
    """Only the run knows of them, and one that is queued waits for as long as Slurm lets it."""
    if left:
        raise WeirError(
            f"{run.id} may still have allocations in Slurm: {first_few(left)}\n"
            f"  to end them and their jobs: weir play --pause {run.id}"
            f" && weir stop --kill {run.id}\n"
            "  if you know that they have ended, add --force"
        )


def allocations_left(run: RunDir) -> list[str]:
    """Those that are not known to have ended; none if a record is damaged."""
    try:
        records = read_records(run.path, time.time(), ended=False, live=False)
    except Doubt:
        return []
    return [each.runner_id or f"#{each.number}" for each in records]


def unfinished_jobs(run: RunDir) -> list[str]:
    """Real jobs whose end no scheduler has seen; none if the database is damaged."""
    try:
        return history.unfinished_jobs(run)
    except WeirError:
        return []
