"""What a start or a restart begins from: the definition on disk, the stored one, and the flags."""

from __future__ import annotations

import json
import time
import uuid
from dataclasses import replace
from typing import NamedTuple

from platforms.resources import detect
from workflow.base.errors import WeirError
from workflow.base.states import RunMode
from workflow.definition.build import definition_from_text
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.definition.runtime.modes import check_simulation
from workflow.pool.model.messages import RunContext, StartOptions
from workflow.pool.pool import Pool
from workflow.protocol.launch import PlayOptions
from workflow.rundir.built import is_built, load_and_note
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.reader import DefinitionRow, Reader
from workflow.store.restore import (
    definition_row,
    read_run,
    restoring,
    run_context,
    stored_definition,
    stored_options,
)


class Startup(NamedTuple):
    pool: Pool
    context: RunContext
    # As now on disk, if this is a restart and it differs from the stored one.
    edited: Definition | None
    options: StartOptions
    run_info: dict[str, str]
    restart: bool


def prepare(run: RunDir, options: PlayOptions, reader: Reader, death: str = "") -> Startup:
    """`death` is why the last scheduler died, if it did."""
    row, info, stored = read_run(run, reader)
    if row is None:
        return _first_start(run, options, reader)
    load = stored_options(row, run, options.load)
    _refuse_flags_of_a_first_start(run, options, load, info)
    if options.revival:
        definition = stored_definition(row)
    elif is_built(run, row.text) and _same_variables(load, stored_options(row, run)):
        definition = _without_python(row, load)
    else:
        definition = load_and_note(run, load, accepted_text=row.text)
    unchanged = options.revival or definition_row(definition, row.version, row.applied_at) == row
    context = _context(run, info, options, definition)
    with restoring(run):
        pool = Pool(definition if unchanged else stored_definition(row), context, reader, stored)
    edited = None if unchanged else definition
    start = replace(_start_options(options), keeps_pause=options.revival, death=death)
    return Startup(pool, context, edited, start, info, restart=True)


def _same_variables(given: LoadOptions, stored: LoadOptions) -> bool:
    return replace(given, final_point=stored.final_point).to_json() == stored.to_json()


def _without_python(row: DefinitionRow, load: LoadOptions) -> Definition:
    """The text that flow.py gave, with today's site file and final point."""
    definition = definition_from_text(row.text, load, accepted=True)
    return replace(definition, environment=json.loads(row.environment))


def _first_start(run: RunDir, options: PlayOptions, reader: Reader) -> Startup:
    given = options.load
    if options.revival:
        raise NeverStarted
    if "reload" in (given.final_point, options.stop_point):
        raise WeirError(f'"reload" is a cycle point only on a restart, and {run.id} has not run')
    # The old jobs' claims would pass for this start's own, and their scripts would not run.
    if any(run.job_logs.glob("*/*/*/job")) or any(run.job_logs.glob("*.tar")):
        raise WeirError(
            f"{run.id} has jobs in log/job, and no database that knows of them"
            "\n  restore .service/db from .service/db.backup, or install a new run"
        )
    given = replace(given, workflow_id=run.id, run_dir=str(run.path), now=given.now or time.time())
    definition = load_and_note(run, given)
    if options.mode in (RunMode.SIMULATION, RunMode.DUMMY):
        check_simulation(definition)
    info = {"uuid": str(uuid.uuid4()), "mode": options.mode or RunMode.LIVE}
    if options.start_point:
        cycling = definition.cycling
        point = cycling.resolve_point(options.start_point, definition.initial_point, given.now)
        info["startcp"] = cycling.format_point(point)
    context = _context(run, info, options, definition)
    pool = Pool(replace(definition, options=_pinned(given, definition)), context, reader)
    return Startup(pool, context, None, _start_options(options), info, restart=False)


def _pinned(options: LoadOptions, definition: Definition) -> LoadOptions:
    """Keep the initial point as it was written: with `now`, that always gives the same point."""
    cycling = definition.cycling
    written = options.initial_point or definition.settings["scheduling"]["initial cycle point"]
    return replace(options, initial_point=written or None, time_zone=cycling.time_zone)


def _refuse_flags_of_a_first_start(
    run: RunDir, options: PlayOptions, stored: LoadOptions, info: dict[str, str]
) -> None:
    if options.mode not in (None, info["mode"]):
        raise WeirError(
            f"{run.id} was started in {info['mode']} mode, and cannot change to {options.mode}"
            "\n  install a new run for that"
        )
    flags = {
        "--initial-cycle-point": options.load.initial_point not in (None, stored.initial_point),
        "--start-cycle-point": options.start_point,
        "--start-task": options.start_tasks,
    }
    for flag, given in flags.items():
        if given:
            raise WeirError(
                f"{flag} is for a first start, and {run.id} has run before"
                "\n  install a new run, or restart without it and use `weir trigger`"
            )


def _context(
    run: RunDir, info: dict[str, str], options: PlayOptions, definition: Definition
) -> RunContext:
    expects_failures = definition.scheduler.events.expected_task_failures
    return replace(
        run_context(run, info),
        capacity=detect.capacity(),
        abort_on_failure=options.abort_on_failure
        or (options.reference_test and not expects_failures),
        reference_log=options.reference_log or options.reference_test,
        debug=options.verbosity > 1,
    )


def _start_options(options: PlayOptions) -> StartOptions:
    return StartOptions(
        start_point=options.start_point,
        start_tasks=options.start_tasks,
        stop_point=options.stop_point,
        hold_point=options.hold_point,
        paused=options.paused,
    )
