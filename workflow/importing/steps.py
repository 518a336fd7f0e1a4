"""The steps of an import, in their order.

The new run's record says that it is unfinished until the last step, and `play` refuses it till
then. Each step can be taken again, so repeating the command carries on after any interruption.
"""

from __future__ import annotations

import asyncio
import sys
import tempfile
import time
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from platforms.model import RunInfo
from workflow.base.errors import WeirError
from workflow.definition.build import load_definition
from workflow.definition.model import Definition
from workflow.definition.site import load_site
from workflow.importing import destination, targets
from workflow.importing.cautions import cautions
from workflow.importing.source import Source
from workflow.importing.targets import Survey
from workflow.pool.imported.first_step import FirstStep, first_step
from workflow.pool.model.rows import Changes
from workflow.rundir import names
from workflow.rundir.claim import Claim, make_folders
from workflow.rundir.clean import remove_run
from workflow.rundir.cylc.imports import ImportRecord
from workflow.rundir.install import note_import
from workflow.rundir.paths import RunDir
from workflow.store import files, mirror
from workflow.store.applied import applied_definition
from workflow.store.restore import run_context
from workflow.store.writer import Applied, Writer

# Is given the bytes that have been copied, and their total.
Progress = Callable[[int, int], object]


class Outcome(NamedTuple):
    run: RunDir
    source: Source
    changes: Changes
    survey: Survey
    warnings: list[str]


class _Draft(NamedTuple):
    definition: Definition
    run_info: dict[str, str]
    step: FirstStep


def import_run(
    cylc_id: str, name: str | None, with_data: bool, dry_run: bool, progress: Progress
) -> Outcome:
    now, source = time.time(), Source.open(cylc_id)
    name = source.name if name is None else name.rstrip("/")
    run, interrupted = destination.choose(source, name)
    found = asyncio.run(targets.survey(source, load_site(), with_data, now))
    if dry_run:
        # A template's Python may write beside the definition, so it is never read in place.
        with tempfile.TemporaryDirectory(prefix="weir-") as folder:
            draft = _draft(source, run, name, Path(folder), found, now)
    else:
        record = ImportRecord(source.run.id, source.name, source.digest)
        if not interrupted:
            destination.create(source, run, record)
        make_folders(run)
        with Claim(run):
            # Another command may have finished it during the survey, and it may have been played.
            destination.refuse_if_finished(run)
            try:
                draft = _draft(source, run, name, run.path, found, now)
            except WeirError:
                if not interrupted:
                    remove_run(run)
                raise
            _fill(source, run, draft, found, progress)
            source.require_unchanged(run, source.digest)
            destination.take_over_ids(source, run, name)
            names.point_latest(run.path.parent)
            record._replace(finished=True).write(run)
    warnings = [*found.warnings, *draft.step.warnings, *cautions(source, name, with_data, now)]
    return Outcome(run, source, draft.step.changes, found, warnings)


def _draft(
    source: Source, run: RunDir, name: str, folder: Path, found: Survey, now: float
) -> _Draft:
    """Copy the workflow's files to the folder, and work out the new run's state from them."""
    destination.copy_workflow_files(source, folder)
    definition = load_definition(RunDir(run.id, folder).definition, source.load_options(run, now))
    info = {"uuid": str(uuid.uuid4()), "mode": str(source.state.parameters.mode)}
    contexts = run_context(source.run, info), replace(run_context(run, info), workflow_name=name)
    relocate = destination.relocator(source, run.path)
    step = first_step(source.state, found.sequels, definition, contexts, relocate, now)
    if start := source.state.parameters.start_point:
        cycling, began = definition.cycling, source.state.began_at or now
        point = cycling.resolve_point(start, definition.initial_point, began)
        info["startcp"] = cycling.format_point(point)
    return _Draft(definition, info, step)


def _fill(source: Source, run: RunDir, draft: _Draft, found: Survey, progress: Progress) -> None:
    """The database is first, since `clean` learns from it which hosts have files."""
    changes, definition = draft.step.changes, draft.definition
    applied = applied_definition(definition, 1, changes.events[0].timestamp, draft.run_info)
    files.remove(run.database)
    asyncio.run(_commit(run, changes, applied))
    mirror.catch_up(run.database, run.public_database, definition)
    (run.config_logs / "flow-processed.cylc").write_text(definition.text, "utf-8", "replace")
    note_import(run, source.run.path)

    total, done = sum(part.bytes for each in found.targets for part in each.parts), 0

    def advance(count: int) -> None:
        nonlocal done
        done += count
        progress(done, total)

    advance(0)
    weir = (sys.executable, "-P", "-m", "workflow")
    info = RunInfo(run.id, str(run.path), weir, root_name=run.root_name)
    asyncio.run(targets.copy(found.targets, source, info, advance))


async def _commit(run: RunDir, changes: Changes, applied: Applied) -> None:
    store = await Writer.open(run.database)
    try:
        await store.commit(changes, applied)
    finally:
        await store.close()
