"""Questions that need a run's definition. They run in the worker process, which keeps it."""

from __future__ import annotations

import time
from contextlib import ExitStack
from functools import lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from workflow.base.queries import WhyQuery
from workflow.client.live.item_families import ItemFamilies
from workflow.client.records import Explanation, explanation_from
from workflow.client.upstreams import with_upstreams
from workflow.rundir.paths import RunDir
from workflow.store.errors import NeverStarted
from workflow.store.reader import DefinitionRow, Reader
from workflow.store.restore import stopped_pool, stored_definition

if TYPE_CHECKING:
    from workflow.client.forecast.records import Estimate
    from workflow.client.live.board import Families
    from workflow.client.live.records import Neighbour, Subject
    from workflow.definition.model import Definition
    from workflow.pool.pool import Pool

_open_pool = ExitStack()


def import_parser() -> None:
    """For a small definition, this takes longer than reading it."""
    import workflow.definition.build  # noqa: F401


def families(run: RunDir) -> Families:
    # Tasks with the same parents share one tuple, which is then pickled once.
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}
    definition = definition_of(run)
    written = {
        name: shared.setdefault(task.first_parents, task.first_parents[-2::-1])
        for name, task in definition.tasks.items()
        if len(task.first_parents) > 1 or definition.items
    }
    if definition.items is None:
        return written
    return ItemFamilies(written, chain.from_iterable(definition.items.tasks.values()))


def neighbours(run: RunDir, task: Subject) -> tuple[list[Neighbour], list[Neighbour]]:
    from workflow.client.live.neighbours import find_neighbours

    definition = definition_of(run)
    with Reader(run.database) as reader:
        return find_neighbours(definition, reader, task)


def why(run: RunDir, query: WhyQuery) -> Explanation:

    with Reader(run.database) as reader:
        seq = reader.last_seq()
    return explanation_from(with_upstreams(_pool_at(run, seq).query(query, time.time())))


def estimate(run: RunDir, task: str | None) -> Estimate:
    from workflow.client.forecast import estimates

    return estimates.estimate(run, task)


def time_facts(run: RunDir, task: str | None) -> dict[str, str]:
    from workflow.client.forecast import brief

    return brief.time_facts(run, task)


def definition_of(run: RunDir) -> Definition:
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
