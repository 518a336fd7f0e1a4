"""What a stopped run still has going, which must be looked at before it is deleted."""

from contextlib import suppress

from platforms.resources.admin import occupants, other_owner
from platforms.wording import first_few
from workflow.base.errors import WeirError
from workflow.rundir.paths import RunDir, run_root
from workflow.store import history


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


def unfinished_jobs(run: RunDir) -> list[str]:
    """Real jobs whose end no scheduler has seen; none if the database is damaged."""
    try:
        return history.unfinished_jobs(run)
    except WeirError:
        return []
