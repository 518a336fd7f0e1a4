"""From a command's `WORKFLOW | PATH` argument to the file to read, and how to read it."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import click

from workflow.base.errors import WeirError
from workflow.definition.options import LoadOptions
from workflow.rundir.locate import definition_path, run_containing
from workflow.rundir.paths import RunDir

against_source_option = click.option(
    "--against-source",
    is_flag=True,
    help="Read the source of an installed workflow, with the options that its run has.",
)


def locate_definition(
    argument: str, options: LoadOptions, against_source: bool = False
) -> tuple[Path, LoadOptions]:
    """An installed workflow is read with the options it was played with, beneath the given ones."""
    path = definition_path(argument)
    run = run_containing(path)
    if run is None:
        if against_source:
            raise WeirError(f'--against-source needs an installed workflow, not "{argument}"')
        return path, options
    options = replace(_over_stored(options, run), workflow_id=run.id, run_dir=str(run.path))
    if not against_source:
        return path, options
    from workflow.rundir.install import source_of

    return definition_path(str(source_of(run))), _over_installed(options, run)


def _over_stored(options: LoadOptions, run: RunDir) -> LoadOptions:
    if not run.database.exists() or run.made_by_cylc:
        return options
    from workflow.client.planning import with_stored_options

    return with_stored_options(run, options)


def _over_installed(options: LoadOptions, run: RunDir) -> LoadOptions:
    """The `-O`, `-D` and `-S` of `install` are in the run's files, which the source lacks."""
    from workflow.definition.rose.install import with_install_options

    return with_install_options(run.path, options, run.source)
