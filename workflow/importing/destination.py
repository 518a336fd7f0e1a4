"""The new run's ID and folder."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workflow.base.errors import WeirError
from workflow.definition.rose.layers import INSTALL_FILE
from workflow.importing.source import Source
from workflow.rundir import names, symlinks, sync
from workflow.rundir.clean import remove_run
from workflow.rundir.cylc.imports import ImportRecord, add_to_index, successor_of
from workflow.rundir.cylc.runs import cylc_root, cylc_run
from workflow.rundir.ignore import NEVER_INSTALLED
from workflow.rundir.install import check_names
from workflow.rundir.locate import all_runs
from workflow.rundir.paths import INSTALL_RECORDS, RunDir, run_numbers, run_root
from workflow.rundir.sources import site_symlink_dirs


def choose(source: Source, name: str) -> tuple[RunDir, ImportRecord | None]:
    """The run of an import that was interrupted, with its record, or else the next number."""
    check_names(name, None, no_run_name=False)
    if (run_root() / name).resolve().is_relative_to(source.run.path.resolve()):
        raise WeirError(
            f"a run of {name} would lie inside Cylc's own, at {source.run.path}"
            "\n  choose another name with --workflow-name"
        )
    for run in all_runs(name):
        if (record := ImportRecord.read(run)) and record.source == source.run.id:
            refuse_if_finished(run)
            source.require_unchanged(run, record.digest)
            return run, record
    names.check_place(name, None, numbered=True, beside_cylc=name == source.name)
    # Rose looks for a run in Cylc's folder, so the number must be free there too.
    taken = (*run_numbers(run_root() / name), *run_numbers(cylc_root() / name))
    return RunDir.of(f"{name}/run{max(taken, default=0) + 1}"), None


def refuse_if_finished(run: RunDir) -> None:
    if (record := ImportRecord.read(run)) and record.finished:
        raise WeirError(
            f"{record.source} has been imported already, as {run.id}"
            f"\n  `weir play {run.id}` carries on; to import it afresh, first"
            f" `weir clean {run.id}`"
        )


def create(source: Source, run: RunDir, record: ImportRecord) -> None:
    """Whole or not at all. Its record keeps it from being played until the import has finished."""
    links = symlinks.planned_links(run, site_symlink_dirs())
    installs = run.path.parent / INSTALL_RECORDS
    installs.mkdir(parents=True, exist_ok=True)
    try:
        run.path.mkdir()
    except FileExistsError:
        raise WeirError(f"another command has just made {run.path}; try again") from None
    try:
        symlinks.make_links(links)
        run.create()
        symlinks.remember(run)
        record.write(run)
        if source.run.source:
            with suppress(FileExistsError):
                (installs / "source").symlink_to(source.run.source)
    except BaseException:
        remove_run(run)
        raise


def take_over_ids(source: Source, run: RunDir, name: str) -> None:
    """Lead the old IDs to the new run. A trial takes none from an import that kept the name."""

    def is_taken(old_id: str) -> bool:
        holder = successor_of(old_id, source.run, run.root)
        return holder is not None and holder.name == source.name != name

    is_latest = cylc_run(source.name) == source.run
    old_ids = {source.run.id, *([source.name] if is_latest else [])}
    add_to_index(run, source.run, [each for each in old_ids if not is_taken(each)])


def copy_workflow_files(source: Source, folder: Path) -> None:
    """All that is in Cylc's run but for its logs, data and private files. Safe to repeat."""
    old, relocate = source.run.path, relocator(source, folder)
    changes = sync.plan(old, folder, _is_left_out)
    sync.apply(changes, old, folder)
    for link in (folder / each.path for each in changes if (folder / each.path).is_symlink()):
        target = os.readlink(link)
        if (moved := relocate(target)) != target:
            link.unlink()
            link.symlink_to(moved)


def relocator(source: Source, folder: Path) -> Callable[[str], str]:
    """A function that makes each path into Cylc's run lead to the same place in `folder`."""
    old = source.run.path
    places = {str((old / part).resolve()): f"{folder}/{part}" for part in symlinks.PARTS[1:]}
    places |= dict.fromkeys((str(old), str(old.resolve())), str(folder))
    longest_first = "|".join(map(re.escape, sorted(places, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w./])(?:{longest_first})(?![\w.+@-])")
    return lambda text: pattern.sub(lambda match: places[match[0]], text)


def _is_left_out(path: str, is_folder: bool) -> bool:
    return path in NEVER_INSTALLED and path != INSTALL_FILE
