"""Delete a stopped run, here and on its job hosts, after a look at what it still has going."""

import shlex
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from platforms.allocations.record import AllocationRecord
from platforms.allocations.views import Unreadable, read_records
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
        left = list(read_records(run.path, time.time(), ended=False, live=False))
        if not force:
            refuse_if_occupied(run)
            refuse_if_allocated(run, left)
        elif left:
            said = f"{run.id} may still have allocations, which this does not end: {_names(left)}"
            warn("\n  ".join([said, *_cancelling(left)]))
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
            f"  to end them and run their epilogs, run this and clean again: {_ending(run)}\n"
            "  if you know that they have ended, add --force"
        )


def refuse_if_allocated(run: RunDir, left: Sequence[AllocationRecord | Unreadable]) -> None:
    """Only the run knows of them, and one that is queued waits for as long as Slurm lets it."""
    if not left:
        return
    lines = [f"{run.id} may still have allocations in Slurm: {_names(left)}"]
    if any(isinstance(each, AllocationRecord) for each in left):
        lines.append(f"to end them and their jobs, run this and clean again: {_ending(run)}")
    lines += [*_cancelling(left), "if you know that they have ended, add --force"]
    raise WeirError("\n  ".join(lines))


def _ending(run: RunDir) -> str:
    name = shlex.quote(run.id)
    return f"weir play --pause {name} && weir stop --kill --max-polls=2 {name}"


def _names(left: Sequence[AllocationRecord | Unreadable]) -> str:
    return first_few([getattr(each, "runner_id", "") or f"#{each.number}" for each in left])


def _cancelling(left: Sequence[AllocationRecord | Unreadable]) -> Iterator[str]:
    """How to end them with no scheduler."""
    ids: dict[str, list[str]] = defaultdict(list)
    for each in left:
        if isinstance(each, Unreadable):
            yield f"{each.reason}; look for its job with squeue, and end it with scancel"
        elif each.address and each.runner_id:
            host = each.address.sent_from if each.address.host == "localhost" else each.address.host
            ids[host].append(each.runner_id.partition(";")[0])
    for host, numbers in ids.items():
        yield f"to end them by hand, on {host}: scancel {' '.join(numbers)}"


def unfinished_jobs(run: RunDir) -> list[str]:
    """Real jobs whose end no scheduler has seen; none if the database is damaged."""
    try:
        return history.unfinished_jobs(run)
    except WeirError:
        return []
