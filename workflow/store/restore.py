"""From a run's database back to its definition, its options and its pool."""

from __future__ import annotations

import json
import traceback
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from workflow.base.errors import WeirError
from workflow.base.ids import parse_flows
from workflow.base.states import RunMode, TaskState
from workflow.definition.options import LoadOptions
from workflow.pool.model.rows import Stored
from workflow.rundir.contact import this_host, this_user
from workflow.rundir.paths import RunDir
from workflow.store.errors import Damaged, NeverStarted
from workflow.store.reader import DefinitionRow, Reader

if TYPE_CHECKING:
    from workflow.definition.model import Definition
    from workflow.pool.model.messages import RunContext
    from workflow.pool.pool import Pool


def stored_definition(row: DefinitionRow) -> Definition:
    """An applied definition, read without any of its source files."""
    from workflow.definition.build import definition_from_text
    from workflow.definition.site import site_from_text

    options = LoadOptions.from_json(row.options)
    definition = definition_from_text(row.text, options, site_from_text(row.site), accepted=True)
    return replace(definition, environment=json.loads(row.environment))


def definition_row(
    definition: Definition, version: int = 0, applied_at: float = 0.0
) -> DefinitionRow:
    environment = json.dumps(dict(definition.environment))
    text, site = definition.text, definition.site.text
    return DefinitionRow(version, applied_at, text, definition.options.to_json(), site, environment)


def stored_options(
    row: DefinitionRow, run: RunDir, given: LoadOptions | None = None
) -> LoadOptions:
    """The options that a definition was read with, beneath any that are given now."""
    return laid_over(_options_of(row, run), run, given)


def laid_over(stored: LoadOptions, run: RunDir, given: LoadOptions | None) -> LoadOptions:
    """The initial point, the time zone and `now` are those of the first start, for good."""
    given = given or LoadOptions()
    final_point = given.final_point or stored.final_point
    return replace(
        stored,
        template_variables={**stored.template_variables, **given.template_variables},
        rose_opt_keys=_joined(stored.rose_opt_keys, given.rose_opt_keys),
        rose_defines=_joined(stored.rose_defines, given.rose_defines),
        rose_variables=_joined(stored.rose_variables, given.rose_variables),
        final_point=None if final_point == "reload" else final_point,
        workflow_id=run.id,
        run_dir=str(run.path),
    )


def _joined(earlier: tuple[str, ...], later: tuple[str, ...]) -> tuple[str, ...]:
    return (*(item for item in earlier if item not in later), *later)


def run_context(run: RunDir, info: Mapping[str, str]) -> RunContext:
    from workflow.pool.model.messages import RunContext

    path, user = str(run.path), this_user()
    return RunContext(
        run.id, run.name, path, info["uuid"], user, this_host(), RunMode(info["mode"])
    )


def read_run(run: RunDir, reader: Reader) -> tuple[DefinitionRow | None, dict[str, str], Stored]:
    """All that a restore begins from. Raises Damaged if a row is garbled.

    SQLite keeps no checksums, so its own check passes such a row.
    """
    row, info, stored = reader.at_one_commit(
        lambda: (reader.definition(), reader.run_info(), reader.stored())
    )
    if row is None:
        return row, info, stored
    if missing := {"uuid", "mode"} - info.keys():
        raise Damaged(run.database, f"it lacks the run's {min(missing)}")
    _options_of(row, run)
    texts = {row.environment, *(fact.value for fact in stored.facts)}
    texts.update(task.detail for task in stored.tasks)
    for job in stored.jobs:
        texts.update((job.detail, job.resources, job.address))
    try:
        RunMode(info["mode"])
        for text in filter(None, texts):
            json.loads(text)
        for state in {task.state for task in stored.tasks} | {job.state for job in stored.jobs}:
            TaskState(state)
        for flows in {task.flows for task in stored.tasks if task.flows}:
            parse_flows(flows)
    except (ValueError, TypeError) as error:
        raise Damaged(run.database, f"a row cannot be read: {error}") from None
    return row, info, stored


def _options_of(row: DefinitionRow, run: RunDir) -> LoadOptions:
    try:
        return LoadOptions.from_json(row.options)
    except (ValueError, TypeError) as error:
        raise Damaged(run.database, f"its options cannot be read: {error}") from None


@contextmanager
def restoring(run: RunDir) -> Iterator[None]:
    """The rows have passed `read_run`, so an error here is no reason to go back to the backup."""
    try:
        yield
    except (WeirError, OSError):
        raise
    except Exception as error:
        where = traceback.extract_tb(error.__traceback__)[-1]
        raise WeirError(
            f"internal error while restoring {run.id}: {error!r} at {where.filename}:{where.lineno}"
            "\n  this is a fault in Weir, and the run's database passed its checks: keep it, and"
            " report this message"
        ) from error


@contextmanager
def stopped_pool(run: RunDir) -> Iterator[Pool]:
    """The pool as last committed, never started: it answers queries and changes nothing."""
    from workflow.pool.pool import Pool

    with Reader(run.database) as reader:
        row, info, stored = read_run(run, reader)
        if row is None:
            raise NeverStarted
        with restoring(run):
            pool = Pool(stored_definition(row), run_context(run, info), reader, stored)
        yield pool
