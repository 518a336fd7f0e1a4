"""A run's definitions, each read only if a job that ran under it is asked about."""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache

from workflow.definition.model import Definition
from workflow.pool.model.timetables import Timetables
from workflow.report.timings import Timing
from workflow.store.errors import NeverStarted
from workflow.store.item_links import ItemLinks
from workflow.store.reader import Reader
from workflow.store.restore import stored_definition

# A run that has been reloaded every day has too many to keep.
_KEPT = 8


class Definitions:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self.links = ItemLinks(reader)
        self._applied = reader.versions()
        if not self._applied:
            raise NeverStarted
        self._version = lru_cache(maxsize=_KEPT)(self._read)
        self.timetables = lru_cache(maxsize=_KEPT)(Timetables)

    def in_force(self, when: float) -> Definition:
        index = bisect_right(self._applied, when, key=lambda each: each.applied_at)
        return self._version(self._applied[max(index - 1, 0)].version)

    def group_of(self, job: Timing) -> str:
        """The task's nearest family or, if it has none, its own name. Both are as written."""
        if (taskdef := self._version(self._applied[-1].version).task_named(job.row.name)) is None:
            return job.row.name
        written = taskdef.written or taskdef
        return written.name if written.first_parents[0] == "root" else written.first_parents[0]

    def _read(self, version: int) -> Definition:
        row = self._reader.definition(version)
        assert row is not None
        return stored_definition(row)
