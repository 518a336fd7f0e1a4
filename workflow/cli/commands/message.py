"""`weir message`. A job's own messages go through its status file, which outlasts any outage."""

from __future__ import annotations

import os
import re
import sys
import time
from functools import partial
from itertools import groupby

import click

from platforms.wording import utc_text
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import whole_run
from workflow.cli.sending import report, result_of, usage
from workflow.client.run import Run

_SEVERITIES = ("DEBUG", "INFO", "NORMAL", "CUSTOM", "WARNING", "ERROR", "CRITICAL")


def _hand_to_job(words: tuple[str, ...], severity: str) -> None:
    """Inside a job, become its `cylc` command, which comes back here only for another job."""
    in_job = os.path.join(os.environ.get("CYLC_WORKFLOW_RUN_DIR", ""), ".service/bin/cylc")
    if "CYLC_TASK_JOB" in os.environ and not output.called_as_cylc() and os.access(in_job, os.X_OK):
        os.execv(in_job, [in_job, "message", f"--severity={severity}", "--", *words])


def _messages(words: tuple[str, ...], default: str) -> list[tuple[str, str]]:
    texts: list[str] = []
    for word in words:
        if word == "-":
            paragraphs = re.split(r"\n\s*\n", os.fsdecode(sys.stdin.buffer.read()))
            texts += [text.strip("\n") for text in paragraphs if text.strip()]
        else:
            texts.append(word)
    messages = []
    for text in texts:
        severity, colon, rest = text.partition(":")
        if not colon or severity not in _SEVERITIES:
            severity, rest = default, text
        messages.append(("INFO" if severity == "NORMAL" else severity, rest.lstrip(" ")))
    return messages


def _echo(severity: str, texts: list[str]) -> None:
    stream = sys.stderr if severity in ("WARNING", "ERROR", "CRITICAL") else sys.stdout
    now = utc_text(time.time())
    for text in texts:
        print(f"{now} {severity} - {output.safe(text)}", file=stream)


@click.command()
@click.argument("words", metavar="[ID JOB] [SEVERITY:]MESSAGE...", nargs=-1, required=True)
@click.option(
    "-s",
    "-p",
    "--severity",
    "--priority",
    type=click.Choice(_SEVERITIES, case_sensitive=False),
    default="INFO",
    metavar="LEVEL",
    help="For messages that name none: DEBUG, INFO (the default), WARNING, ERROR or CRITICAL.",
)
@request.json_option
@request.timeout_option
def command(words: tuple[str, ...], severity: str, as_json: bool, timeout: float) -> None:
    """Send messages from a job, or in its name.

    A message that is the text of a custom output completes that output. With three or more
    arguments, the first two are the workflow and the job. A dash reads messages from stdin, with
    empty lines between them.

    \b
    Examples:
      weir message "checkpoint written"             # inside a job
      weir message "WARNING:the input is stale"
      weir message forecast 1/model/01 "checkpoint written"
    """
    if not as_json:
        _hand_to_job(words, severity)
    if len(words) > 2:
        workflow, job, words = words[0], words[1], words[2:]
    else:
        workflow, job = os.environ.get("CYLC_WORKFLOW_ID", ""), os.environ.get("CYLC_TASK_JOB", "")
        if not workflow or not job:
            raise usage("outside a job, name the workflow and the job: weir message ID 1/a/01 TEXT")
    folder = whole_run(workflow)
    run = Run(folder, timeout=timeout)
    if not (messages := _messages(words, severity)):
        raise usage("no message was given")
    for level, alike in groupby(messages, lambda message: message[0]):
        texts = [text for _, text in alike]
        if output.called_as_cylc():
            _echo(level, texts)
        result = result_of(partial(run.message, job, *texts, severity=level))
        if not report(folder, result, as_json, cylc_says=()):
            sys.exit(1)
