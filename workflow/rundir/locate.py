"""From what a user typed to run directories and definition files."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.rundir.contact import this_user
from workflow.rundir.cylc.imports import successor_of
from workflow.rundir.cylc.runs import cylc_run
from workflow.rundir.ids import Target, parse_id
from workflow.rundir.paths import (
    INSTALL_RECORDS,
    LATEST_RUN,
    MARKER,
    RunDir,
    definition_in,
    run_root,
)
from workflow.rundir.root_name import CYLC_RUN, WEIR_RUN

# The default of `[install]max depth`.
MAX_DEPTH = 4


class RunNotFound(WeirError):
    """No installed run has this ID."""


def is_run(folder: Path) -> bool:
    traces = (MARKER, ".service")
    return definition_in(folder) is not None or any(os.path.exists(folder / t) for t in traces)


def all_runs(under: str = "", max_depth: int = MAX_DEPTH) -> list[RunDir]:
    """Every installed run, or those below an ID, in natural order (run2 before run10)."""
    root = run_root()
    found = walk(root / under, max_depth)
    runs = [RunDir(str(folder.relative_to(root)), folder) for folder in found]
    return sorted(runs, key=lambda run: natural_order(run.id))


def natural_order(text: str) -> list[str | int]:
    parts = re.split(r"([0-9]+)", text)
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def walk(folder: Path, depth: int) -> Iterator[Path]:
    """The runs, or sources, below a folder."""
    try:
        children = [Path(entry) for entry in os.scandir(folder) if entry.is_dir()]
    except OSError:
        return
    for child in children:
        if child.name in (LATEST_RUN, INSTALL_RECORDS) or child.name.startswith("."):
            continue
        if is_run(child):
            yield child
        elif depth > 1:
            yield from walk(child, depth - 1)


def checked_id(target: Target) -> str:
    """The target's workflow ID, sure to be the user's own and to lie below the run root."""
    if target.user and target.user != this_user():
        raise WeirError(f"~{target.user}/{target.workflow} belongs to another user")
    workflow_id = os.path.normpath(target.workflow)
    if workflow_id.startswith((".", "/")) or "\0" in workflow_id:
        raise WeirError(
            f'"{target.workflow}" is not a workflow ID: an ID names a folder below {run_root()}'
            "\n  `weir scan --states=all` lists them; `weir install` makes one from a source"
        )
    return workflow_id


def find_run(workflow: str | Target) -> RunDir:
    """The run that an ID names. `flow` and `flow/runN` mean the latest numbered run."""
    target = parse_id(workflow) if isinstance(workflow, str) else workflow
    workflow_id = checked_id(target).removesuffix(f"/{LATEST_RUN}")
    latest = run_root() / workflow_id / LATEST_RUN
    if os.path.islink(latest):
        workflow_id += "/" + os.path.basename(os.readlink(latest))
    run = RunDir.of(workflow_id)
    if not is_run(run.path):
        run.refuse_if_private()
        raise not_found(workflow_id)
    return run


def not_found(workflow_id: str) -> RunNotFound:
    if below := all_runs(workflow_id):
        return RunNotFound(
            f'"{workflow_id}" holds runs; name one: {", ".join(r.id for r in below)}'
        )
    return RunNotFound(
        f'no workflow "{workflow_id}" is installed in {run_root()}\n  {_hint(workflow_id)}'
    )


def _hint(typed: str) -> str:
    from difflib import get_close_matches

    names = {name for run in all_runs() for name in (run.id, run.name)}
    earlier = Path.home() / WEIR_RUN
    if run_root() == Path.home() / CYLC_RUN and (earlier / typed).is_dir():
        return f"it is in {earlier}; set WEIR_RUN_ROOT to that folder to reach it"
    theirs = cylc_run(typed)
    if successor := successor_of(theirs.id if theirs else typed, theirs, run_root()):
        return f"Cylc's run of that name was imported as {successor.id}"
    if theirs:
        return f"Cylc has such a run: once it has stopped, `weir import {typed}` carries on from it"
    folder = Path(os.path.abspath(typed))
    if run_root() in folder.parents and (name := str(folder.relative_to(run_root()))) in names:
        return f'give an ID, not a path: "{name}"'
    if definition_in(folder):
        return f"that folder is a source: `weir vip {shlex.quote(f'./{typed}')}` makes a run of it"
    if name := max((name for name in names if typed.startswith(f"{name}/")), key=len, default=""):
        rest = typed.removeprefix(name)
        if rest[1:2].isdigit():
            return f'two slashes come before a cycle or task, as in "{name}/{rest}"'
    nearest = get_close_matches(typed, names, n=1)
    return f'did you mean "{nearest[0]}"?' if nearest else "`weir scan --states=all` lists them"


def is_path(argument: str) -> bool:
    """As in Cylc, a path starts with `.` or `/`, and anything else is a name."""
    return argument in (".", "..") or argument.startswith(("/", "./", "../", "~/"))


def definition_path(argument: str) -> Path:
    """The absolute definition file for a path (of a file or a folder) or a workflow ID.

    A bare name is an ID if such a run is installed, and otherwise a relative path.
    """
    if not is_path(argument):
        try:
            return _definition_of(find_run(argument).path)
        except WeirError:
            if not os.path.exists(argument):
                raise
    path = Path(os.path.abspath(os.path.expanduser(argument)))
    return path if path.is_file() else _definition_of(path)


def run_containing(definition: Path) -> RunDir | None:
    """The installed run that a definition file belongs to; None for a source."""
    folder = definition.parent
    if run_root() not in folder.parents:
        return None
    try:
        return find_run(Target(str(folder.relative_to(run_root()))))
    except WeirError:
        return None


def _definition_of(folder: Path) -> Path:
    if definition := definition_in(folder):
        return definition
    if folder.is_dir():
        raise WeirError(f"{folder} has no flow.cylc or flow.py")
    raise WeirError(f"no such file or folder: {folder}")
