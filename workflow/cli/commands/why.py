"""`weir why`."""

from __future__ import annotations

import re
import shutil
import textwrap

import click

from workflow.base.why_text import advice_lines, reason_lines
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.querying import print_attention, print_facts, run_and_task
from workflow.client.explaining import explain
from workflow.client.forecast.brief import time_facts
from workflow.client.records import concerns_from

# Where there is no terminal to ask.
_COLUMNS = 120
_CLAUSE = re.compile(r"(?<=[:;] )[^:;]{1,30}(?=[:;]|$)")
# Text for a terminal has had its control characters escaped.
_GLUE = "\0"


def _wrapped(line: str) -> str:
    """The rest of a long line hangs beneath its start. A job's own lines stay as they are."""
    width = max(shutil.get_terminal_size((_COLUMNS, 0)).columns, 40)
    text = line.lstrip()
    if len(line) <= width or text.startswith("| "):
        return line
    indent = " " * (len(line) - len(text) + 4)
    # A short clause, such as "exit code 7", stays on one line, where a search can find it.
    glued = _CLAUSE.sub(lambda clause: clause[0].replace(" ", _GLUE), line)
    lines = textwrap.wrap(
        glued, width, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines).replace(_GLUE, " ")


@click.command()
@click.argument("ids", metavar="ID[//TASK]", nargs=-1, required=True)
@request.json_option
@request.timeout_option
def command(ids: tuple[str, ...], as_json: bool, timeout: float) -> None:
    """Explain why a task is not running, or did not run, live or stopped.

    It follows what the task waits for upstream, puts the root cause last, and ends with the
    commands that would help. With no task, it says what the run waits for or why it stalled.

    \b
    Examples:
      weir why forecast
      weir why forecast//20300101T00Z/publish
      weir why forecast//1/ENSEMBLE
      weir why forecast//1/model --json | jq '.reasons[-1]'
    """
    run, task = run_and_task(ids)
    answer = explain(run, task, timeout)
    if warning := answer.get("warning"):
        output.warn(warning)
    if as_json:
        output.print_json(answer)
        return
    print(output.paint(output.safe_line(answer["summary"]), bold=True))
    for line in reason_lines(answer):
        print(_wrapped(f"  {output.safe_line(line)}"))
    if attention := concerns_from(answer.get("attention", ())):
        print("\nNeeds attention:")
        print_attention(attention)
    if facts := time_facts(run, answer["task"]):
        print("\nTimes:")
        print_facts(facts)
    if answer["advice"]:
        print()
    for line in advice_lines(answer):
        print(output.safe_line(line))
