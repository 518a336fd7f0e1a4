"""What reloading from the source would change. It needs no scheduler, and changes nothing."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from workflow.client.previews import Preview
from workflow.client.records import Plan
from workflow.client.stale import by_template, rerun_command, stale_tasks
from workflow.definition import limits
from workflow.definition.build import load_definition
from workflow.definition.changes import compare
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.rose.install import with_install_options
from workflow.definition.runtime.resources import unsatisfiable_requests
from workflow.definition.site import site_from_text
from workflow.definition.staleness import stale_names
from workflow.rundir.install import pending_changes, source_of
from workflow.rundir.locate import run_containing
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.reader import DefinitionRow, Reader
from workflow.store.restore import stored_definition, stored_options


def validate(path: Path, options: LoadOptions) -> list[str]:
    """The warnings of `weir validate`. Raises WeirError at the first error."""
    if run := run_containing(path):
        if run.database.exists() and not run.made_by_cylc:
            options = with_stored_options(run, options)
        options = replace(options, workflow_id=run.id, run_dir=str(run.path))
    definition = load_definition(path, options, refuse_loops_up_to=limits.LOOPS_REFUSED_UP_TO)
    return [*definition.warnings, *unsatisfiable_requests(definition)]


def preview(run: RunDir, given: LoadOptions | None = None) -> Preview:
    """A run that was never installed from a source is its own."""
    applied = _applied(run)
    options = stored_options(applied, run, given)
    folder = run.path
    if run.source is not None:
        folder, options = source_of(run), with_install_options(run.path, options, run.source)
    return _between(run, applied, load_definition(folder, options, site_from_text(applied.site)))


def plan_for(run: RunDir, edited: Definition) -> Plan | None:
    """For a definition that has already been read. None if the run never started."""
    try:
        return _between(run, _applied(run), edited).plan
    except NeverStarted:
        return None


def with_stored_options(run: RunDir, options: LoadOptions) -> LoadOptions:
    """The options that the run was played with, beneath the given ones."""
    with Reader(run.database) as reader:
        row = reader.definition()
    if row is None:
        return options
    merged = stored_options(row, run, options)
    # A restart cannot move the initial point, but a look at the definition can.
    return replace(merged, initial_point=options.initial_point or merged.initial_point)


def _applied(run: RunDir) -> DefinitionRow:
    with Reader(run.database) as reader:
        if (row := reader.definition()) is None:
            raise NeverStarted
        return row


def _between(run: RunDir, applied: DefinitionRow, edited: Definition) -> Preview:
    old = stored_definition(applied)
    changes = pending_changes(run) if run.source else []
    files = [each.path for each in changes if not each.is_folder]
    with Reader(run.database) as reader:
        stale = stale_tasks(reader, edited, stale_names(old, edited, files))
        named = by_template(reader, edited, stale)
    plan = Plan(
        version=applied.version,
        **compare(old, edited)._asdict(),
        files=tuple(files),
        stale=tuple(f"{edited.cycling.format_point(point)}/{name}" for point, name in stale),
        rerun=rerun_command(run.id, edited, named) if stale else None,
    )
    return Preview(plan, list(map(str, changes)))
