"""Send one command to each run that the IDs name, and tell the truth about each answer."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Literal

import click

from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.client.discovery.targets import find_targets
from workflow.client.results import CommandFailed, Result, describe_miss
from workflow.client.run import Run
from workflow.rundir.paths import RunDir

Tasks = tuple[str, ...]
TaskRule = Literal["required", "optional", "refused"]

# How long an answer may take before a ping tells a frozen scheduler from a slow command.
_PING_AFTER_SECONDS = 2.0


def targets(
    ids: Sequence[str], tasks: TaskRule, *, or_revivable: bool = False
) -> list[tuple[RunDir, Tasks]]:
    """The runs and their task patterns. A glob over workflows finds only live ones."""
    found = find_targets(ids, live_only=True, or_revivable=or_revivable)
    for run, patterns in found:
        if tasks == "required" and not patterns:
            raise usage(f"name the tasks, as in {run.id}//1/a, or '{run.id}//*' for the whole pool")
        if tasks == "refused" and patterns:
            raise usage(f"give the workflow ID without tasks, as in {run.id}")
    return found


def usage(message: str) -> Exception:
    """Wrong usage is exit status 2, but Cylc's for arguments that do not fit is 1."""
    return WeirError(message) if output.called_as_cylc() else click.UsageError(message)


@contextmanager
def warning_of_silence(run: RunDir) -> Iterator[None]:
    """The wait goes on, since a scheduler that is only overloaded will answer."""

    def check() -> None:
        from workflow.client.views import silence

        if (trouble := silence(run)) and not timer.finished.is_set():
            output.warn(f"{run.id}: {trouble}; still waiting")

    timer = threading.Timer(_PING_AFTER_SECONDS, check)
    timer.daemon = True
    # At the limit on processes, a kill must still be sent.
    with suppress(RuntimeError):
        timer.start()
    try:
        yield
    finally:
        timer.cancel()


def for_each(found: Sequence[tuple[RunDir, Tasks]], act: Callable[[RunDir, Tasks], bool]) -> None:
    """Act on every run, whatever becomes of the others. Exit 1 unless `act` was true for all."""
    all_well = True
    for run, tasks in found:
        try:
            with warning_of_silence(run):
                all_well &= act(run, tasks)
        except WeirError as error:
            output.error(error)
            all_well = False
    if not all_well:
        sys.exit(1)


def send(
    found: Sequence[tuple[RunDir, Tasks]],
    command: Callable[[Run, Tasks], Result],
    timeout: float,
    as_json: bool,
    *,
    cylc_ignores_errors: bool = False,
) -> None:
    def act(run: RunDir, tasks: Tasks) -> bool:
        result = result_of(lambda: command(Run(run, timeout=timeout), tasks))
        return report(run, result, as_json, len(found) > 1, cylc_ignores_errors=cylc_ignores_errors)

    for_each(found, act)


def result_of(command: Callable[[], Result]) -> Result:
    try:
        return command()
    except CommandFailed as failure:
        return failure.result


def report(
    run: RunDir,
    result: Result,
    as_json: bool,
    name_run: bool = False,
    *,
    cylc_ignores_errors: bool = False,
    cylc_says: Sequence[str] = ("Command queued",),
    weir_says: Sequence[str] = (),
) -> bool:
    """Print a result, and return whether the exit status may be 0.

    Cylc answers before it acts, so under its name what it could not yet know is only a warning.
    """
    is_dry_run = bool(result.data.get("dry_run"))
    as_cylc = output.called_as_cylc() and not is_dry_run
    prefix = f"{run.id}: " if name_run else ""
    failed = bool(result.error) and not (as_cylc and cylc_ignores_errors)
    if as_json:
        output.print_json({"workflow": run.id, **result.to_json()})
    else:
        for line in ([] if failed else cylc_says) if as_cylc else weir_says or _lines(result):
            print(output.safe(prefix + line), flush=True)
    for pattern, hint in result.unmatched.items():
        (output.warn if as_cylc else output.error)(prefix + describe_miss(pattern, hint))
    if result.error:
        (output.error if failed else output.warn)(prefix + result.error)
    if result.request and not as_json and not as_cylc and not failed and not result.unmatched:
        output.info(f"{prefix}request {result.request}")
    if is_dry_run and not as_json:
        output.info(f"{prefix}this was a dry run, and nothing was changed")
    return not failed and (as_cylc or not result.unmatched)


def _lines(result: Result) -> list[str]:
    changed = list(result.notes) or [f"{task}: changed" for task in result.changed]
    return changed + [f"{task}: unchanged: {why}" for task, why in result.unchanged.items()]
