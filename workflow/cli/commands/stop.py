"""`weir stop`."""

from __future__ import annotations

import time
from collections.abc import Callable

import click

from workflow.base.states import RunState
from workflow.cli import output
from workflow.cli.options import request
from workflow.cli.sending import Tasks, for_each, report, result_of, targets, usage
from workflow.client.errors import Disconnected, NotRunning, TimedOut
from workflow.client.results import NeverHappened, Result
from workflow.client.run import Run
from workflow.rundir.ids import parse_pattern
from workflow.rundir.paths import RunDir

_EXIT_SECONDS = 10.0


def _wall_time(text: str) -> float:
    from workflow.cycling.factory import make_cycling

    cycling = make_cycling("gregorian", time.strftime("%z"))
    return cycling.wall_time(cycling.parse_point(text))


def _stop_at(run: Run, place: str) -> Result:
    pattern = parse_pattern(place)
    if pattern.job or pattern.cycle_selector or pattern.task_selector:
        raise usage(f'"{place}" is neither a cycle point nor a task')
    return run.stop_after(task=place) if pattern.task else run.stop_after(point=pattern.cycle)


def _unless_gone(run: Run, stop: Callable[[], Result]) -> Result:
    """Raises NotRunning if the scheduler has ended, or was ending as the command came."""
    try:
        result = result_of(stop)
    except Disconnected as error:
        if isinstance(error, TimedOut) or not _ends_soon(run):
            raise
    else:
        is_late = result.error and run.status().state in (RunState.STOPPING, RunState.STOPPED)
        if not (is_late and _ends_soon(run)):
            return result
    # It may have ended in a way that would have it revived.
    return result_of(stop)


def _ends_soon(run: Run) -> bool:
    try:
        run.wait_stopped(timeout=_EXIT_SECONDS)
    except NeverHappened:
        return False
    return True


@click.command()
@request.ids_argument
@click.option("-k", "--kill", is_flag=True, help="Kill the jobs first.")
@click.option(
    "-n",
    "--now",
    count=True,
    help="Leave the jobs running. Given twice, do not wait for event handlers either.",
)
@click.option("--flow", type=int, metavar="NUMBER", help="Stop only this flow from spawning tasks.")
@click.option(
    "-w",
    "--wall-clock",
    metavar="TIME",
    help="Stop at this ISO 8601 time; local if it has no zone.",
)
@click.option(
    "--max-polls",
    type=click.IntRange(min=0),
    default=0,
    metavar="N",
    help="Wait up to N intervals for the scheduler to end, and exit 1 if it has not.",
)
@click.option("--interval", type=request.Seconds(), default=60, help="60 by default.")
@request.json_option
@request.timeout_option
def command(
    ids: tuple[str, ...],
    kill: bool,
    now: int,
    flow: int | None,
    wall_clock: str | None,
    max_polls: int,
    interval: float,
    as_json: bool,
    timeout: float,
) -> None:
    """Shut a scheduler down, by default once its jobs have finished.

    `weir play` carries on from there, and picks up any jobs that were left running.

    \b
    Examples:
      weir stop forecast
      weir stop forecast --now --max-polls=1   # and wait until it has gone
      weir stop forecast//20300101T00          # after this cycle
      weir stop forecast//3/publish            # after this task succeeds
      weir stop '*' --kill
    """
    if kill and now:
        raise usage("give --kill or --now, not both")
    if flow is not None and max_polls:
        raise usage("--flow may leave the scheduler running, so it cannot go with --max-polls")
    found = targets(ids, "optional", or_revivable=flow is None and wall_clock is None)
    later = max(len(tasks) for _, tasks in found) + (flow is not None) + (wall_clock is not None)
    if later > 1:
        raise usage("give only one of: a cycle, a task, --flow and --wall-clock")
    if later and (kill or now):
        output.warn("--kill and --now have no effect on a stop that comes later")
    wall_time = None if wall_clock is None else _wall_time(wall_clock)

    def stop(run: Run, tasks: Tasks) -> Result:
        if tasks:
            return _stop_at(run, tasks[0])
        if flow is not None:
            return run.stop_flow(flow)
        if wall_time is not None:
            return run.stop_after(time=wall_time)
        return run.stop("kill" if kill else ("clean", "now", "now-now")[min(now, 2)])

    def act(folder: RunDir, tasks: Tasks) -> bool:
        run = Run(folder, timeout=timeout)
        try:
            result = _unless_gone(run, lambda: stop(run, tasks))
        except NotRunning as error:
            # A stop for later is lost on a stopped run, which only Cylc's exit status lets pass.
            if later and not output.called_as_cylc():
                raise
            already = Result(request=None, notes=(str(error).partition("\n")[0],))
            note = f"{run.id} is not running"
            return report(folder, already, as_json, cylc_says=[f"WorkflowStopped: {note}"])
        if not report(folder, result, as_json, len(found) > 1):
            return False
        stopping.append((folder, tasks))
        return True

    def await_end(folder: RunDir, _: Tasks) -> bool:
        Run(folder).wait_stopped(timeout=max_polls * interval)
        return True

    stopping: list[tuple[RunDir, Tasks]] = []
    try:
        for_each(found, act)
    finally:
        # Only now, so that the runs all stop side by side.
        if max_polls:
            for_each(stopping, await_end)
