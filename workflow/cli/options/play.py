"""The flags of `play`, which `vip` and `run` take too, gathered into one `PlayOptions`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import click

from workflow.cli import output
from workflow.cli.options.common import RUN_MODE, Callback, with_options
from workflow.cli.options.request import Seconds
from workflow.cli.options.template import template_options
from workflow.protocol.launch import PlayOptions


def _flag(*names: str, help: str) -> Callable[[Callback], Callback]:
    return click.option(*names, is_flag=True, help=help)


_OPTIONS = (
    _flag("-N", "--no-detach", "--non-daemon", "no_detach", help="Stay in the foreground."),
    click.option(
        "-m",
        "--mode",
        type=RUN_MODE,
        help="dummy runs jobs that only sleep, and simulation runs none. Default: live.",
    ),
    click.option(
        "--start-cycle-point",
        "--startcp",
        "start_point",
        metavar="POINT",
        help="Begin at this point, and take what comes before it as done.",
    ),
    click.option(
        "-t",
        "--start-task",
        "--starttask",
        "start_tasks",
        multiple=True,
        metavar="CYCLE/TASK",
        help="Begin with this task. May be repeated.",
    ),
    click.option(
        "--stop-cycle-point",
        "--stopcp",
        "stop_point",
        metavar="POINT",
        help="Stop once all tasks up to this point are done; `reload` forgets an earlier one.",
    ),
    click.option(
        "--hold-after",
        "--hold-cycle-point",
        "--holdcp",
        "hold_point",
        metavar="POINT",
        help="Hold all tasks after this point.",
    ),
    _flag("--pause", "paused", help="Start paused."),
    _flag("--abort-if-any-task-fails", "abort_on_failure", help="Exit 1 when a task fails."),
    _flag("--reference-log", help="Write what each job triggered off to reference.log."),
    _flag("--reference-test", help="Exit 1 unless the run matches its reference.log."),
    _flag("--from-backup", help="Set a damaged database aside, and carry on from its backup."),
    _flag("--profile", help="Write log/scheduler/profile.prof, for Python's pstats."),
    click.option(
        "--format",
        "output_format",
        type=click.Choice(["plain", "json"]),
        default="plain",
        help="How to print the outcome.",
    ),
    _flag("--json", "as_json", help="The same as --format=json."),
    click.option("--host", metavar="HOST", help="Start the scheduler there, over SSH."),
    _flag("--take-over", help="Run it here, though its scheduler or that host does not answer."),
    click.option(
        "--comms-timeout",
        "timeout_seconds",
        type=Seconds(allow_zero=False),
        help="How long to wait for a scheduler that is already running.",
    ),
    click.option("--main-loop", multiple=True, metavar="PLUGIN", help="No effect: no plugins."),
    _flag("--upgrade", help="No effect: an older database is always upgraded."),
    _flag("--downgrade", help="No effect: a newer database is always refused."),
)
_FIELDS = (
    *("mode", "start_point", "start_tasks", "stop_point", "hold_point", "paused"),
    *("abort_on_failure", "reference_log", "reference_test", "from_backup", "profile"),
    *("timeout_seconds", "host", "take_over"),
)


def play_options(function: Callback) -> Callback:
    """Add the flags to a command, which receives `options`, `no_detach` and `output_format`."""

    @functools.wraps(function)
    def gather(*args: object, **given: Any) -> None:
        _check(given)
        for name in ("main_loop", "upgrade", "downgrade"):
            if given.pop(name):
                output.warn(f"--{name.replace('_', '-')} has no effect in Weir")
        if given.pop("as_json"):
            given["output_format"] = "json"
        fields = {name: given.pop(name) for name in _FIELDS}
        options = PlayOptions(given.pop("load_options"), verbosity=output.flags.verbosity, **fields)
        function(*args, options=options, **given)

    return with_options(template_options(gather), _OPTIONS)


def _check(given: dict[str, Any]) -> None:
    if given["start_point"] and given["start_tasks"]:
        raise click.UsageError("give --start-cycle-point or --start-task, not both")
    if given["reference_log"] and given["reference_test"]:
        raise click.UsageError("give --reference-log or --reference-test, not both")
