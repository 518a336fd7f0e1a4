"""`weir jobs`."""

from __future__ import annotations

import time
from itertools import chain

import click

from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.progress.wording import state_word
from workflow.cli.querying import print_table, run_and_task
from workflow.client.records import Job

_HEADINGS = ["JOB", "STATE", "EXIT", "PLATFORM", "RUNNER ID", "STARTED", "SECONDS", ""]


def _row(job: Job) -> list[object]:
    started = seconds = None
    if job.started_at is not None:
        started = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(job.started_at))
        if job.finished_at is not None:
            seconds = f"{max(0, job.finished_at - job.started_at):.1f}"
    note, state = job.note or "", state_word(job)
    return [job.id, state, job.exit_code, job.platform, job.runner_id, started, seconds, note]


@click.command()
@request.ids_argument
@request.json_option
def command(ids: tuple[str, ...], as_json: bool) -> None:
    """List every job so far of a run, live or stopped, or those of some of its tasks.

    \b
    Examples:
      weir jobs forecast
      weir jobs 'forecast//*/ENSEMBLE'
      weir jobs forecast --json | jq '.[] | select(.state == "failed")'
    """
    from workflow.client.history import read_jobs

    rest = read_jobs(*run_and_task(ids))
    # Any error comes before anything is printed.
    first = next(rest, None)
    jobs = chain([first], rest) if first else rest
    if as_json:
        output.print_long_json(job.to_json() for job in jobs)
    elif first:
        print_table(_HEADINGS, map(_row, jobs))
    else:
        output.info("no jobs so far")
