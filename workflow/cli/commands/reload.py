"""`weir reload`."""

from __future__ import annotations

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import Tasks, for_each, report, result_of, targets
from workflow.client.run import Run
from workflow.rundir.install import uninstalled_edits
from workflow.rundir.paths import RunDir

_FILES_NAMED = 3


def _mention_edits(run: RunDir) -> None:
    if edits := [change.path for change in uninstalled_edits(run)]:
        names = ", ".join(edits[:_FILES_NAMED]) + (", ..." if edits[_FILES_NAMED:] else "")
        output.warn(
            f"the source has edits that are not installed, so not reloaded: {names}"
            f"\n  `weir vr {run.id}` installs and applies them"
        )


@click.command()
@request.ids_argument
@request.global_option
@request.check_version_option
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...], site: bool, check_version: int | None, as_json: bool, timeout: float
) -> None:
    """Apply the flow.cylc or flow.py in the run directory to the live run.

    To apply edits to the source, use `weir vr`. Jobs that are under way carry on as they were
    defined. A definition that is not valid is refused, and changes nothing.

    \b
    Examples:
      weir reinstall forecast && weir reload forecast
      weir reload forecast --global
      weir reload forecast --check-version 3
    """
    found = targets(ids, "refused")

    def act(folder: RunDir, _: Tasks) -> bool:
        run = Run(folder, timeout=timeout)
        result = result_of(lambda: run.reload(check_version=check_version, site=site))
        output.warn_of_definition(result.data.get("warnings", ()))
        all_well = report(folder, result, as_json, len(found) > 1, cylc_ignores_errors=True)
        _mention_edits(folder)
        return all_well

    for_each(found, act)
