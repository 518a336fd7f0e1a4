"""What the worker process does. Each imports what it needs, so that the first is quick."""

from __future__ import annotations

import time
from contextlib import ExitStack
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from workflow.base.queries import WhyQuery
from workflow.rundir.paths import RunDir, run_root
from workflow.store.errors import NeverStarted
from workflow.store.reader import DefinitionRow, Reader
from workflow.store.restore import stopped_pool, stored_definition

if TYPE_CHECKING:
    from platforms.model import Platform
    from platforms.resources.admin import Change, View
    from workflow.client.records import Plan
    from workflow.definition.model import Definition
    from workflow.pool.pool import Pool
    from workflow.tui.neighbours import Neighbours

_open_pool = ExitStack()


def read_definition(run: RunDir) -> None:
    _definition(run)


def families(run: RunDir) -> dict[str, tuple[str, ...]]:
    """For each task that has any, its line of first parents, outermost first and without root."""
    lines: dict[tuple[str, ...], tuple[str, ...]] = {}
    return {
        name: lines.setdefault(task.first_parents, task.first_parents[-2::-1])
        for name, task in _definition(run).tasks.items()
        if len(task.first_parents) > 1
    }


def neighbours(run: RunDir, point: int, name: str) -> Neighbours:
    from workflow.tui.neighbours import find_neighbours

    definition = _definition(run)
    with Reader(run.database) as reader:
        return find_neighbours(definition, reader, point, name)


def stored_why(run: RunDir, task: str | None) -> dict[str, Any]:
    from workflow.pool.queries.views import query

    with Reader(run.database) as reader:
        seq = reader.last_seq()
    return query(_pool_at(run, seq), WhyQuery(task), time.time())


def plan(run: RunDir) -> tuple[Plan, list[str]]:
    """What a reload would change, and the files that it would install."""
    from workflow.client import planning
    from workflow.rundir.install import pending_changes

    return planning.plan(run), list(map(str, pending_changes(run) if run.source else ()))


def reinstall(run: RunDir) -> None:
    from workflow.rundir import install

    if run.source:
        install.reinstall(run)


def resources() -> View:
    from platforms.resources import admin

    return admin.view(run_root(), _platforms())


def drain(nodes: str, reason: str) -> Change:
    from platforms.resources import admin

    return admin.drain(run_root(), _platforms(), nodes, reason or None)


def undrain(nodes: str) -> Change:
    from platforms.resources import admin

    return admin.undrain(run_root(), _platforms(), nodes)


def _platforms() -> list[Platform]:
    from workflow.definition.site import load_site

    site = load_site()
    return [site.platform("localhost"), *site.with_nodes()]


def _definition(run: RunDir) -> Definition:
    with Reader(run.database) as reader:
        if (row := reader.definition()) is None:
            raise NeverStarted
    return _parsed(row)


@lru_cache(maxsize=1)
def _parsed(row: DefinitionRow) -> Definition:
    return stored_definition(row)


@lru_cache(maxsize=1)
def _pool_at(run: RunDir, seq: int) -> Pool:
    """Kept until the run has moved on, since building it takes as long as a restart."""
    with ExitStack() as opening:
        pool = opening.enter_context(stopped_pool(run))
        _open_pool.close()
        _open_pool.push(opening.pop_all())
    return pool
