"""From a run's database back to its definition, its options and its pool."""

from __future__ import annotations

import json
import os
import pwd
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from workflow.definition.options import LoadOptions
from workflow.rundir.contact import this_host
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted, decoding_rows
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
    definition = definition_from_text(row.text, options, site_from_text(row.site))
    return replace(definition, environment=json.loads(row.environment))


def definition_row(
    definition: Definition, options: LoadOptions, version: int = 0, applied_at: float = 0.0
) -> DefinitionRow:
    environment = json.dumps(dict(definition.environment))
    text, site = definition.text, definition.site.text
    return DefinitionRow(version, applied_at, text, options.to_json(), site, environment)


def stored_options(
    row: DefinitionRow, run: RunDir, given: LoadOptions | None = None
) -> LoadOptions:
    """The options that a definition was read with, beneath any that are given now."""
    with decoding_rows(run.database):
        stored = LoadOptions.from_json(row.options)
    return laid_over(stored, run, given)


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

    try:
        user = pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        user = str(os.geteuid())
    path = str(run.path)
    return RunContext(run.id, run.name, path, info["uuid"], user, this_host(), info["mode"])


@contextmanager
def stopped_pool(run: RunDir) -> Iterator[Pool]:
    """The pool as last committed, never started: it answers queries and changes nothing."""
    from workflow.pool.pool import Pool

    with Reader(run.database) as reader:
        with reader.snapshot():
            row, info, stored = reader.definition(), reader.run_info(), reader.stored()
        if row is None:
            raise NeverStarted
        with decoding_rows(run.database):
            pool = Pool(stored_definition(row), run_context(run, info), reader, stored)
        yield pool
