"""`weir play`: start, restart or resume a run."""

from __future__ import annotations

import sys
from dataclasses import replace

import click

from workflow.base.errors import WeirError
from workflow.base.states import Ending
from workflow.cli import output
from workflow.cli.options.play import play_options
from workflow.client import launch
from workflow.protocol.launch import Playing, PlayOptions, PlayOutcome
from workflow.revival.starting import start
from workflow.rundir.locate import find_run
from workflow.rundir.paths import RunDir


@click.command()
@click.argument("workflow")
@play_options
def command(workflow: str, options: PlayOptions, no_detach: bool, output_format: str) -> None:
    """Start an installed workflow, restart a stopped one, or resume a paused one.

    A restart carries on from the last commit, however the scheduler ended. It adopts jobs that are
    still running, applies edits as a reload would, and remembers the mode, template variables and
    cycle points of earlier starts. In the foreground, Ctrl-C stops the scheduler and leaves jobs
    running, and the exit status is 1 if the run aborts.

    \b
    Examples:
      weir play forecast
      weir play forecast --no-detach --mode=simulation
      weir play forecast --start-cycle-point=20300101 --stop-cycle-point=20300201
      weir play forecast --final-cycle-point=reload    # back to the definition's own
      weir play forecast --take-over                   # its host is down
    """
    play(find_run(workflow), options, no_detach, output_format)


def play(run: RunDir, options: PlayOptions, no_detach: bool, output_format: str) -> None:
    options = launch.with_predecessor(run, options)
    if playing := launch.resume(run, options):
        _found_running(run, playing, options, no_detach)
    elif no_detach:
        _stay(run, options, output_format)
        return
    else:
        playing = start(run, options)
    output.warn_of_definition(playing.warnings)
    if output_format == "json":
        _print_json(run, playing)
    elif output.flags.verbosity >= 0:
        outcome = "already running" if playing.outcome == PlayOutcome.RUNNING else playing.outcome
        print(output.safe_line(f"{run.id}: {outcome} on {playing.host} PID={playing.pid}"))
        if playing.request and not output.called_as_cylc():
            output.info(f"request {playing.request}")


def _print_json(run: RunDir, playing: Playing) -> None:
    where = {"host": playing.host, "pid": playing.pid, "workflow_log": str(run.scheduler_log)}
    answer: dict[str, object] = {"request": playing.request, "changed": [], "unchanged": []}
    output.print_json({"workflow": run.id, "outcome": playing.outcome, **where, **answer})


def _found_running(run: RunDir, playing: Playing, options: PlayOptions, no_detach: bool) -> None:
    if no_detach and playing.outcome == PlayOutcome.RUNNING and not output.called_as_cylc():
        raise WeirError(f"{run.id} is already running, as process {playing.pid} on {playing.host}")
    if replace(options, verbosity=0, timeout_seconds=None, predecessor=None) != PlayOptions():
        output.warn(f"{run.id} already has a scheduler, so the options were not applied")


def _stay(run: RunDir, options: PlayOptions, output_format: str) -> None:
    from workflow.scheduler.lifetime.main import serve

    def announce(playing: Playing) -> None:
        output.warn_of_definition(playing.warnings)
        if output_format == "json":
            _print_json(run, playing)

    ending = serve(run, options, echo=sys.stderr, on_start=announce)
    if ending.kind == Ending.ABORTED:
        raise WeirError(f"{run.id} aborted: {ending.reason}")
