"""What a start or a restart begins from: the definition on disk, the stored one, and the flags."""

from __future__ import annotations

import os
import time
from dataclasses import replace
from typing import NamedTuple

from workflow.base.errors import WeirError
from workflow.definition.build import load_definition
from workflow.definition.model import Definition
from workflow.definition.options import LoadOptions
from workflow.pool.model.messages import RunContext, StartOptions
from workflow.pool.pool import Pool
from workflow.protocol.launch import PlayOptions
from workflow.rundir.paths import RunDir
from workflow.scheduler.versions import Loaded
from workflow.store.errors import decoding_rows
from workflow.store.reader import DefinitionRow, Reader
from workflow.store.restore import definition_row, run_context, stored_definition, stored_options


class Beginning(NamedTuple):
    pool: Pool
    context: RunContext
    # As now on disk.
    loaded: Loaded
    # The same, if this is a restart and it differs from the stored one.
    edited: Definition | None
    options: StartOptions
    run_info: dict[str, str]
    restart: bool


def begin(run: RunDir, options: PlayOptions, reader: Reader) -> Beginning:
    row = reader.definition()
    if row is None:
        return _first_start(run, options, reader)
    return _restart(run, options, reader, row)


def _first_start(run: RunDir, options: PlayOptions, reader: Reader) -> Beginning:
    given = options.load
    if "reload" in (given.final_point, options.stop_point):
        raise WeirError(f'"reload" is a cycle point only on a restart, and {run.id} has not run')
    # The old jobs' claims would pass for this start's own, and their scripts would not run.
    if any(run.job_logs.glob("*/*/*/job")):
        raise WeirError(
            f"{run.id} has jobs in log/job, and no database that knows of them"
            "\n  restore .service/db from .service/db.backup, or install a new run"
        )
    given = replace(given, workflow_id=run.id, run_dir=str(run.path), now=given.now or time.time())
    definition = load_definition(run.definition, given)
    info = {"uuid": _new_uuid(), "mode": options.mode or "live"}
    if options.start_point:
        cycling = definition.cycling
        point = cycling.resolve_point(options.start_point, definition.initial_point, given.now)
        info["startcp"] = cycling.format_point(point)
    context = _context(run, info, options, definition)
    loaded = Loaded(definition, _pinned(given, definition))
    pool = Pool(definition, context, reader)
    return Beginning(pool, context, loaded, None, _start_options(options), info, restart=False)


def _restart(run: RunDir, options: PlayOptions, reader: Reader, row: DefinitionRow) -> Beginning:
    info = reader.run_info()
    load = stored_options(row, run, options.load)
    with decoding_rows(run.database):
        _refuse_flags_of_a_first_start(run, options, load, info)
    definition = load_definition(run.definition, load)
    unchanged = definition_row(definition, load, row.version, row.applied_at) == row
    with decoding_rows(run.database):
        context = _context(run, info, options, definition)
        applied = definition if unchanged else stored_definition(row)
        pool = Pool(applied, context, reader, reader.stored())
    edited = None if unchanged else definition
    loaded = Loaded(definition, load)
    return Beginning(pool, context, loaded, edited, _start_options(options), info, restart=True)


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
    expects_failures = definition.settings["scheduler"]["events"]["expected task failures"]
    return replace(
        run_context(run, info),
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


def _new_uuid() -> str:
    digits = os.urandom(16).hex()
    return f"{digits[:8]}-{digits[8:12]}-4{digits[13:16]}-8{digits[17:20]}-{digits[20:]}"
