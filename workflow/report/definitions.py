"""A run's definitions, each read only if a job that ran under it is asked about."""

from __future__ import annotations

from bisect import bisect_right

from workflow.definition.model import Definition
from workflow.report.timings import Timing
from workflow.store.errors import NeverStarted
from workflow.store.reader import Reader
from workflow.store.restore import stored_definition


class Definitions:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._applied = reader.versions()
        if not self._applied:
            raise NeverStarted
        self._read: dict[int, Definition] = {}

    def in_force(self, when: float) -> Definition:
        index = bisect_right(self._applied, when, key=lambda each: each.applied_at)
        return self._version(self._applied[max(index - 1, 0)].version)

    def group_of(self, job: Timing) -> str:
        """The task's nearest family or, if it has none, its own name."""
        taskdef = self._version(self._applied[-1].version).tasks.get(job.row.name)
        parent = taskdef.first_parents[0] if taskdef else "root"
        return job.row.name if parent == "root" else parent

    def _version(self, version: int) -> Definition:
        if version not in self._read:
            row = self._reader.definition(version)
            assert row is not None
            self._read[version] = stored_definition(row)
        return self._read[version]
