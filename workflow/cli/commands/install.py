"""`weir install`, and its options and steps for the commands that also install."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from workflow.cli import output
from workflow.cli.options.common import Callback, with_options
from workflow.cli.options.request import Seconds
from workflow.cli.options.template import rose_options
from workflow.client.discovery.scan import TIMEOUT_SECONDS, survey
from workflow.rundir.install import install
from workflow.rundir.locate import all_runs
from workflow.rundir.paths import RunDir
from workflow.rundir.sources import default_name, find_source
from workflow.rundir.symlinks import parse_symlink_dirs

if TYPE_CHECKING:
    from workflow.definition.options import LoadOptions

_OPTIONS = (
    click.option(
        "-n", "--workflow-name", metavar="NAME", help="Install under NAME, not the source's name."
    ),
    click.option("-r", "--run-name", metavar="NAME", help="Name the run instead of numbering it."),
    click.option("--no-run-name", is_flag=True, help="Install as NAME itself, not NAME/run1."),
    click.option(
        "--symlink-dirs",
        metavar="PART=DIR,...",
        help="Keep run, log, log/job, share, share/cycle or work on other disks, in place of "
        "the site's choice. '' keeps everything in the run directory.",
    ),
    click.option("--no-ping", is_flag=True, help="Do not ask its other live runs their state."),
)


def install_options(function: Callback) -> Callback:
    """Give a command the keyword arguments of `install_source` that say where to install."""
    return with_options(function, _OPTIONS)


def install_source(
    source: str | None,
    *,
    workflow_name: str | None = None,
    run_name: str | None = None,
    no_run_name: bool = False,
    symlink_dirs: str | None = None,
    no_ping: bool = False,
    timeout: float | None = None,
    load_options: LoadOptions | None = None,
    announce: Callable[[str], None] = print,
) -> RunDir:
    """Install the source that the user named, and say so."""
    folder = find_source(source)
    run = install(
        folder,
        default_name(source, folder) if workflow_name is None else workflow_name.rstrip("/"),
        run_name=run_name,
        no_run_name=no_run_name,
        symlink_dirs=None if symlink_dirs is None else parse_symlink_dirs(symlink_dirs),
        load_options=load_options,
    )
    announce(output.safe_line(f"INSTALLED {run.id} from {folder}"))
    if run.name != run.id:
        others = [each for each in all_runs(run.name) if not each.made_by_cylc]
        for found in survey(others, ask=not no_ping, timeout=timeout or TIMEOUT_SECONDS):
            if found.contact and not found.contact.is_stale:
                output.info(f"note: {found.run.id} is still {found.state}")
    return run


@click.command()
@click.argument("source", required=False)
@install_options
@click.option(
    "--comms-timeout",
    "timeout",
    type=Seconds(allow_zero=False),
    help=f"How long to wait for those runs to answer. Default: {TIMEOUT_SECONDS:g}.",
)
@rose_options
def command(source: str | None, **options: Any) -> None:
    """Copy a source into a new run directory.

    SOURCE is a path, or a name in the site's source dirs (~/cylc-src); the default is the current
    folder. Runs go in ~/weir-run, or $WEIR_RUN_ROOT. Files that match .cylcignore are left out.

    \b
    Examples:
      weir install ./forecast                  # forecast/run1, then forecast/run2, ...
      weir install forecast --run-name=trial   # forecast/trial
      weir install -n ops/daily --no-run-name  # the current folder, as ops/daily
    """
    install_source(source, **options)
