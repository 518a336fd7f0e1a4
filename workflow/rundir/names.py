"""What a run may be called, and where it may be installed."""

from __future__ import annotations

import os
import re
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.locate import all_runs, is_run
from workflow.rundir.paths import (
    CYLC_DEFINITION_NAMES,
    INSTALL_RECORDS,
    LATEST_RUN,
    MARKER,
    NUMBERED_RUN,
    run_numbers,
    run_root,
)

RESERVED = {*CYLC_DEFINITION_NAMES, INSTALL_RECORDS, LATEST_RUN, ".service", "log", "share", "work"}
_MAX_LENGTH = 254


def check_name(name: str, option: str) -> None:
    """Apply Cylc's rules to a workflow name, or to one with its run name."""
    parts = name.split("/")
    if not 0 < len(name) <= _MAX_LENGTH:
        problem = f"it must have 1 to {_MAX_LENGTH} characters"
    elif not re.fullmatch(r"[\w/+.@-]+", name):
        problem = "use only letters, digits and / _ + - . @"
    elif re.match(r"[/.\d-]", name) or any(not part or part[0] == "." for part in parts):
        problem = "it may not start with a digit, a dash or a slash, nor any part with a dot"
    elif reserved := [part for part in parts if part in RESERVED or NUMBERED_RUN.fullmatch(part)]:
        problem = f'"{reserved[0]}" is reserved'
    else:
        return
    raise WeirError(f'invalid name "{name}": {problem}\n  choose another with {option}')


def point_latest(base: Path) -> None:
    """Aim `runN` at the highest numbered run, or remove it if there is none."""
    if numbers := run_numbers(base):
        draft = base / f".{LATEST_RUN}-{os.getpid()}"
        draft.symlink_to(f"run{numbers[-1]}")
        draft.replace(base / LATEST_RUN)
    elif (base / LATEST_RUN).is_symlink():
        (base / LATEST_RUN).unlink()


def check_place(name: str, run_name: str | None, numbered: bool, beside_cylc: bool = False) -> None:
    """Refuse a run that would lie within another installation, hold one, or mix naming schemes.

    Only an import goes `beside_cylc`, as the first of Weir's runs under a name that Cylc uses.
    """
    base = run_root() / name
    for above in map(run_root().joinpath, Path(name).parents[:-1]):
        if is_run(above) or (above / INSTALL_RECORDS).is_dir():
            raise WeirError(f"cannot install inside the workflow at {above}; choose another name")
    target = base / (run_name or "")
    if is_run(base) or (not numbered and is_run(target)):
        existing = name if is_run(base) else f"{name}/{run_name}"
        raise WeirError(
            f"{existing} is already installed\n"
            f"  update it with `weir reinstall {existing}`, or choose another name"
        )
    runs = [run for run in all_runs(name) if not (beside_cylc and run.made_by_cylc)]
    # `runN` and the link to the source are Cylc's, until a run has been imported beside its own.
    if runs and not any((run.path / MARKER).exists() for run in runs):
        for run in runs:
            run.refuse_if_made_by_cylc()
    for run in runs:
        is_numbered = bool(NUMBERED_RUN.fullmatch(run.path.name))
        if run.install_base != base or not (numbered or run_name):
            raise WeirError(f"{base} already holds the run {run.id}; choose another name")
        if is_numbered != numbered:
            remedy = "leave out --run-name" if is_numbered else "name this one with --run-name"
            raise WeirError(f"{name} already has the run {run.id}; {remedy}")
