"""`weir plan`."""

from __future__ import annotations

import click

from platforms.wording import first_few
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.options.template import template_options
from workflow.cli.querying import whole_run
from workflow.client.planning import preview
from workflow.client.records import Plan
from workflow.definition.options import LoadOptions


def plan_lines(found: Plan) -> list[str]:
    kinds = (
        ("+", "green", found.added),
        ("-", "red", found.removed),
        ("~", "yellow", found.changed),
        ("~", "yellow", found.settings),
    )
    return [
        output.paint(f"{mark} {output.safe_line(name)}", color)
        for mark, color, names in kinds
        for name in names
    ]


def stale_lines(found: Plan, when: str) -> list[str]:
    if found.rerun is None:
        return []
    lines = (
        f"finished, and now stale: {first_few(found.stale)}",
        f"{when}to run them again, with all that followed them:",
        f"  {found.rerun}",
    )
    return list(map(output.safe_line, lines))


@click.command()
@click.argument("workflow", metavar="ID")
@request.json_option
@template_options
def command(workflow: str, as_json: bool, load_options: LoadOptions) -> None:
    """Show what `weir vr` would change, and change nothing.

    It lists the tasks that the source adds (+), removes (-) and changes (~), and the changed
    settings of the whole run. It names the finished tasks that the edit makes stale, and the
    command that runs them again.

    \b
    Examples:
      weir plan forecast
      weir plan forecast -s MEMBERS=20 --json
    """
    run = whole_run(workflow)
    found, files = preview(run, load_options)
    if as_json:
        output.print_json(found.to_json())
        return
    lines = plan_lines(found)
    verdict = "differs from" if lines else "defines the same as"
    print(f"The source {verdict} version {found.version} of {run.id}", *lines, sep="\n", flush=True)
    if files:
        output.info("files to install:" + "".join(f"\n  {output.safe_line(f)}" for f in files))
    if lines or files:
        output.info(f"to apply it: weir vr {run.id} --check-version {found.version}")
    for line in stale_lines(found, "then, "):
        print(line)
