"""`weir import`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.filesize import decimal
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn

from platforms.wording import counted
from workflow.cli import output
from workflow.cli.options import request
from workflow.client.imports import Import
from workflow.client.run import Run


@click.command()
@click.argument("cylc_id")
@click.option("-n", "--workflow-name", metavar="NAME", help="Import under NAME, not Cylc's name.")
@click.option("--no-data", is_flag=True, help="Do not copy share and work.")
@click.option("--dry-run", is_flag=True, help="Say what would be done, and change nothing.")
@request.json_option
def command(
    cylc_id: str, workflow_name: str | None, no_data: bool, dry_run: bool, as_json: bool
) -> None:
    """Make a run that carries on from a stopped Cylc run; `weir play` then starts it.

    It keeps the name and takes the next run number. Job logs, share and work are copied on every
    install target, and nothing of Cylc's run is changed. If it is interrupted, repeat it.

    \b
    Examples:
      weir import forecast --dry-run
      weir import forecast && weir play forecast
      weir import forecast/run3 --workflow-name=forecast-trial --no-data
    """
    with _progress_bar() as progress:
        done = Run.import_cylc(
            cylc_id, name=workflow_name, data=not no_data, dry_run=dry_run, progress=progress
        )
    if as_json:
        output.print_json(done.to_json())
        return
    for line in _summary(done):
        print(output.safe_line(line))
    sys.stdout.flush()
    for warning in done.warnings:
        output.warn(warning)
    if not dry_run:
        output.info(f"to carry on: weir play {done.workflow}")


@contextmanager
def _progress_bar() -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True, no_color=not output.use_color(sys.stderr))
    columns = "{task.description}", BarColumn(), DownloadColumn(), TimeRemainingColumn()
    is_hidden = output.flags.verbosity < 0 or not sys.stderr.isatty()
    with Progress(*columns, console=console, transient=True, disable=is_hidden) as bar:
        task = bar.add_task("reading Cylc's run", total=None)
        yield lambda done, total: bar.update(
            task, description="copying", completed=done, total=total
        )


def _summary(done: Import) -> Iterator[str]:
    verb, copied = ("WOULD IMPORT", "to copy") if done.dry_run else ("IMPORTED", "copied")
    yield f"{verb} {done.workflow} from Cylc {done.cylc_version}'s {done.source}"
    yield f"  {counted(done.tasks, 'task')} in the pool, {counted(done.jobs, 'past job')}"
    yield f"  {counted(done.bytes, 'byte')} {copied}"
    for target in dict.fromkeys(each.install_target for each in done.copies):
        own = (each for each in done.copies if each.install_target == target)
        yield f"    on {target}: {', '.join(f'{e.folder} {decimal(e.bytes)}' for e in own)}"
