"""`weir attach`."""

from __future__ import annotations

import codecs
import sys
from typing import TextIO

import click

from workflow.cli import output
from workflow.cli.commands.events import print_event
from workflow.cli.options import request
from workflow.cli.pipes import check_for_reader
from workflow.cli.querying import run_and_task
from workflow.client.attachment import Exit, Output, Remark, attach


class _Stream:
    """Where one of the job's files goes: exact bytes to a pipe, and only text to a terminal."""

    def __init__(self, file: str, sink: TextIO, as_json: bool) -> None:
        self._file = file
        self._sink = sink
        self._as_json = as_json
        self._decoder = codecs.getincrementaldecoder("utf-8")("backslashreplace")
        self._is_mid_line = False

    def write(self, data: bytes) -> None:
        if self._as_json:
            output.print_json({"file": self._file, "text": self._decoder.decode(data)})
            return
        self._is_mid_line = not data.endswith(b"\n")
        if self._sink.isatty():
            data = output.safe(self._decoder.decode(data)).encode()
        self._sink.buffer.write(data)
        self._sink.buffer.flush()

    def end_line(self) -> None:
        if self._is_mid_line:
            self.write(b"\n")


@click.command()
@request.ids_argument
@request.json_option
def command(ids: tuple[str, ...], as_json: bool) -> None:
    """Follow a job's events and output to its end, and exit with its status.

    It takes the task's latest job, or the next if the task is waiting. The job may be on any
    host, or long finished. Ctrl-C leaves it running. With --quiet, only the job's own stdout and
    stderr are printed; with --json, they come as lines of {"file", "text"} among the events.

    \b
    Examples:
      weir attach forecast//1/model
      weir attach forecast//1/model/01 --quiet | grep CFL
    """
    run, task = run_and_task(ids)
    if task is None:
        raise click.UsageError(f"name a task, as in {run.id}//1/a")
    sinks = {"job.out": sys.stdout, "job.err": sys.stderr}
    streams = {file: _Stream(file, sink, as_json) for file, sink in sinks.items()}
    status = 1
    for item in attach(run, task, before_waiting=check_for_reader):
        if isinstance(item, Output):
            streams[item.file].write(item.data)
        elif isinstance(item, Remark):
            output.warn(item.text)
        elif isinstance(item, Exit):
            status = item.status
        elif output.flags.verbosity >= 0:
            streams["job.out"].end_line()
            print_event(item, as_json)
    sys.exit(status)
