"""The runs that a command's IDs name. A selector such as `*:paused` asks their schedulers."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.contact import live_contact
from workflow.rundir.ids import Target, is_glob, parse_ids
from workflow.rundir.locate import RunNotFound, all_runs, checked_id, find_run, is_run, not_found
from workflow.rundir.paths import INSTALL_RECORDS, LATEST_RUN, RunDir, run_root


def matching_runs(target: Target) -> list[RunDir]:
    """The runs that a workflow ID or glob names; never none."""
    if is_glob(target.workflow):
        pattern = checked_id(target)
        runs = [run for run in all_runs() if fnmatchcase(run.id, pattern)]
    else:
        runs = [find_run(target)]
    if target.selector:
        from workflow.client.discovery.scan import select_by_state

        runs = select_by_state(runs, target.selector)
    if not runs:
        selector = f":{target.selector}" if target.selector else ""
        raise RunNotFound(f'no workflow matches "{target.workflow}{selector}"')
    return runs


def find_targets(
    arguments: Iterable[str], *, live_only: bool = False, or_revivable: bool = False
) -> list[tuple[RunDir, tuple[str, ...]]]:
    """Each run that the arguments name, with its task patterns.

    With `live_only`, a glob over workflows passes by those that have no scheduler. With
    `or_revivable` too, one that names no task keeps those that wait to be revived.
    """
    tasks_of: dict[RunDir, dict[str, None]] = {}
    for target in parse_ids(arguments):
        runs = matching_runs(target)
        if live_only and is_glob(target.workflow):
            runs = [run for run in runs if not (run.made_by_cylc or run.private_to)]
            or_dead = or_revivable and not target.tasks
            runs = [run for run in runs if live_contact(run) or (or_dead and _is_revivable(run))]
            if not runs:
                raise RunNotFound(f'no running workflow matches "{target.workflow}"')
        for run in runs:
            tasks_of.setdefault(run, {}).update(dict.fromkeys(target.tasks))
    return [(run, tuple(tasks)) for run, tasks in tasks_of.items()]


def _is_revivable(run: RunDir) -> bool:
    from workflow.revival.standing import Revival, standing_of

    try:
        return standing_of(run).state is Revival.WAITING
    except (WeirError, OSError):
        # `revive` cannot read it either.
        return False


def runs_to_clean(target: Target, max_depth: int) -> tuple[list[RunDir], bool]:
    """The runs that an ID covers, and whether it named the one run outright.

    Unlike elsewhere, `flow` means all of its runs and not the latest.
    """
    if is_glob(target.workflow) or target.selector:
        return matching_runs(target), False
    run = RunDir.of(checked_id(target))
    if run.path.name == LATEST_RUN:
        run = find_run(target)
    for above in Path(run.id).parents[:-1]:
        if is_run(run_root() / above) or above.name == INSTALL_RECORDS:
            raise WeirError(f"{run.id} is not a run; to delete part of {above}, use --rm")
    if is_run(run.path) or (run.path.is_symlink() and not run.path.exists()):
        return [run], True
    if run.path.name != INSTALL_RECORDS and (runs := all_runs(run.id, max_depth)):
        return runs, False
    raise not_found(run.id)


def known_task_ids(run: RunDir) -> set[str]:
    """Tasks that have had a job, and those in the pool."""
    from workflow.store.history import pool_task_ids

    ran = {str(folder.relative_to(run.job_logs)) for folder in run.job_logs.glob("*/*")}
    return ran | set(pool_task_ids(run))
