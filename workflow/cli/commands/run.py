"""`weir run`. This process is the scheduler: whatever ends one ends the other."""

from __future__ import annotations

import os
import sys
import time
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

import click

from workflow.base.errors import WeirError
from workflow.base.why_text import reason_lines
from workflow.cli import output
from workflow.cli.commands.vip import validate_and_install, vip_options
from workflow.cli.progress.plain import PlainLines
from workflow.cli.progress.reporter import Reporter
from workflow.cli.progress.summary import summary_lines
from workflow.client import Run
from workflow.client.live.progress import Tally, attention, job_counts
from workflow.protocol.launch import PlayOptions

if TYPE_CHECKING:
    from workflow.pool.model.rows import Changes
    from workflow.pool.pool import Pool


class _Observer:
    """Hears of each commit, on the scheduler's loop."""

    def __init__(self, *, stop_at_stall: bool) -> None:
        self.tally = Tally()
        # Why the run is stalled; empty while it is not.
        self.stall: list[str] = []
        self._stop_at_stall = stop_at_stall

    def __call__(self, pool: Pool, changes: Changes) -> str | None:
        """Returns a reason to stop the run, if there is one."""
        if not pool.stalled:
            self.stall = []
        elif pool.condition == "stalled" or not self.stall:
            self.stall = _explain_stall(pool)
        self.tally.follow_attention(pool, changes)
        self.tally.record(changes.jobs, pool.condition, self.stall)
        if self._stop_at_stall and self.stall:
            return "it stalled, and `weir run` had no terminal to wait on"
        return None


def _explain_stall(pool: Pool) -> list[str]:

    reasons = reason_lines(pool.why(None, time.time()))
    more = f"`weir why {pool.context.workflow_id}` gives the commands that would help"
    return [pool.stall_cause, *reasons, more]


@click.command()
@vip_options
def command(
    source: str | None, options: PlayOptions, no_detach: bool, output_format: str, **rest: Any
) -> None:
    """Validate a source, install it as a new run, and play that here, with its progress.

    The exit status is 0 only if the run completes. At a stall it says why; on a terminal it then
    waits for you to steer it, and elsewhere it stops. Ctrl-C stops the scheduler and leaves its
    jobs running: `weir play` carries on. --verbose shows the scheduler's log instead of progress,
    --quiet only the summary, and --json one object at the end.

    \b
    Examples:
      weir run ./forecast
      weir run ./forecast -s MEMBERS=20 --stopcp 20300102
      weir run ./forecast --mode=simulation
    """
    from workflow.scheduler.lifetime.main import serve

    as_json = output_format == "json"
    folder, options = validate_and_install(source, options, output.info, **rest)
    run = Run(folder)
    on_terminal = sys.stdout.isatty() and not as_json
    observer = _Observer(stop_at_stall=not on_terminal)
    started = time.monotonic()
    with nullcontext() if as_json else _progress(run, observer.tally):
        echo = sys.stderr if output.flags.verbosity > 0 else None
        ending = serve(folder, options, echo=echo, on_commit=observer)
    seconds = time.monotonic() - started
    stall = [] if ending.kind == "completed" else observer.stall
    outcome = "stalled" if stall else ending.kind
    if as_json:
        facts = {"workflow": run.id, "outcome": outcome, "reason": ending.reason, "stall": stall}
        figures = {"seconds": seconds, "jobs": job_counts(run)}
        output.print_json({**facts, **figures, "attention": [c.to_json() for c in attention(run)]})
    else:
        print("\n".join(summary_lines(run, outcome, seconds, stall)), flush=True)
    if outcome != "completed":
        reason = "it stalled" if stall else ending.reason
        raise WeirError(f"{run.id} did not complete: {reason}\n  `weir play {run.id}` carries on")


def _progress(run: Run, tally: Tally) -> AbstractContextManager[None]:
    if output.flags.verbosity:
        return nullcontext()
    if not sys.stdout.isatty() or os.environ.get("TERM") == "dumb":
        return Reporter(run, tally, PlainLines())
    from workflow.cli.progress.live import LivePanel

    return Reporter(run, tally, LivePanel(run.id))
