"""`weir vr`."""

from __future__ import annotations

import sys
from contextlib import nullcontext, redirect_stdout
from dataclasses import replace
from typing import Any

import click

from workflow.base.errors import WeirError
from workflow.cli import output
from workflow.cli.commands.plan import plan_lines, stale_lines
from workflow.cli.commands.play import play
from workflow.cli.commands.reinstall import reinstall_run
from workflow.cli.commands.validate import check_circular_option, output_option, validate
from workflow.cli.options import request
from workflow.cli.options.definition import locate_definition
from workflow.cli.options.play import play_options
from workflow.cli.querying import whole_run
from workflow.cli.sending import report, result_of
from workflow.client.connection import DEFAULT_TIMEOUT_SECONDS
from workflow.client.planning import plan_for
from workflow.client.records import Plan
from workflow.client.results import Result
from workflow.client.run import Run
from workflow.definition.options import LoadOptions
from workflow.protocol.launch import PlayOptions
from workflow.rundir.contact import live_contact


def _refuse_play_flags(run_id: str, options: PlayOptions, no_detach: bool) -> None:
    """A reload takes template variables, and validating takes the mode; nothing else applies."""
    rest = replace(options, load=LoadOptions(), mode=None, verbosity=0, timeout_seconds=None)
    if no_detach or rest != PlayOptions() or options.load.initial_point or options.load.final_point:
        raise WeirError(
            f"{run_id} is running, and flags of `play` apply only to a restart"
            f"\n  leave them out, or `weir stop {run_id}` first"
        )


def _check_version(run_id: str, plan: Plan | None, expected: int | None) -> None:
    """Before the files change. The scheduler checks again, for a reload that races this one."""
    if expected is not None and (plan is None or plan.version != expected):
        now = f"is at version {plan.version}" if plan else "has not been started"
        raise WeirError(
            f"{run_id} {now}, not at {expected}; nothing was changed"
            f"\n  see `weir plan {run_id}` again"
        )


@click.command()
@click.argument("workflow", metavar="ID")
@click.option("-y", "--yes", is_flag=True, help="Do not ask first.")
@click.option(
    "--clear-rose-install-options",
    "clear_rose",
    is_flag=True,
    help="Forget the -O, -D and -S of earlier installs.",
)
@request.check_version_option
@request.global_option
@check_circular_option
@output_option
@play_options
def command(
    workflow: str,
    yes: bool,
    clear_rose: bool,
    check_version: int | None,
    site: bool,
    check_circular: bool,
    output_file: str | None,
    options: PlayOptions,
    no_detach: bool,
    output_format: str,
) -> None:
    """Apply a source's edits to its run: validate, reinstall, and reload or restart.

    It lists the tasks that are added (+), removed (-) and changed (~), and on a terminal asks
    first. A source that is not valid changes nothing. The flags of `play` are for a stopped run.

    \b
    Examples:
      weir vr forecast
      weir vr forecast --yes -s MEMBERS=20
      weir vr forecast --check-version 3    # only if nobody has reloaded since `weir plan`
    """
    run = whole_run(workflow)
    as_json = output_format == "json"
    timeout = options.timeout_seconds or DEFAULT_TIMEOUT_SECONDS
    say = output.info if as_json else print
    if live_contact(run):
        _refuse_play_flags(run.id, options, no_detach)
    path, load = locate_definition(run.id, options.load, against_source=True)
    if load.final_point == "reload":
        load = replace(load, final_point=None)
    if clear_rose:
        load = replace(load, **_rose_options(options.load))
    edited = validate(
        path, load, check_circular=check_circular, output_file=output_file, mode=options.mode
    )
    plan = plan_for(run, edited)
    _check_version(run.id, plan, check_version)
    if plan and not as_json and not output.called_as_cylc():
        print(*plan_lines(plan) or ["The definition is unchanged"], sep="\n", flush=True)
    if not reinstall_run(
        run, yes=yes, load_options=options.load, clear_rose=clear_rose, announce=say
    ):
        sys.exit(1)
    if live_contact(run):
        variables = options.load.template_variables
        live = Run(run, timeout=timeout)
        result = result_of(
            lambda: live.reload(check_version=check_version, site=site, variables=variables)
        )
        if plan and not result.error:
            result = replace(result, data={**plan.to_json(), **result.data})
        is_well = report(run, result, as_json, cylc_ignores_errors=True)
        if not (as_json or result.error):
            _name_stale_tasks(plan)
        sys.exit(0 if is_well else 1)
    # Rose's options are now in the run's files, where a later reinstall can change them.
    options = replace(options, load=replace(options.load, **_rose_options(LoadOptions())))
    with redirect_stdout(sys.stderr) if as_json else nullcontext():
        play(run, options, no_detach, "plain")
    if as_json:
        data = plan.to_json() if plan else {}
        data["version"] = Run(run, timeout=timeout).status().version
        report(run, Result(request=None, notes=(f"{run.id} was played",), data=data), as_json)
    else:
        _name_stale_tasks(plan)


def _name_stale_tasks(plan: Plan | None) -> None:
    for line in stale_lines(plan, "") if plan and not output.called_as_cylc() else ():
        print(line)


def _rose_options(options: LoadOptions) -> dict[str, Any]:
    names = ("rose_opt_keys", "rose_defines", "rose_variables")
    return {name: getattr(options, name) for name in names}
