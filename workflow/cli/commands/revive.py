"""`weir revive`."""

from __future__ import annotations

import sys
import time
from collections.abc import Sequence
from contextlib import suppress

import click

from platforms.wording import utc_text
from workflow.cli import output
from workflow.client.discovery.targets import find_targets
from workflow.revival.reviving import Revived, Verdict, revive, watch
from workflow.revival.run_hosts import usable_site
from workflow.rundir.locate import RunNotFound, all_runs
from workflow.rundir.paths import RunDir


@click.command()
@click.argument("workflows", nargs=-1, metavar="[ID]...")
@click.option("--watch", "stays", is_flag=True, help="Stay, and revive each run within 10 s.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON: with --watch, a line a change.")
def command(workflows: tuple[str, ...], stays: bool, as_json: bool) -> None:
    """Restart each run whose scheduler died, or was ended by SIGTERM or SIGHUP.

    With no ID it looks at all of your runs. A run comes back in the background, from its stored
    definition and with its pause kept. One that is live, complete or aborted, or was told to stop,
    is left. One that keeps dying is given up until you play it. It is safe to call every minute,
    and from several machines. The exit status is 1 if a run could not be restarted.

    \b
    Examples:
      weir revive
      weir revive 'ops/*' --json
      weir revive --watch
    """
    depth = usable_site().install.max_depth
    runs = _named(workflows) if workflows else all_runs(max_depth=depth)
    if not stays:
        found = revive(runs)
        _report(found, as_json, says_all=bool(workflows))
        sys.exit(any(each.verdict is Verdict.FAILED for each in found))
    for news in watch(lambda: _still_named(workflows) if workflows else all_runs(max_depth=depth)):
        _report(news, as_json, says_all=False)


def _named(workflows: Sequence[str]) -> list[RunDir]:
    targets = find_targets(workflows)
    if any(tasks for _, tasks in targets):
        raise click.UsageError("give workflow IDs, with no cycle or task")
    return [run for run, _ in targets]


def _still_named(workflows: Sequence[str]) -> list[RunDir]:
    """A run may be cleaned, or a later one installed, while this watches."""
    runs: list[RunDir] = []
    for workflow in workflows:
        with suppress(RunNotFound):
            runs += _named([workflow])
    return list(dict.fromkeys(runs))


def _report(found: Sequence[Revived], as_json: bool, *, says_all: bool) -> None:
    revived = [each for each in found if each.verdict is Verdict.REVIVED]
    left = [each for each in found if each.verdict is not Verdict.REVIVED]
    if as_json:
        reasons = [{"workflow": each.workflow, "reason": each.reason} for each in left]
        output.print_json({"revived": [each.workflow for each in revived], "left": reasons})
        return
    stamp = f"{utc_text(time.time())} " if output.flags.timestamps else ""
    for each in revived if output.flags.verbosity >= 0 else ():
        print(output.safe_line(f"{stamp}{each.workflow}: revived: {each.reason}"), flush=True)
    quietly = output.info if says_all else output.detail
    tellers = {Verdict.FAILED: output.error, Verdict.NEEDS_ATTENTION: output.warn}
    for each in left:
        tellers.get(each.verdict, quietly)(f"{each.workflow}: left: {each.reason}")
