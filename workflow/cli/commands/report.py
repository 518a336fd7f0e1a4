"""`weir report`."""

from __future__ import annotations

import sys
from pathlib import Path

import click

from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import run_and_task
from workflow.cli.sending import usage
from workflow.rundir.ids import parse_pattern


@click.command()
@click.argument("workflow", metavar="ID[//CYCLES]")
@click.option("-o", "--output", "file", metavar="FILE", help="Write the page here; - is stdout.")
@request.json_option
@request.timeout_option
def command(workflow: str, file: str | None, as_json: bool, timeout: float) -> None:
    """Write one self-contained HTML page about a run, live or stopped.

    It has a timeline of the jobs, the critical path, time spent waiting against running, and the
    failures with their causes. The page goes to stdout or, if that is a terminal, to
    log/report.html in the run directory. --json prints the figures instead.

    \b
    Examples:
      weir report forecast -o forecast.html
      weir report forecast//20300101T00Z..20300107T18Z -o week.html
      weir report forecast --json | jq '.critical_path[].job'
    """
    from workflow.report.facts import gather
    from workflow.report.page import render

    if file == "" or (as_json and file == "-"):
        raise usage("--output needs the name of a file")
    run, cycles = run_and_task([workflow])
    if cycles and parse_pattern(cycles).task:
        raise usage(f"give whole cycles, as in {run.id}//FIRST..LAST")
    report = gather(run, timeout, cycles, draw=file is not None or not as_json)
    if warning := report.why.get("warning"):
        output.warn(warning)
    if file is None and not as_json:
        file = str(run.path / "log/report.html") if sys.stdout.isatty() else "-"
    if file == "-":
        sys.stdout.buffer.write(render(report).encode())
    elif file:
        try:
            Path(file).write_text(render(report), "utf-8")
        except OSError as error:
            raise WeirError(f"cannot write {file}: {error.strerror}") from None
        output.info(f"wrote {file}")
    if as_json:
        output.print_long_json(report.to_json())
