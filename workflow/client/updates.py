"""What a watch of a live run delivers."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from workflow.pool.model.rows import JobRow, TaskRow


class Update(NamedTuple):
    """The latest row of each task and job that changed. With none, it is a heartbeat.

    A task whose `in_pool` is 0 has left the pool. Jobs come without their `detail`.
    """

    # The rows are the whole pool and its open jobs: forget what came before. The first update is
    # a snapshot, and a reader that falls far behind gets another.
    snapshot: bool
    # `running`, `paused`, `stalled`, `stopping`, and `stopped` in the last update.
    condition: str
    version: int
    # Of the latest event.
    seq: int
    tasks: Sequence[TaskRow]
    jobs: Sequence[JobRow]
    # In the last update: `completed`, `stopped` or `aborted`, and the reason.
    ending: tuple[str, str] | None = None

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Update:
        return cls(
            fields["snapshot"],
            fields["condition"],
            fields["version"],
            fields["seq"],
            [TaskRow._make(row) for row in fields["tasks"]],
            [JobRow._make(row) for row in fields["jobs"]],
            tuple(fields["ending"]) if fields["ending"] else None,
        )
