"""`weir cat-log`."""

from __future__ import annotations

import codecs
import os
import re
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING

import click

from workflow.base.errors import WeirError
from workflow.base.ids import range_ends
from workflow.cli import output
from workflow.cli.pipes import check_for_reader
from workflow.rundir import logs
from workflow.rundir.contact import live_contact
from workflow.rundir.ids import is_glob, parse_pattern, parse_single
from workflow.rundir.locate import find_run
from workflow.rundir.paths import RunDir

if TYPE_CHECKING:
    from workflow.client.job_hosts.remote_file import RemoteFile

_MODES = {
    "p": "print",
    "l": "list-dir",
    "d": "print-dir",
    "c": "cat",
    "t": "tail",
    "te": "tail-end",
    "a": "auto",
}


@click.command()
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("-f", "--file", "name", metavar="LOG", help="A letter from above, or a file's name.")
@click.option(
    "-m",
    "--mode",
    type=click.Choice([*_MODES, *_MODES.values()]),
    default="cat",
    metavar="MODE",
    help="c or cat (the default); t or tail follows from the start, and te or tail-end from near "
    "the end; a or auto follows only while the job or run is live; p or print gives the path, "
    "d or print-dir its folder, and l or list-dir the files there are.",
)
@click.option(
    "--tail-lines",
    type=click.IntRange(0),
    default=5000,
    metavar="N",
    help="How many lines tail-end starts with. Default: 5000.",
)
@click.option(
    "-r",
    "--rotation",
    type=int,
    metavar="N",
    help="An earlier log of the run: 0 is the latest, 1 the one before, -1 the first.",
)
@click.option(
    "-s",
    "-t",
    "--submit-number",
    "--try-number",
    "submit",
    metavar="N",
    help="Which of the task's jobs. Default: NN, the latest.",
)
@click.option("-o", "--force-remote", is_flag=True, help="Read the job host's file, not its copy.")
@click.option("--prepend-path", is_flag=True, help="Start with a line `# HOST:PATH`.")
def command(
    ids: tuple[str, ...],
    name: str | None,
    mode: str,
    tail_lines: int,
    rotation: int | None,
    submit: str | None,
    force_remote: bool,
    prepend_path: bool,
) -> None:
    """Print or follow a log of a run or of a job, wherever the job ran.

    On a terminal, control characters are shown and not obeyed; a pipe gets the exact bytes.

    \b
    A run's logs:                      A job's logs:
      s  the scheduler's (default)       o  job.out (default)
      c  the definition as applied       e  job.err
      p  the same, after Jinja2 only     j  the job script
      i  the install log                 s  job.status
      v  the source's git commit         x  job.xtrace
                                         a  job-activity.log

    \b
    Examples:
      weir cat-log forecast
      weir cat-log forecast//20300101T00Z/model -f e
      weir cat-log forecast//20300101T00Z/model/02 --mode=tail
    """
    mode = _MODES.get(mode, mode)
    target = parse_single(ids)
    run = find_run(target)
    file: logs.LocalFile | RemoteFile
    if target.tasks:
        if rotation is not None:
            raise click.UsageError("--rotation is for a run's logs; for a job, use -s")
        file, is_live = _job_log(run, target.tasks, name or "o", submit, force_remote)
    elif submit is not None:
        raise click.UsageError(f"--submit-number needs a task, as in {run.id}//1/a")
    elif mode == "list-dir":
        _print_lines(logs.workflow_log_names(run))
        return
    else:
        file = logs.LocalFile(logs.workflow_log(run, name, rotation))
        is_live = mode == "auto" and not run.made_by_cylc and live_contact(run) is not None
    if mode == "list-dir":
        _print_lines(file.neighbours())
    elif mode in ("print", "print-dir"):
        _print_lines([file.location() if mode == "print" else os.path.dirname(file.location())])
    else:
        if prepend_path:
            _print_lines([f"# {file.host}:{file.location()}"])
        if mode == "cat" or (mode == "auto" and not is_live):
            _copy_out(file.read())
        else:
            _copy_out(file.follow(tail_lines if mode == "tail-end" else None))


def _job_log(
    run: RunDir, tasks: tuple[str, ...], name: str, submit: str | None, force_remote: bool
) -> tuple[logs.LocalFile | RemoteFile, bool]:
    """The file, and whether its job has yet to end."""
    from workflow.client.job_hosts.job_logs import (
        find_job,
        job_file,
        local_file,
        no_job,
        require_logs,
    )

    pattern = parse_pattern(f"//{tasks[0]}")
    is_many = len(tasks) > 1 or is_glob(tasks[0]) or range_ends(pattern.cycle)
    if is_many or not pattern.task or any(pattern[3:]):
        raise click.UsageError(f"name one task or job, as in {run.id}//1/a or {run.id}//1/a/02")
    submit = submit or pattern.job or "NN"
    if not re.fullmatch("NN|[0-9]{1,9}", submit):
        raise click.UsageError(f'"{submit}" is not a submit number, or NN')
    number = None if submit == "NN" else int(submit)
    name = logs.checked_name(logs.JOB_FILES.get(name, name))
    job = None if run.private_to else find_job(run, pattern.cycle, pattern.task, number)
    if job is None:
        # The run may be Cylc's or another user's, or have lost its database.
        folder = run.job_log_dir(pattern.cycle, pattern.task, number)
        if not folder.is_dir():
            run.refuse_if_private()
            raise no_job(run, pattern.cycle, pattern.task)
        return logs.LocalFile(folder / name), False
    require_logs(job)
    if name == logs.JOB_FILES["a"] and not local_file(run, job, name).exists():
        task = f"{job.cycle}/{job.name}"
        raise WeirError(f"this job has no {name}; see `weir events {run.id}//{task}`")
    return job_file(run, job, name, force_remote=force_remote), job.finished_at is None


def _print_lines(lines: Iterable[str]) -> None:
    _copy_out(os.fsencode(f"{line}\n") for line in lines)


def _copy_out(chunks: Iterable[bytes]) -> None:
    sink = sys.stdout.buffer
    for chunk in _made_safe(chunks) if sys.stdout.isatty() else chunks:
        if chunk:
            sink.write(chunk)
            sink.flush()
        else:
            check_for_reader()


def _made_safe(chunks: Iterable[bytes]) -> Iterable[bytes]:
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    for chunk in chunks:
        yield output.safe(decoder.decode(chunk)).encode()
    yield output.safe(decoder.decode(b"", final=True)).encode()
